// The endpoint in a cluster, before the real Dynamo, with a canary.
import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import Anthropic from "@anthropic-ai/sdk";
import OpenAI from "openai";
import { eventually, LiveStack, mockerGraph } from "../../support/live-stack.ts";
import { streamChat, withoutLoss } from "../../support/load.ts";

const graph = (weight, more = {}) =>
  mockerGraph({ topology: "1A", servedName: "chat", startupTimeout: "5m", weight, ...more });
const teams = { search: { models: ["chat"] }, lab: { requestsPerMinute: 4 }, poor: { tokensPerDay: 100 } };
let stack;
let front;

async function usage() {
  const log = await stack.kubectl("logs", "--selector=app.kubernetes.io/component=endpoint", "--tail=-1");
  return log
    .split("\n")
    .filter((line) => line.startsWith("{"))
    .map((line) => JSON.parse(line));
}

async function graphsThatAnswer(count) {
  const earlier = (await usage()).map((line) => JSON.stringify(line));
  for (let sent = 0; sent < count; sent++) assert.equal(await streamChat(front, { tokens: 2 }), undefined);
  const lines = (await usage()).filter(
    (line) => line.completion_tokens === 2 && !earlier.includes(JSON.stringify(line)),
  );
  return [...new Set(lines.map((line) => line.graph))].sort();
}

before(async () => {
  stack = await LiveStack.create("endpoint");
  await stack.up({ etcd: { volume: true }, graphs: { chat: graph(undefined), next: graph(undefined) } });
});
after(() => stack.destroy());

test("adding an endpoint restarts no worker, and the gate's requests count against no team", async () => {
  const lives = await stack.lives("worker,frontend,proxy");
  await stack.up({ endpoint: { replicas: 2, teams }, graphs: { chat: graph(50), next: graph(50) } });
  front = await stack.teamEndpoint("search", "chat");
  assert.deepEqual(await stack.lives("worker,frontend,proxy"), lives);
  assert.deepEqual(await usage(), []);
  assert.deepEqual(await graphsThatAnswer(12), ["chat", "next"]);
  assert.equal(await streamChat(await stack.endpoint("chat")), undefined);
  await stack.assertSettled();
});

test("a stream that does not ask for its usage gets none, and is counted as Dynamo counts it", async () => {
  const client = new OpenAI({ baseURL: `${front.url}/v1`, apiKey: front.apiKey, maxRetries: 0 });
  const request = { model: "chat", messages: [{ role: "user", content: "Hello" }], max_tokens: 9, ignore_eos: true };
  const { prompt_tokens } = (await client.chat.completions.create({ ...request, max_tokens: 1 })).usage;
  const chunks = await Array.fromAsync(await client.chat.completions.create({ ...request, stream: true }));
  assert.ok(chunks.every(({ choices }) => choices.length === 1));
  const line = await eventually("its line", async () => (await usage()).find((each) => each.completion_tokens === 9));
  assert.partialDeepStrictEqual(line, { team: "search", model: "chat", status: 200, prompt_tokens, usage: "reported" });
});

test("two replicas admit a team's limit between them", async () => {
  const lab = await stack.teamEndpoint("lab", "chat");
  const failures = [];
  for (let sent = 0; sent < 30; sent++) failures.push(await streamChat(lab, { tokens: 1 }));
  assert.equal(failures.filter((failure) => !failure).length, 4);
  assert.ok(failures.every((failure) => !failure || failure.startsWith("429")));
});

test("Anthropic's client is answered at the endpoint and at a graph's own address", async () => {
  const request = { model: "chat", messages: [{ role: "user", content: "Hello" }], max_tokens: 7 };
  for (const { url, apiKey } of [await stack.endpoint("chat"), front]) {
    const clientWith = (key) => new Anthropic({ baseURL: url, apiKey: key, authToken: null, maxRetries: 0 });
    const { usage: told } = await clientWith(apiKey).messages.stream(request).finalMessage();
    assert.ok(told.output_tokens > 0 && told.input_tokens > 0);
    const isRefusal = ({ error }) => error.type === "error" && error.error.type === "authentication_error";
    await assert.rejects(clientWith("wrong").messages.create(request), isRefusal);
  }
});

test("a day's tokens and the totals outlive every pod, and a key that the user brings works", async () => {
  const poor = await stack.teamEndpoint("poor", "chat");
  assert.equal(await streamChat(poor, { tokens: 100 }), undefined);
  const keys = async () => JSON.parse((await stack.tandem("usage", "--json")).stdout).keys;
  const spentBy = (all) => all.find(({ team }) => team === "poor");
  const spent = await eventually("the totals", async () => [spentBy(await keys())].find((key) => key.requests === 1));
  assert.equal(spent.completionTokens, 100);

  const apiKey = "a-key-that-the-user-brings";
  await stack.pulumi("config", "set", "--secret", "--path", "tandem:secrets.own", apiKey);
  await stack.kubectl("delete", "pods", "--selector=app.kubernetes.io/component=endpoint");
  await stack.up({ endpoint: { teams: { ...teams, search: { models: ["chat"], secretKeys: { own: "own" } } } } });
  assert.match(await streamChat(poor), /^429.*spent its tokens/);
  assert.deepEqual(spentBy(await keys()).promptTokens, spent.promptTokens);
  assert.equal((await keys()).find(({ key }) => key === "own").lastUsed, null);
  assert.equal(await streamChat({ ...front, apiKey }, { tokens: 1 }), undefined);
  await eventually("its use", async () => (await keys()).find(({ key }) => key === "own").lastUsed);
});

test("a change of weights, keys and limits drops no request and restarts no worker", async (t) => {
  const lives = await stack.lives("worker,frontend");
  const changed = { search: { apiKeys: ["default", "new"], concurrentRequests: 100 } };
  await withoutLoss(t, front, () =>
    stack.up({ endpoint: { replicas: 2, teams: changed }, graphs: { chat: graph(50), next: graph(0) } }),
  );
  assert.deepEqual(await stack.lives("worker,frontend"), lives);
  assert.deepEqual(await graphsThatAnswer(8), ["chat"]);
});

test("a release behind the endpoint drops no request, and neither does removing a canary", async (t) => {
  await withoutLoss(t, front, () => stack.up({ graphs: { chat: graph(50, { maxNumSeqs: 32 }) } }));
  assert.equal(await stack.shape("chat"), "1 frontend, 1 worker");
});
