// Runs a worker's liveness probe, as its pod gives it, against a server that plays an engine. Time is moved in its state.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { dirname, join } from "node:path";
import { describe, test } from "node:test";
import { attempt } from "../support/live-stack.ts";
import { listening } from "../support/mock-graph.ts";
import { briefly, planWith, podOf, processOf, vllmServe, writeFiles, xpuPool } from "../support/planned.ts";

const commandOf = (changes, role) => processOf(podOf(changes, role).main.livenessProbe.exec).argv;
const settingsOf = (changes, role = "decode") => JSON.parse(commandOf(changes, role).at(-1));

async function workerOf(t, graph = {}, role = "decode") {
  const engine = { open: 0, ended: 0, tokens: 0, cache: 0, health: 200, metrics: 200, loop: true };
  const server = createServer(({ url, method, socket }, response) => {
    const generate = 'dynamo_component="backend",dynamo_endpoint="generate"';
    const metrics = [
      `dynamo_component_inflight_requests{${generate}} ${engine.open}`,
      `dynamo_component_requests_total{${generate}} ${engine.ended}`,
      `dynamo_component_response_bytes_total{${generate}} ${engine.tokens}`,
      `http_requests_total{handler="/v1/completions",method="POST",status="2xx"} ${engine.ended}`,
      `vllm:generation_tokens_total{model_name="a b"} ${engine.tokens}`,
      `vllm:kv_cache_usage_perc{model_name="a b"} ${engine.cache}`,
    ];
    if (method === "POST") return engine.loop ? response.end("{}") : socket.destroy();
    if (url === "/load") return response.end(JSON.stringify({ server_load: engine.open }));
    return response.writeHead(url === "/health" ? engine.health : engine.metrics).end(metrics.join("\n"));
  });
  t.after(() => server.close());
  const folder = dirname(writeFiles({ restartFile: "", reasonFile: "" }));
  const files = Object.fromEntries(["restartFile", "reasonFile", "stateFile"].map((key) => [key, join(folder, key)]));
  const command = commandOf({ pool: xpuPool, graph }, role);
  const settings = { ...JSON.parse(command.pop()), ...files, port: await listening(server) };
  const run = async () => (await attempt([...command, JSON.stringify(settings)])).output.trim();
  assert.equal(await run(), "");

  /** What the probe says this many seconds later, with these changes. Nothing means that it passes. */
  function after(seconds, changes = {}) {
    Object.assign(engine, changes);
    const state = JSON.parse(readFileSync(files.stateFile, "utf8"));
    writeFileSync(files.stateFile, JSON.stringify({ ...state, at: state.at - seconds }));
    return run();
  }
  return { after, files };
}

const hung = /^Tandem restarted it: it held requests and made no progress for \d+ s/;

for (const [title, graph, role] of [
  ["a Dynamo worker", {}, "decode"],
  ["vLLM's server", vllmServe, "worker"],
]) {
  describe(title, () => {
    test("that hangs is restarted after stallTimeout, although its clients give up", async (t) => {
      const { after, files } = await workerOf(t, graph, role);
      assert.equal(await after(3600, { loop: false }), "");
      assert.equal(await after(5, { ended: 1 }), "");
      assert.equal(await after(100, { ended: 5 }), "");
      assert.match(await after(25), hung);
      assert.match(readFileSync(files.reasonFile, "utf8"), hung);
    });

    test("is spared while it is busy, in a long prefill, waiting for another, or unreadable", async (t) => {
      const { after } = await workerOf(t, graph, role);
      assert.equal(await after(5, { open: 500, loop: false }), "");
      for (const changes of [{ tokens: 1 }, {}, { cache: 0.1 }, {}, { loop: true }, {}, { loop: false, metrics: 500 }])
        assert.equal(await after(500, changes), "");
    });
  });
}

test("an encoder's clock runs only while it holds requests", async (t) => {
  const { after } = await workerOf(
    t,
    { topology: "1E1A", model: "llava-hf/llava-1.5-7b-hf", maxModelLen: 4096 },
    "encode",
  );
  assert.equal(await after(5, { open: 1 }), "");
  assert.equal(await after(3600, { open: 0 }), "");
  assert.equal(await after(100, { open: 1 }), "");
  assert.match(await after(25), hung);
});

test("with never, only a failed health check and a round's request restart a worker, each once", async (t) => {
  const { after, files } = await workerOf(t, { stallTimeout: "never" });
  for (const changes of [{ open: 1, loop: false }, {}, { health: 503 }]) assert.equal(await after(3600, changes), "");
  assert.match(await after(61), /failed its health check for 6\d s/);
  writeFileSync(files.restartFile, "now");
  assert.match(await after(5, { health: 200 }), /its answers were wrong/);
  const state = JSON.parse(readFileSync(files.stateFile, "utf8"));
  writeFileSync(files.stateFile, JSON.stringify({ ...state, container: state.container - 1 }));
  assert.equal(await after(5), "");
});

test("the default allows for Gaudi's compiling, and an engine that has not run here is not watched", () => {
  const limits = [{}, { graph: { warmup: false } }, { pool: xpuPool }].map((each) => settingsOf(each).stallSeconds);
  assert.deepEqual(limits, [900, 1800, 120]);
  const sglang = (stallTimeout) => ({ pool: xpuPool, graph: { engine: "sglang", stallTimeout } });
  assert.ok(podOf(sglang("never")).main.livenessProbe.httpGet);
  assert.ok(briefly(planWith(sglang("5m"))).includes("error unused-setting graphs.chat.stallTimeout"));
});

test("a pod patch with a probe of its own replaces the script", () => {
  const httpGet = { path: "/health", port: 9090 };
  const { main } = podOf({ graph: { pod: { containers: [{ name: "main", livenessProbe: { httpGet } }] } } });
  assert.deepEqual([main.livenessProbe.httpGet, main.livenessProbe.exec], [httpGet, undefined]);
});
