// The endpoint's bundled program with a stack's own policy, on loopback.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import Anthropic from "@anthropic-ai/sdk";
import OpenAI from "openai";
import { endpointFiles } from "../../components/endpoint/program.ts";
import { gateEntry, teamKeyEntry } from "../../endpoint/contract.ts";
import { policyOf } from "../../plan/endpoint/policy.ts";
import { planStack } from "../../plan/index.ts";
import { endpointNodeFlags } from "../../plan/pods/endpoint.ts";
import { loadValues } from "../../settings/load.ts";
import { listening, mockGraph } from "./mock-graph.ts";
import { writeFiles } from "./planned.ts";

export const gateSecret = "the-secret-of-the-gate";
export const keyOf = (team, key = "default") => `secret-${key}-of-${team}`;
export const mocker = (servedName, more = {}) => ({ engine: "mocker", model: "a/b", servedName, ...more });
export const question = (model, more = {}) => ({
  model,
  messages: [{ role: "user", content: "a private prompt" }],
  ...more,
});

/** Checks an error of OpenAI's client, which must say when to try again. */
export const waitsAfter = (status, code) => (error) => {
  assert.deepEqual([error.status, error.code], [status, code]);
  return Number(error.headers.get("retry-after")) >= 1;
};

/** The first truthy result of a check that is quick to make. */
export async function soon(what, check) {
  for (let tries = 0; tries < 3000; tries++, await sleep(20)) {
    const result = await check();
    if (result) return result;
  }
  assert.fail(`Gave up waiting for ${what}.`);
}

async function freePorts(count) {
  const servers = Array.from({ length: count }, () => createServer());
  const ports = await Promise.all(servers.map((server) => listening(server)));
  await Promise.all(servers.map((server) => once(server.close(), "close")));
  return ports;
}

let program;

/** `graphs` are the servers, by name and port. A graph that has none gets a port that is closed. */
export async function startEndpoint(
  settings,
  graphs,
  { kubernetes = undefined, tls = undefined, host = "127.0.0.1", graphHost = "127.0.0.1", nodeFlags = [] } = {},
) {
  const plan = planStack(loadValues(settings, "lab"));
  assert.ok(plan.ok, JSON.stringify(plan.findings));
  const [http, https, metrics, closed] = await freePorts(4);
  const folder = dirname(writeFiles({ ...(program ??= endpointFiles()), [gateEntry]: gateSecret }));
  const policy = policyOf(plan.endpoint, {
    host,
    ports: { http, https, metrics },
    folders: { keys: folder, serviceAccount: kubernetes?.folder ?? folder, tls },
    namespace: "lab",
    routingDelaySeconds: 1,
  });
  for (const graph of policy.graphs)
    Object.assign(graph, { host: graphHost, port: graphs.find(({ name }) => name === graph.name)?.port ?? closed });
  const setKey = (team, key, value) => writeFileSync(join(folder, teamKeyEntry(team, key)), value);
  for (const { name, keys } of policy.teams) for (const key of keys) setKey(name, key, keyOf(name, key));
  writeFileSync(join(folder, "policy.json"), JSON.stringify(policy));

  const env = kubernetes ? { KUBERNETES_SERVICE_HOST: "127.0.0.1", KUBERNETES_SERVICE_PORT: kubernetes.port } : {};
  const files = ["main.mjs", "policy.json"].map((name) => join(folder, name));
  const child = spawn(process.execPath, [...endpointNodeFlags, ...nodeFlags, ...files], { env });
  const at = (port) => `http://${host.includes(":") ? `[${host}]` : host}:${port}`;
  const url = at(http);
  const openai = (team) => new OpenAI({ baseURL: `${url}/v1`, apiKey: keyOf(team), maxRetries: 0 });
  const endpoint = {
    url,
    port: http,
    https,
    child,
    setKey,
    lines: [],
    errors: "",
    openai,
    anthropic: (team) => new Anthropic({ baseURL: url, apiKey: keyOf(team), authToken: null, maxRetries: 0 }),
    ask: (team, model, more = {}, options = {}) => openai(team).chat.completions.create(question(model, more), options),
    post: (body, { team = "all", key = keyOf(team), path = "/v1/chat/completions", headers = {}, ...more } = {}) =>
      fetch(url + path, {
        method: "POST",
        headers: { authorization: `Bearer ${key}`, ...headers },
        body,
        duplex: "half",
        ...more,
      }),
    /** The usage line of the request with this id. */
    line: (id) => soon(`the line of ${id}`, () => endpoint.lines.find(({ request_id }) => request_id === id)),
    page: async (path = "/metrics") => (await fetch(at(metrics) + path)).text(),
    gauge: async (name, graph) =>
      Number(new RegExp(`^${name}{graph="${graph}"} (\\d+)`, "m").exec(await endpoint.page("/gauges"))?.[1]),
    peakMiB: () => Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${child.pid}/status`, "utf8"))[1]) / 1024,
    stop: () => child.kill("SIGKILL"),
  };
  createInterface(child.stdout).on("line", (line) => endpoint.lines.push(JSON.parse(line)));
  child.stderr.on("data", (chunk) => (endpoint.errors += chunk));
  await soon("the endpoint to start", async () => {
    assert.equal(child.exitCode, null, endpoint.errors);
    return (await fetch(`${at(metrics)}/health`).catch(() => undefined))?.ok;
  });
  return endpoint;
}

/** A stack's endpoint and a mock for each of its graphs, which all end with the test or the file. */
export async function startStack(owner, settings, options = {}) {
  const all = await Promise.all(Object.keys(settings.graphs).map(mockGraph));
  const endpoint = await startEndpoint(settings, all, options);
  owner.after(() => {
    for (const each of [endpoint, ...all]) each.stop();
    assert.doesNotMatch(endpoint.errors, /^Request \S+ failed|Warning|^\s+at /m);
  });
  return { endpoint, all, graphs: Object.fromEntries(all.map((graph) => [graph.name, graph])) };
}
