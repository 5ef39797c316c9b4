// The endpoint's configuration and Lua, on the real HAProxy, with OpenAI's own client.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { Agent, get } from "node:http";
import { connect } from "node:net";
import { dirname, join } from "node:path";
import { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { after, afterEach, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { connect as connectTls } from "node:tls";
import * as fc from "fast-check";
import OpenAI from "openai";
import { luacheck } from "../../dev/sandbox/checkers.ts";
import { bodyBytes, endpointMemory } from "../../plan/endpoint/contract.ts";
import { gateKeyFor } from "../../release/contract.ts";
import { gibibytes } from "../../settings/values.ts";
import { eventually } from "../support/live-stack.ts";
import { gateSecret, mockGraph, startEndpoint } from "../support/local-endpoint.ts";
import { writeFiles } from "../support/planned.ts";

const oddName = String.raw`/it's"$a;{b}\.(é😀)%41?#]]`;
const mocker = (servedName, more = {}) => ({ engine: "mocker", model: "a/b", servedName, ...more });
const settings = {
  endpoint: {
    wakeTimeout: "3s",
    teams: {
      all: {},
      search: { models: ["small"] },
      slow: { requestsPerMinute: 3 },
      narrow: { concurrentRequests: 2 },
      poor: { tokensPerDay: 20 },
    },
  },
  graphs: {
    chat: mocker("chat", { weight: 90, lora: { sql: "s3://a/b" } }),
    next: mocker("chat", { weight: 10 }),
    spare: mocker("chat", { weight: 0 }),
    small: mocker("small"),
    odd: mocker(oddName),
    sleepy: mocker("sleepy", { scale: { idleAfter: "1m" } }),
    parked: mocker("parked", { topology: "0A" }),
  },
};
const graphs = await Promise.all(["chat", "next", "spare", "small", "odd", "sleepy"].map(mockGraph));
const [, next, , small, , sleepy] = graphs;
sleepy.up = false;
const endpoint = await startEndpoint(settings, graphs);
after(() => [endpoint, ...graphs].forEach((each) => each.stop()));
// HAProxy's messages start with their level. Its report of a slow machine does not, and always mentions Lua.
afterEach(() => assert.doesNotMatch(endpoint.errors, /^\[\w+\].*Lua|ALERT.*(?<!has no server available!)$/m));

const clientOf = (team, { url } = endpoint) =>
  new OpenAI({ baseURL: `${url}/v1`, apiKey: `key-${team}`, maxRetries: 0 });
const question = (model, more = {}) => ({ model, messages: [{ role: "user", content: "a private prompt" }], ...more });
const ask = (team, model, more = {}, at = endpoint) =>
  clientOf(team, at).chat.completions.create(question(model, more));
const post = (body, { key = "key-all", path = "/v1/chat/completions", ...more } = {}) =>
  fetch(endpoint.url + path, {
    method: "POST",
    headers: { authorization: `Bearer ${key}` },
    body,
    duplex: "half",
    ...more,
  });
const waitsAfter = (status, code) => (error) => {
  assert.deepEqual([error.status, error.code], [status, code]);
  return Number(error.headers.get("retry-after")) >= 1;
};

async function logged(condition) {
  for (let tries = 0; !condition(); tries++, await sleep(10)) assert.ok(tries < 3000, "No such usage line came.");
}

/** The usage line of the one request that `action` makes. */
async function lineOf(action) {
  const model = `marker-${Math.random()}`;
  const mark = async () => {
    const marked = endpoint.lines.filter(({ team }) => team === "search").length;
    await ask("search", model).catch(() => {});
    await logged(() => endpoint.lines.filter(({ team }) => team === "search").length > marked);
  };
  await mark();
  const from = endpoint.lines.length;
  await action();
  await logged(() => endpoint.lines.length > from);
  await mark();
  assert.equal(endpoint.lines.length, from + 2);
  const { time, ms, ...line } = endpoint.lines[from];
  return line;
}

test("luacheck finds nothing in the Lua", async () => {
  const [program, ...args] = await luacheck();
  const flags = ["--std=lua54", "--no-color", "--no-max-line-length", "--read-globals", "core", "filter", "CertCache"];
  assert.match(
    execFileSync(program, [...args, "components/endpoint/lua", ...flags], { encoding: "utf8" }),
    /0 warnings/,
  );
});

test("a request goes to its model, an adapter's included, without its key", async () => {
  for (const [model, graph] of [
    ["small", "small"],
    ["sql", "chat"],
    [oddName, "odd"],
  ])
    assert.equal((await ask("all", model)).id, graph);
  assert.equal(small.requests.at(-1).headers.authorization, undefined);
});

test("the model is found wherever it stands, as a JSON parser finds it", async () => {
  const decoy = fc.oneof(
    fc.jsonValue({ maxDepth: 4 }),
    fc.constantFrom({ model: "chat" }, ["model", "chat"], '"model":"chat"\\', "model"),
  );
  const members = fc.array(
    fc.tuple(
      fc.string().map((key) => `x${key}`),
      decoy,
    ),
    { maxLength: 4 },
  );
  const ascii = (json) =>
    json.replace(/[^\0-~]|(?<=")m(?=odel")/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);
  const property = fc.asyncProperty(
    members,
    members,
    fc.constantFrom(0, 2),
    fc.boolean(),
    async (before, behind, indent, escaped) => {
      const json = JSON.stringify(Object.fromEntries([...before, ["model", oddName], ...behind]), null, indent);
      assert.equal((await (await post(escaped ? ascii(json) : json)).json()).id, "odd");
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 150 });
  const deep = `{"tools":${'{"a":'.repeat(500)}1${"}".repeat(500)},"pad":"${"x".repeat(3e6)}","model":"small"}`;
  assert.equal((await (await post(Readable.from([deep]))).json()).id, "small");
});

test("a team sees and gets its own models alone", async () => {
  const idsOf = async (team) => (await clientOf(team).models.list()).data.map(({ id }) => id);
  assert.deepEqual(await idsOf("search"), ["small"]);
  assert.deepEqual(await idsOf("all"), [oddName, "chat", "parked", "sleepy", "small", "sql"]);
  assert.equal((await clientOf("all").models.retrieve(oddName)).id, oddName);
  for (const refused of [
    () => ask("search", "chat"),
    () => clientOf("search").models.retrieve("chat"),
    () => ask("all", "none"),
  ])
    await assert.rejects(refused, { status: 404, code: "model_not_found" });
  await assert.rejects(ask("stranger", "chat"), { status: 401, code: "invalid_api_key" });
  for (const body of [
    '{"model":"small","model":"chat"}',
    '{"model":"small","m\\u006fdel":"chat"}',
    "[]",
    '{"model":1}',
    '{"model":"small"',
  ])
    assert.equal((await post(body, { key: "key-search" })).status, 400, body);
});

test("no other route gets through, and every error has OpenAI's shape", async () => {
  const seen = small.requests.length;
  const paths = [
    "/metrics",
    "/v1/loras",
    "/v1/models/switch",
    "/v1/completions/../loras",
    "/v1/completions/%2e%2e/loras",
    "//v1/completions",
    "/v1/completions;/../x",
    "/V1/completions",
    "/v1/completions/",
  ];
  const lines = [
    ...paths.map((path) => [`POST ${path} HTTP/1.1`, 404]),
    ["GET /v1/completions HTTP/1.1", 405],
    ["NO REQUEST", 400],
  ];
  for (const [line, status] of lines) {
    const socket = connect(Number(new URL(endpoint.url).port), "127.0.0.1");
    socket.write(
      `${line}\r\nHost: a\r\nAuthorization: Bearer key-all\r\nConnection: close\r\nContent-Length: 17\r\n\r\n{"model":"small"}`,
    );
    const [head, body] = (await text(socket)).split("\r\n\r\n");
    assert.equal(Number(head.split(" ")[1]), status, line);
    assert.deepEqual(Object.keys(JSON.parse(body).error), ["message", "type", "param", "code"]);
  }
  assert.equal(small.requests.length, seen);
  await post('{"model":"small"}', { path: "/v1/completions?/../loras" });
  assert.equal(small.requests.at(-1).url, "/v1/completions");
});

const counted = {
  team: "all",
  model: "small",
  graph: "small",
  status: 200,
  prompt_tokens: 11,
  completion_tokens: 3,
  usage: "reported",
};

test("a stream's tokens are counted whether it asked or not, and only one that asked is told", async () => {
  for (const stream_options of [undefined, null, {}, { include_usage: false }, { include_usage: true }]) {
    for (const user of ["", "split", "big"]) {
      const chunks = [];
      const line = await lineOf(async () => {
        for await (const chunk of await ask("all", "small", { stream: true, stream_options, user })) chunks.push(chunk);
      });
      assert.deepEqual(line, counted, JSON.stringify({ stream_options, user, line, chunks: chunks.length }));
      assert.deepEqual(
        chunks.map(({ choices }) => choices[0]?.delta.content[0] ?? "usage"),
        ["a", "b", "c", ...(stream_options?.include_usage ? ["usage"] : [])],
      );
    }
  }
  const long = JSON.stringify(question("small", { pad: "x".repeat(3e6), stream: true }));
  for (const body of [long, Readable.from([long])])
    assert.deepEqual(await lineOf(async () => (await post(body)).text()), counted);
});

test("so are a whole answer's, an embedding's, and those of a stream that its client leaves", async () => {
  assert.deepEqual(await lineOf(() => ask("all", "small")), counted);
  const embed = async () => (await post('{"model":"small"}', { path: "/v1/embeddings" })).text();
  assert.deepEqual(await lineOf(embed), { ...counted, prompt_tokens: 7, completion_tokens: 0 });
  small.hold();
  const leave = async () => {
    for await (const chunk of await ask("all", "small", { stream: true, user: "hold" })) if (chunk) break;
  };
  assert.deepEqual(await lineOf(leave), { ...counted, prompt_tokens: 0, completion_tokens: 1, usage: "estimated" });
  small.release();
});

test("the metrics add up to the usage lines, which hold no prompt and no key", async () => {
  const own = endpoint.lines.filter(({ team, model }) => team === "all" && model === "small");
  const sum = own.reduce((total, line) => total + line.prompt_tokens, 0);
  assert.ok(
    (await endpoint.page()).includes(`tandem_prompt_tokens_total{team="all",model="small",graph="small"} ${sum}\n`),
  );
  assert.doesNotMatch(JSON.stringify(endpoint.lines), /private|key-|marker/);
});

test("a team at a limit gets 429 with the time to wait, and the others go on", async () => {
  for (let sent = 0; sent < 3; sent++) await ask("slow", "small");
  await assert.rejects(ask("slow", "small"), waitsAfter(429, "rate_limit_exceeded"));
  for (let sent = 0; sent < 2; sent++) await ask("poor", "small");
  await assert.rejects(ask("poor", "small"), waitsAfter(429, "insufficient_quota"));
  small.hold();
  const open = await Promise.all([0, 1].map(() => ask("narrow", "small", { stream: true, user: "hold" })));
  await assert.rejects(ask("narrow", "small"), waitsAfter(429, "rate_limit_exceeded"));
  await ask("all", "small");
  small.release();
  for (const stream of open) await Array.fromAsync(stream);
  await ask("narrow", "small");
});

test("a replica that replaces another keeps the day's count, and the old one finishes its streams", async (t) => {
  const first = await startEndpoint(settings, graphs);
  t.after(first.stop);
  for (let sent = 0; sent < 2; sent++) await ask("poor", "small", {}, first);
  const second = await startEndpoint(settings, graphs, { earlier: first });
  t.after(second.stop);
  await assert.rejects(ask("poor", "small", {}, second), { code: "insufficient_quota" });
  small.hold();
  const stream = await ask("all", "small", { stream: true, user: "hold" }, first);
  const idle = get(`${first.url}/v1/models`, { agent: new Agent({ keepAlive: true }) });
  (await once(idle, "response"))[0].resume();
  first.child.kill("SIGUSR1");
  await eventually("it to stop listening", () =>
    first.page().then(
      () => false,
      () => true,
    ),
  );
  small.release();
  assert.equal((await Array.fromAsync(stream)).length, 3);
  await eventually("it to end, although a client holds an idle connection", async () => first.child.exitCode === 0, 60);
});

const shares = async (count) => {
  const ids = [];
  while (ids.length < count) ids.push((await ask("all", "chat")).id);
  return Object.fromEntries(
    Map.groupBy(ids, String)
      .entries()
      .map(([id, all]) => [id, all.length]),
  );
};

test("graphs share a name by weight, and one that is down gets nothing, from the first request on", async () => {
  const { chat, next: canary, spare } = await shares(100);
  assert.ok(Math.abs(chat - 90) <= 1 && chat + canary === 100 && !spare, `${chat} to ${canary}`);
  next.up = false;
  assert.deepEqual(await shares(40), { chat: 40 });
  next.up = true;
  await eventually("the canary to return", async () => (await shares(20)).next);
});

test("the gate asks one graph, also with no weight, and counts against no team", async () => {
  const before = [await endpoint.page(), endpoint.lines.length];
  assert.equal((await (await post('{"model":"chat"}', { key: gateKeyFor(gateSecret, "spare") })).json()).id, "spare");
  const asleep = await post('{"model":"sleepy"}', { key: gateKeyFor(gateSecret, "sleepy") });
  assert.equal((await asleep.json()).error.code, "model_asleep");
  assert.deepEqual([await endpoint.page(), endpoint.lines.length], before);
});

test("a request with a key wakes a sleeping graph and waits for it, for a stated time", async () => {
  const isWanted = async () => (await endpoint.page("/gauges")).includes('tandem_graph_wanted{graph="sleepy"} 1');
  await assert.rejects(ask("stranger", "sleepy"), { status: 401 });
  await assert.rejects(ask("search", "sleepy"), { status: 404 });
  assert.equal(await isWanted(), false);
  await assert.rejects(ask("all", "sleepy"), waitsAfter(503, "service_unavailable"));
  assert.equal(await isWanted(), true);
  const waiting = ask("all", "sleepy");
  sleepy.up = true;
  assert.equal((await waiting).id, "sleepy");
  await assert.rejects(ask("all", "parked"), waitsAfter(503, "service_unavailable"));
});

test("bodies at the limit all get through within the pod's memory, and one past it gets 413", async (t) => {
  const bodyOf = (bytes) => Buffer.from(`{"stream":true,"pad":"${"x".repeat(bytes - 40)}","model":"small"}`);
  const body = bodyOf(bodyBytes.largest);
  assert.equal(body.length, bodyBytes.largest);
  const answers = await Promise.all(
    Array.from({ length: 16 }, async (_, index) => {
      const answer = await post(body, { key: index % 2 ? "key-all" : "key-search" });
      return [answer.status, (await answer.text()).endsWith("[DONE]\n\n")];
    }),
  );
  assert.deepEqual(answers, Array(16).fill([200, true]));
  t.diagnostic(`peak memory ${endpoint.peakMiB().toFixed(0)} MiB`);
  assert.ok(endpoint.peakMiB() < 0.6 * 1024 * gibibytes(endpointMemory));
  for (const large of [bodyOf(bodyBytes.largest + 1), Readable.from([bodyOf(bodyBytes.largest + 2 ** 17)])])
    assert.equal((await (await post(large)).json()).error.code, "request_too_large");
});

test("it ends TLS, and takes a renewed certificate without a restart", async (t) => {
  const tls = dirname(writeFiles({ "tls.crt": "" }));
  const issue = (name) => {
    const flags = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout tls.key -out tls.crt -subj /CN=${name}`;
    execFileSync("openssl", flags.split(" "), { cwd: tls, stdio: "ignore" });
    return readFileSync(join(tls, "tls.crt"));
  };
  const first = issue("first");
  const expose = { type: "LoadBalancer", tlsSecret: "tls" };
  const secure = await startEndpoint({ ...settings, endpoint: { expose } }, graphs, { tls });
  t.after(secure.stop);
  const trusts = (ca, servername) =>
    new Promise((resolve) => {
      const socket = connectTls({ port: secure.https, host: "127.0.0.1", ca, servername }, () =>
        resolve(!!socket.end()),
      );
      socket.on("error", () => resolve(false));
    });
  assert.ok(await trusts(first, "first"));
  const second = issue("second");
  await eventually("the renewed certificate", () => trusts(second, "second"), 30).catch(() =>
    assert.fail(secure.errors),
  );
});
