// The gate's questions, asked of servers on loopback that misbehave in one way each.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import { runGate } from "../../release/gate.ts";

const modelGate = { kind: "model", model: "m", adapters: [], picture: false, countsWorkers: true, kvTransfer: true };
const events = (...data) =>
  data.map((each) => `data: ${typeof each === "string" ? each : JSON.stringify(each)}\n\n`).join("");
const word = { choices: [{ delta: { content: "hi" }, text: "hi" }] };

/** Runs the gate on a frontend and two workers. `counters` says what a worker reports after so many requests. */
async function examine(
  t,
  {
    gate = {},
    stream = events(word, "[DONE]"),
    plain = word,
    status = 200,
    counters = () => ({}),
    reply = () => {},
    times = {},
  },
) {
  const asked = [];
  let now = 0;
  const server = createServer(async (request, response) => {
    const [, pod, ...path] = request.url.split("/");
    if (path[0] === "metrics") {
      const { requests, errors, transferred } = {
        requests: asked.length,
        errors: 0,
        transferred: asked.length,
        ...counters(pod, asked.length),
      };
      return response.end(
        `dynamo_component_requests_total{dynamo_endpoint="generate"} ${requests}\n` +
          `dynamo_component_requests_total{dynamo_endpoint="load_metrics"} ${asked.length}\n` +
          `dynamo_component_errors_total{dynamo_endpoint="generate",error_type="generate"} ${errors}\n` +
          `vllm:prompt_tokens_by_source_total{source="external_kv_transfer"} ${transferred}.0\n`,
      );
    }
    const body = JSON.parse((await text(request)) || "{}");
    asked.push(body);
    const own = await reply(`/${path.join("/")}`, body, (seconds) => (now += seconds));
    if (own) return response.writeHead(own.status ?? 200).end(JSON.stringify(own.body));
    response.writeHead(status).end(body.stream ? stream : JSON.stringify(plain));
  }).listen(0, "127.0.0.1");
  t.after(() => server.close().closeAllConnections());
  await once(server, "listening");

  const context = {
    gate: { ...modelGate, ...gate },
    clock: { now: () => now, sleep: async (seconds) => void (now += seconds) },
    patienceSeconds: 0.5,
    ...times,
    reach: async ({ name }) => `http://127.0.0.1:${server.address().port}/${name}`,
    blame: async ({ name }, problem) => `${name} ${problem}`,
  };
  const pods = ["frontend", "prefill", "decode"].map((role) => ({
    name: role,
    role,
    entry: role === "frontend",
    metricsPort: 1,
  }));
  await runGate(context, pods, async () => {});
  return asked;
}

test("a good graph is asked a streamed chat, a plain completion, each adapter and a picture", async (t) => {
  const asked = await examine(t, { gate: { adapters: ["sql"], picture: true } });
  const kinds = asked.map(
    ({ model, stream, messages }) =>
      `${model} ${stream ? "chat" : "plain"}${messages?.[0].content[0].image_url ? " picture" : ""}`,
  );
  assert.deepEqual([...new Set(kinds)], ["m chat", "m plain", "sql plain", "m chat picture"]);
});

const only = (route, answer) => (path, request) =>
  path === route ? { body: answer(request) } : { status: 404, body: "Not Found" };
const embedder = (embed) =>
  only("/v1/embeddings", ({ input }) => ({
    data: input.map((text, index) => ({ index, embedding: embed(text) })).reverse(),
  }));
const ranking = (score, key, { query, documents }) =>
  documents.map((text, index) => ({ index, [key]: score(query, text) })).sort((a, b) => b[key] - a[key]);
const reranker = (score) => only("/v1/rerank", (request) => ({ results: ranking(score, "relevance_score", request) }));
const subjects = ["guitar", "bank", "water", "satellite"];
const bySubject = (text) => subjects.map((word) => Number(text.includes(word)));
const sharesSubject = (a, b) => Number(subjects.some((word) => a.includes(word) && b.includes(word)));
const embeds = { apis: ["embeddings"], sense: true };
const reranks = { apis: ["rerank"], sense: true };
const capital = { api: "chat", text: "France's capital?", expect: "Paris", maxTokens: 9 };
const compared = { comparison: { blockTokens: 32 } };

/**
 * A model that continues what it has seen before, and otherwise picks a token by all that it sees. Its prompt reaches
 * it through `transfer`, but for the last token.
 */
function copier({ transfer = (cache) => cache, noise = () => 1, window = Infinity }) {
  let turn = 0;
  return (_, { prompt, max_tokens }) => {
    if (!Array.isArray(prompt)) return undefined;
    const context = [...transfer(prompt.slice(0, -1), turn++), prompt.at(-1)];
    const logprobs = { tokens: [], token_logprobs: [] };
    while (logprobs.tokens.length < max_tokens) {
      const seen = context.slice(-window);
      const at = seen.findIndex(
        (id, index) => index < seen.length - 2 && id === seen.at(-2) && seen[index + 1] === seen.at(-1),
      );
      context.push(at < 0 ? 10_000 + (seen.reduce((sum, id) => sum + id) % 9973) : seen[at + 2]);
      logprobs.tokens.push(`token_id:${context.at(-1)}`);
      logprobs.token_logprobs.push(Math.log(0.9 * noise(turn)));
    }
    return { body: { choices: [{ logprobs }] } };
  };
}

test("a model that agrees with itself passes in one round, of prompts within one block and across three", async (t) => {
  const asked = await examine(t, { gate: compared, reply: copier({}) });
  const lengths = asked.flatMap(({ prompt }) => (Array.isArray(prompt) ? [prompt.length] : []));
  assert.deepEqual(new Set(lengths), new Set([2, 10, 80, 88]));
  assert.equal(lengths.length, 1 + 2 * 16);
  assert.ok(asked.every((request) => !("cache_salt" in request)));
  const salted = await examine(t, { gate: { comparison: { blockTokens: 32, cacheSalt: true } }, reply: copier({}) });
  assert.equal(new Set(salted.flatMap(({ cache_salt }) => cache_salt ?? [])).size, lengths.length);
});

test("the factors of a comparison are logged, whether it passes or fails, and it asks for the plan's logprobs", async (t) => {
  const logged = [];
  const times = { log: (message) => logged.push(message) };
  const gate = { comparison: { blockTokens: 32, logprobs: 1 } };
  const asked = await examine(t, { gate, times, reply: copier({}) });
  assert.deepEqual(new Set(asked.flatMap(({ logprobs }) => logprobs ?? [])), new Set([1]));
  const unsureWhenResumed = (path, request) =>
    copier({ noise: () => (request.max_tokens === 3 ? 0.01 : 1) })(path, request);
  await assert.rejects(examine(t, { gate, times, reply: unsureWhenResumed }));
  assert.match(logged[0], /over 4:( 1\.00){16}$/);
  assert.match(logged[1], /over 4: 100\.00 /);
});

for (const [what, model] of [
  ["whose probabilities vary threefold", { noise: (turn) => (turn % 2 ? 1 : 1 / 3) }],
  ["with one answer that is far off", { noise: (turn) => (turn === 33 ? 0.01 : 1) }],
  ["that cannot see as far as the first block", { window: 60 }],
  ["that recalls nothing", { window: 8 }],
]) {
  test(`a sound model passes ${what}`, (t) =>
    assert.doesNotReject(examine(t, { gate: compared, reply: copier(model) })));
}

test("a server that gives no probabilities by token id passes, with a warning", async (t) => {
  const warn = t.mock.method(console, "warn", () => {});
  await examine(t, { gate: compared });
  await examine(t, {
    gate: compared,
    reply: (_, { logprobs }) => logprobs === 0 && { status: 400, body: "Unsupported" },
  });
  assert.equal(warn.mock.callCount(), 2);
});

test("a stack's question is asked for the likeliest answer", async (t) => {
  const asked = await examine(t, { gate: { questions: [capital] }, plain: { choices: [{ text: "It is Paris." }] } });
  const messages = [{ role: "user", content: capital.text }];
  assert.deepEqual(asked.at(-1), { model: "m", messages, max_tokens: 9, temperature: 0 });
});

test("a model with no chat template passes on completions alone", async (t) => {
  const refusal = { status: 400, body: "so you must provide a chat template if the tokenizer does not define one." };
  const asked = await examine(t, { reply: (_, { messages }) => messages && refusal });
  assert.ok(asked.some(({ prompt }) => prompt));
  const told = await examine(t, { gate: { apis: ["completions"] } });
  assert.ok(told.every(({ prompt }) => prompt));
});

test("a model that embeds is asked for a vector, whether or not the plan knew", async (t) => {
  const asked = await examine(t, { gate: embeds, reply: embedder(bySubject) });
  assert.ok(asked.every(({ input }) => input));
  const [chat, next] = await examine(t, { gate: { countsWorkers: false }, reply: embedder(bySubject) });
  assert.ok(chat.messages && next.input);
});

test("a ranking passes in vLLM's shape and in SGLang's, and one with no sense passes once that is waived", async (t) => {
  for (const [gate, reply] of [
    [reranks, reranker(sharesSubject)],
    [reranks, only("/v1/rerank", (request) => ranking(sharesSubject, "score", request))],
    [{ apis: ["rerank"] }, reranker(() => 0.5)],
  ])
    assert.ok((await examine(t, { gate, reply })).every(({ query }) => query));
});

test("an hour of compiling leaves patience for a request that fails once", async (t) => {
  let turn = 0;
  const reply = (_, __, wait) => (++turn === 1 ? void wait(3600) : turn === 2 && { status: 503, body: "busy" });
  assert.ok((await examine(t, { reply })).length > 2);
});

const onlyAt = (role, change) => ({ counters: (pod, requests) => (pod === role ? change(requests) : {}) });
for (const [what, behaviour, verdict] of [
  ["an error status", { status: 500 }, /frontend does not serve: \/v1\/chat\/completions answered 500/],
  ["a model that Dynamo leaves out", { status: 404 }, /answered 404.*--dyn-endpoint-types, completions/s],
  ["a stream that is cut", { stream: events(word) }, /cut off before its end/],
  [
    "an error inside a stream",
    { stream: events(word, { error: "engine died" }, "[DONE]") },
    /failed part way: "engine died"/,
  ],
  ["a stream with no token", { stream: events({ choices: [{ delta: {} }] }, "[DONE]") }, /no tokens/],
  ["an empty plain completion", { plain: { choices: [{ text: "" }] } }, /\/v1\/completions answered with no tokens/],
  ["a prefill worker that takes no part", onlyAt("prefill", () => ({ requests: 0 })), /prefill took no part/],
  [
    "a worker whose failures the frontend hides",
    onlyAt("decode", (requests) => ({ errors: requests })),
    /decode failed requests/,
  ],
  [
    "a decode worker that does its own prefill",
    onlyAt("decode", () => ({ transferred: 0 })),
    /decode answered, but took no KV cache/,
  ],
  [
    "an answer that takes longer than it may",
    { times: { answerSeconds: 0.05, patienceSeconds: 1e6 }, reply: () => new Promise(() => {}) },
    /gave no answer in 0.05 s/,
  ],
  [
    "a chat that is refused for another reason than its template",
    { reply: (_, { messages }) => messages && { status: 400, body: "bad role" } },
    /answered 400: "bad role"/,
  ],
  ...[[], [0, 0], [0.5, null]].map((vector) => [
    `the embedding ${JSON.stringify(vector)}`,
    { gate: { apis: ["embeddings"] }, reply: embedder(() => vector) },
    /without a vector of numbers/,
  ]),
  [
    "one vector for every text",
    { gate: embeds, reply: embedder(() => [1, 2]) },
    /makes no sense.*gate.compare: false/s,
  ],
  [
    "the same, where the plan did not know that the model embeds",
    { gate: { ...compared, countsWorkers: false }, reply: embedder(() => [1, 2]) },
    /embeddings makes no sense/,
  ],
  ["a ranking that ignores its query", { gate: reranks, reply: reranker((_, text) => -text.length) }, /makes no sense/],
  ["a ranking upside down", { gate: reranks, reply: reranker((a, b) => -sharesSubject(a, b)) }, /makes no sense/],
  ["scores that are not numbers", { gate: reranks, reply: reranker(() => NaN) }, /without a score for each/],
  [
    "a stack's question with the wrong answer",
    { gate: { questions: [capital] }, plain: { choices: [{ text: "Lyon", finish_reason: "length" }] } },
    /gate.questions.\nThe answer to "France's capital\?" lacks "Paris": "Lyon". It stopped at maxTokens \(9\)/,
  ],
  [
    "a stack's question that only the reasoning answers",
    {
      gate: { questions: [capital] },
      reply: (_, { temperature }) =>
        temperature === 0 && { body: { choices: [{ message: { reasoning_content: "Paris?", content: "Lyon" } }] } },
    },
    /lacks "Paris": "Lyon"/,
  ],
  ...[
    ["a transfer that loses the cache", () => [], /disagrees with itself.* answers, a token became/],
    ["one transfer in three that loses it", (cache, turn) => (turn % 3 ? cache : []), /a token became/],
    ["a transfer that loses middle blocks", (cache) => cache.fill(0, 32, 64), /first KV block 9 times in 9.* 0 times/],
  ].map(([what, transfer, verdict]) => [what, { gate: compared, reply: copier({ transfer }) }, verdict]),
  ["probabilities that are not numbers", { gate: compared, reply: copier({ noise: () => NaN }) }, /disagrees/],
  [
    "a NaN that the server cannot send",
    { gate: compared, reply: (_, { logprobs }) => logprobs === 0 && { status: 400, body: "not JSON compliant: nan" } },
    /could not be compared.*nan.*\n.*gate.compare: false/,
  ],
  [
    "a custom route with the wrong answer",
    { gate: { kind: "route", path: "/hello", expect: "world" } },
    /answered without "world"/,
  ],
]) {
  test(`the gate fails on ${what}`, (t) => assert.rejects(examine(t, behaviour), verdict));
}
