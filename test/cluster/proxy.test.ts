// What the proxy answers by itself, on the real nginx before the real Dynamo.
import assert from "node:assert/strict";
import { once, setMaxListeners } from "node:events";
import { connect } from "node:net";
import { text } from "node:stream/consumers";
import { after, before, test } from "node:test";
import OpenAI from "openai";
import { eventually, LiveStack, mockerGraph } from "../support/live-stack.ts";
import { streamChat } from "../support/load.ts";

const MiB = 2 ** 20;
// Dynamo's own route does not find a name that starts with a slash.
const oddName = String.raw`/models/it's"$uri;{a}\.(é)%41?#`;

const small = { topology: "1A", startupTimeout: "10m" };

let stack;
let chat;
let odd;

const clientOf = ({ url, apiKey }) => new OpenAI({ baseURL: `${url}/v1`, apiKey, maxRetries: 0 });
const question = (model) => ({ model, messages: [{ role: "user" as const, content: "Hi" }], max_tokens: 1 });
const ask = (endpoint, model = endpoint.model) => clientOf(endpoint).chat.completions.create(question(model));
const post = ({ url, apiKey, model }, bytes) =>
  fetch(`${url}/v1/chat/completions`, {
    method: "POST",
    headers: { authorization: `Bearer ${apiKey}`, "content-type": "application/json" },
    body: JSON.stringify(question(model)).padEnd(bytes),
  });

/** Sends a request as it is typed, which no HTTP client would. */
async function typed(line, { headers = [], body = "", key = chat.apiKey } = {}) {
  const socket = connect(8000, new URL(chat.url).hostname);
  socket.write(
    [line, "Host: chat", `Authorization: Bearer ${key}`, "Connection: close", ...headers, "", body].join("\r\n"),
  );
  const [head, content] = (await text(socket)).split("\r\n\r\n");
  assert.match(head, /^content-type: application\/json/im, line);
  return { status: Number(head.split(" ")[1]), ...JSON.parse(content) };
}

const noSuchModel = { status: 404, code: "model_not_found", type: "invalid_request_error" };
const retryLater = (error) => error.status === 503 && Number(error.headers.get("retry-after")) > 0;

async function scale(role, replicas) {
  const selector = `app.kubernetes.io/instance=chat,tandem/role=${role}`;
  await stack.kubectl("scale", "deployment", `--selector=${selector}`, `--replicas=${replicas}`);
  await eventually(`${replicas} ${role}`, async () => (await stack.list("pods", selector)).length === replicas);
}

before(async () => {
  stack = await LiveStack.create("proxy");
  await stack.up({
    // Its long leases outlast a busy machine.
    etcd: { volume: true },
    graphs: {
      chat: mockerGraph(small),
      odd: mockerGraph({ ...small, servedName: oddName, frontend: { env: { DYN_HTTP_BODY_LIMIT_MB: "46" } } }),
    },
  });
  [chat, odd] = [await stack.endpoint("chat"), await stack.endpoint("odd")];
});

after(() => stack.destroy());

test("a model is found by its name, whatever is in it", async () => {
  for (const endpoint of [chat, odd]) {
    const { id, object, created } = await clientOf(endpoint).models.retrieve(endpoint.model);
    assert.deepEqual([id, object, created > 0], [endpoint.model, "model", true]);
    await assert.rejects(clientOf(endpoint).models.retrieve(`${endpoint.model}x`), noSuchModel);
  }
  const headers = { authorization: `Bearer ${chat.apiKey}` };
  assert.equal((await (await fetch(`${chat.url}/v1/models/${chat.model}`, { headers })).json()).id, chat.model);
  await assert.rejects(clientOf({ ...chat, apiKey: "wrong" }).models.retrieve(chat.model), { status: 401 });
});

test("a model's route opens no other, however the path is spelled", async () => {
  const model = `/v1/models/${chat.model}`;
  const paths = [
    ...["/ready", "%2fready", "%252fready", "//ready", "/./ready", "/", "%0a", "%3f", ";/ready"].map(
      (end) => model + end,
    ),
    ...["../..", "..%2f..", "%2e%2e/%2e%2e", "%252e%252e/%252e%252e", "..\\..", "/../.."].map(
      (up) => `/v1/models/${up}/metrics`,
    ),
    `${model}/../../../../health`,
    model.toLowerCase(),
    "/v1/models/",
    ...["list", "read", "400"].map((name) => `/.tandem/${name}`),
  ];
  for (const line of [...paths.map((path) => `GET ${path}`), `DELETE ${model}`]) {
    const { status, error } = await typed(`${line} HTTP/1.1`);
    assert.deepEqual([status, error?.type], [404, "invalid_request_error"], line);
  }
});

test("the proxy's own errors are JSON in OpenAI's shape", async () => {
  const chunked = { headers: ["Transfer-Encoding: chunked"], body: "not a length\r\n" };
  for (const [expected, line, options] of [
    [401, "GET /v1/models HTTP/1.1", { key: "wrong" }],
    [404, "GET /index.html HTTP/1.1"],
    [400, "GET /../metrics HTTP/1.1"],
    [400, "GET /v1/models/%00 HTTP/1.1"],
    [400, "GET /v1/models HTTP/1.1", { headers: ["Host: twice"] }],
    [400, "GET /v1/models HTTP/1.1", { headers: [`Cookie: ${"a".repeat(9000)}`] }],
    [400, "POST /v1/completions HTTP/1.1", chunked],
    [405, "TRACE /v1/models HTTP/1.1"],
    [413, "POST /v1/completions HTTP/1.1", { headers: [`Content-Length: ${200 * MiB}`] }],
    [413, "POST /v1/completions HTTP/1.1", { ...chunked, body: `${(200 * MiB).toString(16)}\r\n{` }],
    [501, "POST /v1/completions HTTP/1.1", { headers: ["Transfer-Encoding: gzip"] }],
  ] as const) {
    const { status, error } = await typed(line, options);
    assert.deepEqual([status, Object.keys(error)], [expected, ["message", "type", "param", "code"]], line);
  }
  await assert.rejects(clientOf(chat).models.retrieve("a".repeat(9000)), { status: 414, code: "url_too_long" });
});

test("a proxy holds more connections than its container may at first open files", async (t) => {
  // Each of its two workers starts with a limit of 1024.
  const sockets = Array.from({ length: 2200 }, () => connect(8000, new URL(chat.url).hostname));
  t.after(() => sockets.forEach((socket) => socket.destroy()));
  for (const socket of sockets) socket.write("GET / HTTP/1.1\r\nHost: chat\r\n\r\n");
  const signal = AbortSignal.timeout(120_000);
  setMaxListeners(0, signal);
  const answers = await Promise.all(sockets.map((socket) => once(socket, "data", { signal })));
  assert.ok(answers.every((answer) => String(answer).startsWith("HTTP/1.1 401")));
});

test("Dynamo's reason for refusing a request reaches the client", async () => {
  const body = JSON.stringify({ ...question(chat.model), temperature: 99 });
  const headers = { authorization: `Bearer ${chat.apiKey}`, "content-type": "application/json" };
  const response = await fetch(`${chat.url}/v1/chat/completions`, { method: "POST", headers, body });
  assert.equal(response.status, 400);
  assert.match(await response.text(), /temperature/i);
});

test("a body of the stated size is answered, and one byte more is refused", async () => {
  for (const [endpoint, limit] of [
    [chat, 45],
    [odd, 46],
  ]) {
    // The odd name has a letter of two bytes.
    const longest = limit * MiB - (Buffer.byteLength(endpoint.model) - endpoint.model.length);
    assert.equal((await (await post(endpoint, longest)).json()).usage.completion_tokens, 1);
    const refused = await post(endpoint, longest + 1);
    assert.equal(refused.status, 413);
    assert.match((await refused.json()).error.message, new RegExp(`${limit} MiB`));
  }
});

test("a wrong name, or a route that the model lacks, is a 404", async () => {
  await assert.rejects(ask(chat, "other"), noSuchModel);
  await assert.rejects(clientOf(chat).embeddings.create({ model: chat.model, input: "Hi" }), noSuchModel);
});

async function assertDown() {
  await Promise.all([
    assert.rejects(ask(chat), retryLater),
    assert.rejects(clientOf(chat).models.retrieve(chat.model), retryLater),
    assert.rejects(ask(chat, "other"), noSuchModel),
    assert.rejects(clientOf(chat).models.retrieve("other"), noSuchModel),
    post(chat, 2 * MiB).then(async (large) =>
      assert.deepEqual([large.status, (await large.json()).error.type], [503, "server_error"]),
    ),
  ]);
}

test("a graph with no workers answers 503 until it serves again, and a wrong name is still a 404", async () => {
  await scale("worker", 0);
  await eventually("the model to go", async () => (await clientOf(chat).models.list()).data.length === 0);
  await assertDown();
  await scale("worker", 1);
  await eventually("an answer", async () => {
    const failure = await streamChat(chat, { tokens: 1 });
    assert.doesNotMatch(failure ?? "", /^404/);
    return !failure;
  });
});

test("so does a graph with no frontend", async () => {
  await scale("frontend", 0);
  await assertDown();
});

test("and so does a graph that is parked, to those who have its key", async () => {
  await stack.up({ graphs: { chat: mockerGraph({ ...small, topology: "0A" }) } });
  const proxies = () => stack.list("pods", "tandem/proxy-of=chat");
  await eventually("the earlier proxy to go", async () => (await proxies()).length === 1);
  await assertDown();
  await assert.rejects(ask({ ...chat, apiKey: "wrong" }), { status: 401 });
  assert.deepEqual(await stack.list("deployments", "app.kubernetes.io/instance=chat,tandem/role"), []);
});
