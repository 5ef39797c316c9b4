// The real HAProxy with a stack's own configuration, on loopback, before mock model servers.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { endpointFiles } from "../../components/endpoint/program.ts";
import { haproxyCommand, haproxyRoot } from "../../dev/sandbox/haproxy.ts";
import { endpointMetricsName } from "../../plan/endpoint/contract.ts";
import { keyMaps } from "../../plan/endpoint/keys.ts";
import { planStack } from "../../plan/index.ts";
import { haproxyFlags } from "../../plan/pods/endpoint.ts";
import { loadValues } from "../../settings/load.ts";
import { eventually } from "./live-stack.ts";
import { writeFiles } from "./planned.ts";

const listening = async (server) => (await once(server.listen(0, "127.0.0.1"), "listening"), server.address().port);

async function freePort() {
  const server = createServer();
  const port = await listening(server);
  await once(server.close(), "close");
  return port;
}

/** Answers as Dynamo's frontend does. A request's `user` asks for odd behaviour: `hold`, `split` or `big`. */
export async function mockGraph(name) {
  const graph = { name, up: true, requests: [], release: () => {}, held: Promise.resolve() };
  graph.hold = () => (graph.held = new Promise((resolve) => (graph.release = resolve)));
  const server = createServer(async (request, response) => {
    if (request.method === "GET") return response.writeHead(graph.up ? 200 : 404).end('{"data":[{"id":"a"}]}');
    const raw = await text(request).catch(() => "{}");
    if (!graph.up) return response.writeHead(404).end();
    const body = JSON.parse(raw);
    graph.requests.push({
      url: request.url,
      headers: request.headers,
      body: raw.length < 2 ** 20 ? body : { ...body, messages: [] },
      bytes: raw.length,
    });
    const usage = {
      prompt_tokens: 11,
      completion_tokens: 3,
      total_tokens: 14,
      prompt_tokens_details: { cached_tokens: 0 },
    };
    const chunk = (content) => ({ id: name, choices: [{ index: 0, delta: { content } }], usage: null });
    if (!body.stream) {
      if (body.user === "hold") await graph.held;
      const answer =
        request.url === "/v1/embeddings"
          ? { usage: { total_tokens: 7 }, data: [{ embedding: Array(20_000).fill(0.5) }] }
          : { id: name, choices: [{ message: { content: '"usage":{"prompt_tokens":999}' } }], usage };
      return response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify(answer));
    }
    const events = [
      chunk("a"),
      chunk(body.user === "big" ? "b".repeat(100_000) : "b"),
      chunk("c"),
      ...(body.stream_options?.include_usage ? [{ id: name, choices: [], usage }] : []),
    ];
    const [first, ...rest] = [...events.map((each) => JSON.stringify(each)), "[DONE]"].map(
      (data) => `data: ${data}\n\n`,
    );
    response.writeHead(200, { "content-type": "text/event-stream" }).write(first);
    if (body.user === "hold") await graph.held;
    for (const piece of body.user === "split" ? rest.join("").match(/[^]{1,23}/g) : rest) {
      response.write(piece);
      if (body.user === "split") await sleep(2);
    }
    response.end();
  });
  return Object.assign(graph, { port: await listening(server), stop: () => server.close().closeAllConnections() });
}

export const gateSecret = "gate-secret";

/** A team's key is `key-TEAM`. `earlier` is a replica that runs already. */
export async function startEndpoint(settings, graphs, { earlier = undefined, tls = "" } = {}) {
  const plan = planStack(loadValues(settings, "lab"));
  assert.ok(plan.ok, JSON.stringify(plan.findings));
  const [http, https, metrics] = [await freePort(), await freePort(), await freePort()];
  const keys = Object.fromEntries(Object.keys(plan.endpoint.teams).map((team) => [team, { default: `key-${team}` }]));
  const folder = dirname(writeFiles(keyMaps(plan.endpoint, keys, gateSecret)));
  const portOf = (service) =>
    service === endpointMetricsName
      ? (earlier?.metrics ?? metrics)
      : graphs.find(({ name }) => `${name}-live` === service).port;
  const around = {
    folders: { config: folder, keys: folder, tls },
    listen: { http: `127.0.0.1:${http}`, https: `127.0.0.1:${https}`, metrics: `127.0.0.1:${metrics}` },
    addressOf: (service) => `127.0.0.1:${portOf(service)}`,
  };
  for (const [name, content] of Object.entries(endpointFiles(plan.endpoint, around)))
    writeFileSync(join(folder, name), content);

  const [program, ...args] = haproxyCommand(await haproxyRoot());
  const child = spawn(program, [...args, ...haproxyFlags, "-f", join(folder, "haproxy.cfg")]);
  const endpoint = { url: `http://127.0.0.1:${http}`, https, metrics, child, lines: [], errors: "" };
  createInterface(child.stdout).on("line", (line) => line.startsWith("{") && endpoint.lines.push(JSON.parse(line)));
  child.stderr.on("data", (chunk) => (endpoint.errors += chunk));
  await eventually(
    "HAProxy",
    async () => {
      assert.equal(child.exitCode, null, endpoint.errors);
      return (await fetch(`http://127.0.0.1:${metrics}/health`).catch(() => undefined))?.ok;
    },
    60,
  );
  return Object.assign(endpoint, {
    page: async (path = "/metrics") => (await fetch(`http://127.0.0.1:${metrics}${path}`)).text(),
    peakMiB: () => Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${child.pid}/status`, "utf8"))[1]) / 1024,
    stop: () => child.kill("SIGKILL"),
  });
}
