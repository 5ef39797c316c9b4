// What each request counts for, and that the counts outlive the pods.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { connect } from "node:net";
import { after, test } from "node:test";
import * as fc from "fast-check";
import { Meter } from "../../endpoint/usage/meter.ts";
import { addTotal, tokensOn } from "../../endpoint/usage/record.ts";
import { keyOf, mocker, question, soon, startEndpoint, startStack, waitsAfter } from "../support/local-endpoint.ts";
import { mockKubernetes } from "../support/mock-kubernetes.ts";

const teams = { all: {}, poor: { tokensPerDay: 40 } };
const settings = { endpoint: { teams }, graphs: { small: mocker("small", { aliases: ["little"] }) } };
const { endpoint, graphs, all } = await startStack({ after }, settings);
const { small } = graphs;

/** The counts in the usage line of the request that `action` makes with these options. */
async function lineOf(action) {
  const id = randomUUID();
  const departure = new AbortController();
  await action({ headers: { "x-request-id": id }, signal: departure.signal }, () => departure.abort());
  const { time, request_id, ms, first_token_ms, ...line } = await endpoint.line(id);
  assert.ok(first_token_ms === null || first_token_ms <= ms);
  return { ...line, hadToken: first_token_ms !== null };
}

const send = (path, more, options) => endpoint.post(JSON.stringify(question("little", more)), { path, ...options });
const counted = {
  team: "all",
  key: "default",
  model: "small",
  graph: "small",
  status: 200,
  prompt_tokens: 11,
  completion_tokens: 3,
  usage: "reported",
  hadToken: true,
};

test("a stream's tokens are counted whatever it asks for, and it is told only what it asked", async () => {
  for (const [stream_options, expected] of [
    [undefined, ["a", "b", "c"]],
    [null, ["a", "b", "c"]],
    [{ include_usage: false }, ["a", "b", "c"]],
    [{ include_usage: true, other: 1 }, ["a", "b", "c", "3"]],
    [{ include_usage: true, continuous_usage_stats: true }, ["a1", "b2", "c3", "3"]],
  ]) {
    for (const mock of ["", "split", "big"]) {
      let chunks;
      const line = await lineOf(async (options) => {
        chunks = await Array.fromAsync(
          await endpoint.ask("all", "small", { stream: true, stream_options, mock }, options),
        );
      });
      assert.deepEqual(line, counted);
      const told = chunks.map(
        ({ choices, usage }) => `${choices[0]?.delta.content[0] ?? ""}${usage?.completion_tokens ?? ""}`,
      );
      assert.deepEqual(told, expected);
      assert.equal(small.requests.at(-1).body.stream_options.other, stream_options?.other);
    }
  }
});

test("every API is counted, whole or streamed, and never by what a client says", async () => {
  const metadata = { usage: { input_tokens: 1, output_tokens: 0 } };
  const read = (path, more) => lineOf(async (options) => (await send(path, more, options)).text());
  for (const path of ["/v1/chat/completions", "/v1/responses", "/v1/messages"])
    for (const stream of [false, true]) assert.deepEqual(await read(path, { stream, metadata }), counted, path);
  assert.deepEqual(await read("/v1/embeddings"), { ...counted, prompt_tokens: 7, completion_tokens: 0 });
  assert.partialDeepStrictEqual(await read("/v1/messages/count_tokens"), { prompt_tokens: 0, usage: "none" });
});

test("a client that leaves stops the engine, and pays the engine's count, or else a marked estimate", async () => {
  const messages = [{ content: "x".repeat(20_000) }];
  const leaveAtFirstWord = (path) =>
    lineOf(async (options) => {
      const answer = await send(path, { messages, stream: true, mock: "hold" }, options);
      for await (const piece of answer.body) if (Buffer.from(piece).includes('"a"')) break;
    });
  const leaveUnanswered = (stream) =>
    lineOf(async (options, leave) => {
      const seen = small.requests.length;
      send("/v1/chat/completions", { messages, stream, mock: "silent" }, options).catch(() => {});
      await soon("the engine to have it", () => small.requests.length > seen);
      leave();
    });
  const estimated = { ...counted, prompt_tokens: 5000, usage: "estimated" };
  small.hold();
  assert.deepEqual(await leaveAtFirstWord("/v1/chat/completions"), { ...counted, completion_tokens: 1 });
  assert.deepEqual(await leaveAtFirstWord("/v1/messages"), { ...counted, completion_tokens: 1 });
  assert.deepEqual(await leaveAtFirstWord("/v1/responses"), { ...estimated, completion_tokens: 1 });
  for (const stream of [false, true])
    assert.deepEqual(await leaveUnanswered(stream), {
      ...estimated,
      status: 499,
      completion_tokens: 0,
      hadToken: false,
    });
  await soon("the engine's connections to close", () => small.open === 0);
  small.release();
});

test("a client that leaves without having read holds nothing", async () => {
  for (const bytes of [1e5, 2e7]) {
    const socket = connect(endpoint.port, "127.0.0.1").pause();
    const body = JSON.stringify({ model: "small", stream: true, mock: "big", bytes });
    const head = `x-api-key: ${keyOf("all")}\r\nx-request-id: unread-${bytes}\r\ncontent-length: ${body.length}`;
    const seen = small.requests.length;
    socket.write(`POST /v1/completions HTTP/1.1\r\n${head}\r\n\r\n${body}`);
    await soon("the engine to have written it all", () => small.requests.length > seen && small.open === 0);
    socket.destroy();
    assert.equal((await endpoint.line(`unread-${bytes}`)).usage, "reported");
  }
  assert.equal(await endpoint.gauge("tandem_graph_requests", "small"), 0);
});

test("running counts add up over several prompts and several answers", () => {
  const readingOf = (countsByPrompt, counts) => {
    const meter = new Meter({ format: "completions", estimatedPromptTokens: 0, answersPerPrompt: 2, countsByPrompt });
    for (const [index, completion_tokens] of counts)
      meter.readEvent({ choices: [{ index }], usage: { prompt_tokens: index < 2 ? 10 : 100, completion_tokens } });
    return meter.reading();
  };
  const expected = { prompt: 110, completion: 4, source: "reported" };
  // prettier-ignore
  assert.deepEqual(readingOf(false, [[0, 1], [1, 1], [0, 2], [2, 1]]), expected);
  // prettier-ignore
  assert.deepEqual(readingOf(true, [[0, 1], [1, 2], [0, 3], [2, 1]]), expected);
});

test("the metrics add up to the usage lines, which hold no prompt and no key", async () => {
  const sum = endpoint.lines.reduce((total, line) => total + line.prompt_tokens, 0);
  assert.match(
    await endpoint.page(),
    new RegExp(`^tandem_prompt_tokens_total{team="all",model="small",graph="small"} ${sum}$`, "m"),
  );
  assert.doesNotMatch(JSON.stringify(endpoint.lines), /private|secret/);
});

test("while the log's reader stalls, requests are answered and no line is lost", async () => {
  const before = endpoint.lines.length;
  // Long ids, so that the lines are more than the pipe holds.
  const headers = { "x-request-id": "x".repeat(128) };
  endpoint.child.stdout.pause();
  for (let round = 0; round < 100; round++)
    await Promise.all(Array.from({ length: 10 }, async () => (await endpoint.post("{}", { headers })).text()));
  endpoint.child.stdout.resume();
  await soon("every line", () => endpoint.lines.length === before + 1000);
});

async function withStore(t) {
  const kubernetes = await mockKubernetes();
  t.after(kubernetes.stop);
  const start = async (replicas) => {
    const replica = await startEndpoint({ ...settings, endpoint: { teams, replicas } }, all, { kubernetes });
    t.after(replica.stop);
    return replica;
  };
  const stored = (field) => kubernetes.totals().reduce((sum, total) => sum + total[field], 0);
  return { kubernetes, start, stored };
}

test("a day's tokens are one count for all replicas, and outlive every pod and a change of replicas", async (t) => {
  const { start, stored } = await withStore(t);
  const [first, second] = await Promise.all([start(2), start(2)]);
  // More than a replica's half of the limit.
  for (let sent = 0; sent < 3; sent++) await first.ask("poor", "small");
  await assert.rejects(first.ask("poor", "small"), waitsAfter(429, "insufficient_quota"));
  await soon("the other to know", async () => (await second.page()).includes('tandem_tokens_today{team="poor"} 42'));
  await assert.rejects(second.ask("poor", "small"), { code: "insufficient_quota" });

  first.stop();
  await second.ask("all", "small");
  second.child.kill("SIGTERM");
  await once(second.child, "exit");
  assert.equal(stored("promptTokens"), 44);
  await assert.rejects((await start(1)).ask("poor", "small"), { code: "insufficient_quota" });
});

test("totals are exact through races, a store that is away, lost answers, and a pod killed in a stream", async (t) => {
  const { kubernetes, start, stored } = await withStore(t);
  kubernetes.isAway = true;
  const replicas = await Promise.all([start(2), start(2)]);
  const askEach = () => Promise.all(replicas.map((replica) => replica.ask("all", "small")));
  await askEach();
  await soon("a complaint", () => replicas.every(({ errors }) => errors.includes("could not be stored")));
  Object.assign(kubernetes, { isAway: false, losesAnswers: true });
  await soon("both writes", () => kubernetes.lostAnswers >= 2);
  kubernetes.losesAnswers = false;
  await askEach();
  await soon("the later requests", () => stored("requests") >= 4);
  assert.deepEqual([stored("requests"), stored("promptTokens"), stored("completionTokens")], [4, 44, 12]);

  small.hold();
  t.after(small.release);
  await replicas[0].ask("all", "small", { stream: true, mock: "hold" });
  await soon("the open stream's tokens", () => stored("promptTokens") === 55);
  assert.partialDeepStrictEqual(kubernetes.totals(), [{ team: "all", key: "default", model: "small", requests: 4 }]);
});

test("a day's count has that day's tokens alone, in whatever order they are stored", () => {
  const spendings = fc.array(fc.tuple(fc.constantFrom("2027-01-01", "2027-01-02"), fc.nat(100)), { minLength: 1 });
  const property = fc.property(spendings, (all) => {
    const totals = new Map();
    for (const [day, tokens] of all)
      addTotal(totals, { team: "a", lastUsed: `${day}T12:00:00Z`, tokensThatDay: tokens });
    const expected = all.reduce((sum, [day, tokens]) => sum + (day === "2027-01-02" ? tokens : 0), 0);
    assert.equal(tokensOn("2027-01-02", [...totals.values()][0]), expected);
  });
  fc.assert(property, { seed: 1 });
});
