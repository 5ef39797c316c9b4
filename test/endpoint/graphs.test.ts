// How the endpoint shares requests between graphs, fails over, wakes them and stops.
import assert from "node:assert/strict";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { Agent, get } from "node:http";
import { after, test } from "node:test";
import { gateKeyFor, wakeHeader } from "../../release/contract.ts";
import { gateSecret, mocker, soon, startStack, waitsAfter } from "../support/local-endpoint.ts";
import { writeFiles } from "../support/planned.ts";

const teams = { all: {}, search: { models: ["chat"] } };
const { endpoint, graphs } = await startStack(
  { after },
  {
    endpoint: { wakeTimeout: "3s", teams },
    graphs: {
      chat: mocker("chat", { weight: 75, aliases: ["gpt"] }),
      next: mocker("chat", { weight: 25 }),
      spare: mocker("chat", { weight: 0 }),
      sleepy: mocker("sleepy", { scale: { idleAfter: "1m" } }),
      parked: mocker("parked", { topology: "0A" }),
    },
  },
);
const { next, sleepy } = graphs;
const { ask, post } = endpoint;
const alone = { endpoint: { teams }, graphs: { chat: mocker("chat") } };

/** How many of these requests each graph answers. */
async function shares(count, more = () => ({}), model = "chat") {
  const counts = {};
  for (let sent = 0; sent < count; sent++) {
    const { id } = await ask("all", model, more(sent));
    counts[id] = (counts[id] ?? 0) + 1;
  }
  return counts;
}

const canaryReturns = () => soon("the canary to return", async () => (await shares(8)).next);

test("graphs share a name and its aliases by weight", async () => {
  assert.deepEqual(await shares(40), { chat: 30, next: 10 });
  assert.deepEqual(await shares(8, undefined, "gpt"), { chat: 6, next: 2 });
});

test("a conversation stays on one graph, while the shares hold", async () => {
  for (const name of [{ prompt_cache_key: "a" }, { user: "b" }, { metadata: { user_id: "c" } }])
    assert.equal(Object.keys(await shares(8, () => name)).length, 1);
  assert.equal(Object.keys(await shares(20, (sent) => ({ prompt_cache_key: "a", user: `u${sent}` }))).length, 1);
  const { next: canary } = await shares(200, (sent) => ({ prompt_cache_key: `conversation-${sent}` }));
  assert.ok(Math.abs(canary - 50) < 15, `${canary} of 200`);
});

test("when a graph loses its workers, the other answers from the first request on, whatever the body's size", async () => {
  for (const bytes of [10, 20_000, 3e6]) {
    next.up = false;
    assert.deepEqual(await shares(6, () => ({ pad: "x".repeat(bytes) })), { chat: 6 });
    next.up = true;
    await canaryReturns();
  }
});

test("a graph that is too busy for a probe is not down while its answers flow", async (t) => {
  const stack = await startStack(t, alone);
  const { chat } = stack.graphs;
  chat.isBusy = true;
  const flowing = Array.fromAsync(await stack.endpoint.ask("all", "chat", { stream: true, mock: "trickle" }));
  // Four probes in a row make a check.
  await soon("a whole check to go unanswered", async () => {
    assert.equal((await stack.endpoint.ask("all", "chat")).id, "chat");
    return chat.ignoredProbes > 4;
  });
  chat.isBusy = false;
  await flowing;
});

test("an engine's own refusal reaches the client, and costs no tokens", async () => {
  for (const status of [400, 404, 503]) {
    const answer = await post(JSON.stringify({ model: "chat", prompt: "Hello there", mock: status }));
    assert.deepEqual([answer.status, await answer.json()], [status, { message: "From the engine." }]);
    const line = await endpoint.line(answer.headers.get("x-request-id"));
    assert.partialDeepStrictEqual(line, { status, prompt_tokens: 0, usage: "none" });
  }
});

test("an answer that the engine breaks off does not look whole", async () =>
  assert.rejects(async () => Array.fromAsync(await ask("all", "chat", { stream: true, mock: "break" }))));

test("a request with a key wakes a sleeping graph and waits for it, for a stated time", async () => {
  const isWanted = () => endpoint.gauge("tandem_graph_wanted", "sleepy");
  sleepy.up = false;
  await assert.rejects(ask("stranger", "sleepy"), { status: 401 });
  await assert.rejects(ask("search", "sleepy"), { status: 404 });
  const gated = await post('{"model":"sleepy"}', { key: gateKeyFor(gateSecret, "sleepy") });
  assert.equal((await gated.json()).error.code, "model_asleep");
  assert.equal(await isWanted(), 0);
  await assert.rejects(ask("all", "sleepy"), waitsAfter(503, "service_unavailable"));
  assert.equal(await isWanted(), 1);
  await assert.rejects(ask("all", "parked"), waitsAfter(503, "service_unavailable"));
});

test("the gate's key wakes a graph only with the header that tandem chat sends", async (t) => {
  const stack = await startStack(t, { ...alone, graphs: { chat: mocker("chat", { scale: { idleAfter: "1m" } }) } });
  stack.graphs.chat.up = false;
  const options = { key: gateKeyFor(gateSecret, "chat"), headers: { [wakeHeader]: "true" } };
  const answer = stack.endpoint.post('{"model":"chat"}', options);
  await soon("the graph to be wanted", () => stack.endpoint.gauge("tandem_graph_wanted", "chat"));
  stack.graphs.chat.up = true;
  assert.equal((await answer).status, 200);
});

test("a long request that comes just as its graph falls asleep waits too", async (t) => {
  const stack = await startStack(t, { ...alone, graphs: { chat: mocker("chat", { scale: { idleAfter: "1m" } }) } });
  await stack.endpoint.ask("all", "chat");
  stack.graphs.chat.up = false;
  const waiting = stack.endpoint.ask("all", "chat", { pad: "x".repeat(3e6) });
  await soon("the graph to turn it away", () => stack.graphs.chat.turnedAway > 0);
  stack.graphs.chat.up = true;
  assert.equal((await waiting).id, "chat");
});

test("an endpoint that starts before DNS answers recovers, and then outlasts DNS", async (t) => {
  // The resolver answers with what a file holds, and fails while that is empty.
  const record = writeFiles({ address: "" });
  const resolver = writeFiles({
    "resolver.cjs": `require("node:dns").promises.lookup = async () => {
      const address = require("node:fs").readFileSync(${JSON.stringify(record)}, "utf8");
      if (!address) throw new Error("EAI_AGAIN");
      return { address };
    };`,
  });
  const { endpoint: early } = await startStack(t, alone, {
    graphHost: "chat.invalid",
    nodeFlags: ["--require", resolver],
  });
  await assert.rejects(early.ask("all", "chat"), waitsAfter(503, "service_unavailable"));
  for (const address of ["127.0.0.1", ""]) {
    writeFileSync(record, address);
    assert.equal((await early.ask("all", "chat")).id, "chat");
  }
});

test("a stopping replica finishes its streams, answers once more on a kept connection, and then ends", async (t) => {
  const { endpoint: old, graphs } = await startStack(t, alone);
  graphs.chat.hold();
  const stream = await old.ask("all", "chat", { stream: true, mock: "hold" });
  const health = async (agent) => {
    const [answer] = await once(get(`${old.url}/healthz`, { agent }), "response");
    await once(answer.resume(), "end");
    return answer.headers.connection;
  };
  const [idle, busy] = [new Agent({ keepAlive: true }), new Agent({ keepAlive: true })];
  await health(idle);
  old.child.kill("SIGTERM");
  await soon("it to send its clients elsewhere", async () => (await health(busy)) === "close");
  await soon("it to stop listening", () => health(busy).then(() => false, Boolean));
  graphs.chat.release();
  assert.equal((await Array.fromAsync(stream)).length, 3);
  await soon("it to end, although a client holds an idle connection", () => old.child.exitCode === 0);
});
