// What the endpoint lets through, and what it answers by itself.
import assert from "node:assert/strict";
import { once } from "node:events";
import { connect } from "node:net";
import { dirname } from "node:path";
import { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { after, test } from "node:test";
import { connect as connectTls } from "node:tls";
import { bodyBytes } from "../../endpoint/contract.ts";
import { endpointMemory } from "../../plan/endpoint/contract.ts";
import { gateKeyFor } from "../../release/contract.ts";
import { gibibytes } from "../../settings/values.ts";
import { gateSecret, keyOf, mocker, question, soon, startStack, waitsAfter } from "../support/local-endpoint.ts";
import { issueCertificate } from "../support/mock-kubernetes.ts";
import { writeFiles } from "../support/planned.ts";

const oddName = String.raw`/it's"$a;{b}\.(é😀)%41?#]]`;
const { endpoint, graphs } = await startStack(
  { after },
  {
    endpoint: {
      corsOrigins: ["https://Chat.example.com/"],
      teams: {
        all: {},
        search: { models: ["small"], secretKeys: { own: "search-key" } },
        slow: { requestsPerMinute: 3 },
        narrow: { concurrentRequests: 2 },
      },
    },
    graphs: {
      chat: mocker("chat", { lora: { sql: "s3://a/b" } }),
      spare: mocker("chat", { weight: 0 }),
      small: mocker("small", { aliases: ["claude-haiku"] }),
      odd: mocker(oddName),
    },
  },
);
const { small } = graphs;
const { ask, post, openai, anthropic } = endpoint;

/** Sends a request as it is typed, which no HTTP client would. */
async function typed(line, headers = [], body = '{"model":"small"}') {
  const socket = connect(endpoint.port, "127.0.0.1");
  const usual = ["Host: a", `Authorization: Bearer ${keyOf("all")}`, "Connection: close"];
  socket.write([line, ...usual, ...headers, `Content-Length: ${body.length}`, "", body].join("\r\n"));
  const [head, content] = (await text(socket)).split("\r\n\r\n");
  return { status: Number(head.split(" ")[1]), ...JSON.parse(content) };
}

test("a request goes to its model, an adapter's included, without its key and with its trace", async () => {
  for (const [model, graph] of [
    ["small", "small"],
    ["sql", "chat"],
    [oddName, "odd"],
  ])
    assert.equal((await ask("all", model)).id, graph);
  const traceparent = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";
  const answer = await post('{"model":"small"}', { headers: { traceparent, "x-api-key": keyOf("all") } });
  const { headers } = small.requests.at(-1);
  assert.doesNotMatch(JSON.stringify(headers), /secret/);
  assert.deepEqual([headers.traceparent, answer.headers.get("x-tandem-graph")], [traceparent, "small"]);
});

test("one request id is in the answer, the engine's request and the usage line", async () => {
  for (const given of [undefined, "own-id.1", 'no "id"']) {
    const answer = await post('{"model":"small"}', { headers: given ? { "x-request-id": given } : {} });
    const id = answer.headers.get("x-request-id");
    assert.match(id, given === "own-id.1" ? /^own-id\.1$/ : /^[\da-f-]{36}$/);
    assert.equal(small.requests.at(-1).headers["x-request-id"], id);
    assert.equal((await endpoint.line(id)).status, 200);
  }
});

test("a team sees and gets its own models alone, and their aliases", async () => {
  const idsOf = async (client) => (await Array.fromAsync(client.models.list())).map(({ id }) => id);
  assert.deepEqual(await idsOf(openai("search")), ["claude-haiku", "small"]);
  assert.deepEqual(await idsOf(anthropic("search")), ["claude-haiku", "small"]);
  assert.deepEqual(await idsOf(openai("all")), [oddName, "chat", "claude-haiku", "small", "sql"]);
  assert.equal((await openai("all").models.retrieve(oddName)).id, oddName);
  await ask("search", "claude-haiku");
  assert.equal(small.requests.at(-1).body.model, "small");
  for (const refused of [
    () => ask("search", "chat"),
    () => openai("search").models.retrieve("chat"),
    () => ask("all", "none"),
    () => ask("all", "constructor"),
  ])
    await assert.rejects(refused, { status: 404, code: "model_not_found" });
  await assert.rejects(ask("stranger", "chat"), { status: 401, code: "invalid_api_key" });
});

test("no body gets a team another's model", async () => {
  const seen = graphs.chat.requests.length + small.requests.length;
  for (const body of [
    '{"model":"small","model":"chat"}',
    '{"model":"small","m\\u006fdel":"chat"}',
    '{"model":"small","stream":"true"}',
    '{"model":"small"}{"model":"chat"}',
    '{"model":"small","a":tru}',
    "[]",
    "",
    '{"model":1}',
    '{"model":"small"',
  ])
    assert.equal((await post(body, { team: "search" })).status, 400, body);
  assert.equal(graphs.chat.requests.length + small.requests.length, seen);

  for (const options of ['{"a":"},"model":"sql","b":"}}"}', '{"x\\"include_usage":true}']) {
    const answer = await post(`{"stream":true,"model":"small","stream_options":${options}}`, { team: "search" });
    await answer.text();
    if (answer.status !== 400)
      assert.equal((await endpoint.line(answer.headers.get("x-request-id"))).prompt_tokens, 11);
  }
  assert.deepEqual(new Set(small.requests.map(({ body }) => body.model)), new Set(["small"]));
  assert.equal(graphs.chat.requests.length + small.requests.length, seen + 1);
});

test("a legal body gets through, however deep, escaped, chunked or saved", async () => {
  for (const body of [
    Readable.from([
      `{"tools":${'{"a":'.repeat(20_000)}1${"}".repeat(20_000)},"pad":"${"x".repeat(3e6)}","model":"small"}`,
    ]),
    JSON.stringify({ prompt: '"'.repeat(2_100_000), model: "small" }),
    '\ufeff{\r\n  "model": "small"\r\n}\r\n',
  ])
    assert.equal((await (await post(body)).json()).id, "small");
  const objects = await post(`{"model":"small","a":[${"{},".repeat(3e6)}{}]}`);
  assert.match((await objects.json()).error.message, /over a million/);
});

test("no other route gets through, and every error has OpenAI's shape", async () => {
  const seen = small.requests.length;
  const paths = [
    ...["/metrics", "/v1/loras", "/v1/models/switch", "/v1/completions/../loras", "/v1/completions/%2e%2e/loras"],
    ...["//v1/completions", "/v1/completions;/../x", "/V1/completions", "/v1/completions/"],
  ];
  for (const [expected, line, headers] of [
    ...paths.map((path) => [404, `POST ${path} HTTP/1.1`]),
    [404, "GET /v1/models/%zz HTTP/1.1"],
    [405, "GET /v1/completions HTTP/1.1"],
    [400, "NO REQUEST"],
    [400, "POST /v1/completions HTTP/1.1", ["Transfer-Encoding: chunked"]],
    [431, "POST /v1/completions HTTP/1.1", [`Cookie: ${"a".repeat(20_000)}`]],
  ]) {
    const { status, error } = await typed(line, headers);
    assert.deepEqual([status, Object.keys(error)], [expected, ["message", "type", "param", "code"]], line);
  }
  assert.equal(small.requests.length, seen);
  await post('{"model":"small"}', { path: "/v1/completions?/../loras" });
  assert.equal(small.requests.at(-1).url, "/v1/completions");
});

test("Anthropic's client is admitted by x-api-key, and gets errors in its own shape", async () => {
  const request = question("claude-haiku", { max_tokens: 9 });
  assert.equal(await anthropic("all").messages.stream(request).finalText(), "abc");
  assert.equal((await anthropic("all").beta.messages.create(request)).id, "small");
  assert.equal((await anthropic("all").messages.countTokens(request)).input_tokens, 40);
  const refusal =
    (type) =>
    ({ error, requestID }) =>
      error.type === "error" && error.error.type === type && !!requestID;
  await assert.rejects(anthropic("stranger").messages.create(request), refusal("authentication_error"));
  await assert.rejects(anthropic("search").messages.create({ ...request, model: "chat" }), refusal("not_found_error"));
});

test("a key is checked before the body is read, and its refusal reaches a client that is still sending", async () => {
  const socket = connect(endpoint.port, "127.0.0.1");
  socket.write("POST /v1/completions HTTP/1.1\r\nHost: a\r\nExpect: 100-continue\r\nContent-Length: 9000000\r\n\r\n");
  assert.match(String(await once(socket, "data")), /^HTTP\/1.1 401/);
  socket.destroy();
  await assert.rejects(ask("stranger", "small", { pad: "x".repeat(2e7) }), { status: 401 });
});

test("pipelined requests are answered in turn", async () => {
  const socket = connect(endpoint.port, "127.0.0.1");
  const request = (body, connection) =>
    `POST /v1/completions HTTP/1.1\r\nx-api-key: ${keyOf("all")}\r\nConnection: ${connection}\r\nContent-Length: ${body.length}\r\n\r\n${body}`;
  socket.write(request('{"model":"small"}', "keep-alive") + request('{"model":"chat"}', "close"));
  assert.deepEqual((await text(socket)).match(/(?<=x-tandem-graph: )\w+/g), ["small", "chat"]);
});

test("connections that hold no request shut no team out", async (t) => {
  const sockets = [];
  t.after(() => sockets.forEach((socket) => socket.destroy()));
  while (sockets.length < 4100) {
    const batch = Array.from({ length: 100 }, () => connect(endpoint.port, "127.0.0.1").on("error", () => {}));
    await Promise.all(batch.map((socket) => once(socket.resume(), "connect")));
    sockets.push(...batch);
  }
  await soon("the oldest to be closed", () => sockets[0].destroyed);
  assert.equal((await typed("GET /v1/models/small HTTP/1.1")).id, "small");
});

test("/healthz needs no key, and only a named origin's pages may read answers", async () => {
  assert.equal((await fetch(`${endpoint.url}/healthz`)).status, 200);
  const allowed = (answer) => [answer.status, answer.headers.get("access-control-allow-origin")];
  const from = (origin) => ({ origin, "access-control-request-headers": "authorization" });
  const preflight = (origin) => fetch(`${endpoint.url}/v1/messages`, { method: "OPTIONS", headers: from(origin) });
  const [named, other] = ["https://chat.example.com", "https://chat.example.com.example.org"];
  assert.deepEqual(allowed(await preflight(named)), [204, named]);
  assert.deepEqual(allowed(await preflight(other)), [401, null]);
  assert.deepEqual(allowed(await post('{"model":"small"}', { headers: from(named) })), [200, named]);
  assert.deepEqual(allowed(await post("{}", { key: "wrong", headers: from(named) })), [401, named]);
  assert.deepEqual(allowed(await post('{"model":"small"}', { headers: from(other) })), [200, null]);
});

test("a key that the user brings is followed as its secret changes, unless it is short or another's", async () => {
  const statusWith = async (key) => (await post('{"model":"small"}', { key })).status;
  assert.equal(await statusWith(keyOf("search", "own")), 200);
  endpoint.setKey("search", "own", "a-rotated-key-of-search\n");
  endpoint.setKey("slow", "default", "short");
  await soon("the new key", async () => (await statusWith("a-rotated-key-of-search")) === 200);
  await soon("the short key's refusal", () => /Key default of team slow is refused/.test(endpoint.errors));
  assert.deepEqual([await statusWith(keyOf("search", "own")), await statusWith("short")], [401, 401]);

  endpoint.setKey("slow", "default", keyOf("slow"));
  endpoint.setKey("narrow", "default", "a-rotated-key-of-search");
  await soon("the shared key's refusal", async () => (await statusWith("a-rotated-key-of-search")) === 401);
  endpoint.setKey("narrow", "default", keyOf("narrow"));
  await soon("the keys to return", async () => (await statusWith(keyOf("narrow"))) === 200);
  assert.doesNotMatch(endpoint.errors, /rotated|secret-/);
});

test("each team has its own salt for the prefix cache, which no client can choose", async () => {
  const saltOf = async (team, more = {}, headers = {}) => {
    await ask(team, "small", more, { headers });
    const { body, headers: sent } = small.requests.at(-1);
    assert.equal(sent["x-tenant-id"], body.cache_salt);
    return body.cache_salt;
  };
  const [own, others] = [await saltOf("all"), await saltOf("search")];
  assert.equal(await saltOf("all", {}, { "x-tenant-id": others }), own);
  assert.equal(new Set([own, others, await saltOf("all", { cache_salt: others })]).size, 3);
});

test("a team at a limit gets 429 with the time to wait, and the others go on", async () => {
  for (let sent = 0; sent < 3; sent++) await ask("slow", "small");
  await assert.rejects(ask("slow", "small"), waitsAfter(429, "rate_limit_exceeded"));
  small.hold();
  const open = await Promise.all([0, 1].map(() => ask("narrow", "small", { stream: true, mock: "hold" })));
  await assert.rejects(ask("narrow", "small"), waitsAfter(429, "rate_limit_exceeded"));
  await ask("all", "small");
  small.release();
  for (const stream of open) await Array.fromAsync(stream);
  await ask("narrow", "small");
});

test("the gate asks one graph, also with no weight, and counts against no team", async () => {
  await endpoint.line((await post('{"model":"small"}')).headers.get("x-request-id"));
  const before = [await endpoint.page(), endpoint.lines.length];
  const key = gateKeyFor(gateSecret, "spare");
  assert.equal((await (await post('{"model":"chat"}', { key })).json()).id, "spare");
  assert.equal((await post('{"model":"small"}', { key })).status, 404);
  assert.deepEqual([await endpoint.page(), endpoint.lines.length], before);
});

test("bodies at the limit all get through within the pod's memory, and one past it gets 413", async (t) => {
  const bodyOf = (bytes) => Buffer.from(`{"stream":true,"pad":"${"x".repeat(bytes - 40)}","model":"small"}`);
  const body = bodyOf(bodyBytes.largest);
  assert.equal(body.length, bodyBytes.largest);
  const answers = await Promise.all(
    Array.from({ length: 10 }, async (_, index) => {
      const answer = await post(body, { team: index % 2 ? "all" : "search" });
      return [answer.status, (await answer.text()).endsWith("[DONE]\n\n")];
    }),
  );
  assert.deepEqual(answers, Array(10).fill([200, true]));
  t.diagnostic(`peak memory ${endpoint.peakMiB().toFixed(0)} MiB`);
  assert.ok(endpoint.peakMiB() < 0.6 * 1024 * gibibytes(endpointMemory));
  for (const large of [bodyOf(bodyBytes.largest + 1), Readable.from([bodyOf(bodyBytes.largest + 2 ** 17)])])
    assert.equal((await (await post(large)).json()).error.code, "request_too_large");
});

test("it ends TLS, and takes a renewed certificate without a restart", async (t) => {
  const tls = dirname(writeFiles({ "tls.crt": "" }));
  const first = issueCertificate(tls, "first");
  const settings = { endpoint: { expose: { type: "LoadBalancer", tlsSecret: "tls" } }, graphs: { a: mocker("a") } };
  const { endpoint: secure } = await startStack(t, settings, { tls });
  const isHealthy = (ca, servername) => {
    const socket = connectTls({ port: secure.https, host: "127.0.0.1", ca, servername });
    socket.write("GET /healthz HTTP/1.1\r\nConnection: close\r\n\r\n");
    return text(socket).then(
      (answer) => answer.startsWith("HTTP/1.1 200"),
      () => false,
    );
  };
  assert.ok(await isHealthy(first, "first"));
  const second = issueCertificate(tls, "second");
  await soon("the renewed certificate", () => isHealthy(second, "second"));
});
