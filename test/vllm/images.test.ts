// Graphs that name no image, on stand-ins for the makers' images: real vLLM for CPU, no Dynamo, and the real ones' pitfalls.
import assert from "node:assert/strict";
import { mkdtempSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import OpenAI from "openai";
import { wheelsOf, workerImages } from "../../catalog/worker-images.ts";
import { advertiseCards } from "../../dev/sandbox/cards.ts";
import { nodeAddress, nodeName } from "../../dev/sandbox/cluster/addresses.ts";
import { vllmGraph } from "../../dev/sandbox/demo/config.ts";
import { loadWorkerImage } from "../../dev/sandbox/images.ts";
import { currentSandbox } from "../../dev/sandbox/state.ts";
import { LiveStack } from "../support/live-stack.ts";

/** The paths that have been asked of one of the sandbox's servers. */
function requestsTo(server) {
  const log = readFileSync(join(currentSandbox(), `logs/${server}.log`), "utf8");
  return [...log.matchAll(/"path":"([^"]*)"/g)].map(([, path]) => path);
}
const wheelDownloads = () => requestsTo("python-index").filter((path) => path.endsWith(".whl"));
const weightDownloads = () => requestsTo("hub").filter((path) => path.endsWith(".safetensors"));

const pool = (accelerator) => ({ accelerator, nodes: [nodeName], cardsPerNode: 2, installPlugins: false });
// The cards are only a number on the node, so none can be opened.
const pod = { initContainers: [{ name: "check-card", command: ["python3", "-c", ""] }] };
const onCards = { ...vllmGraph, pod, dtype: "bfloat16" };

/** Asks a question that is longer than a KV block, so that the answer depends on the transfer. */
async function assertAnswers(stack) {
  const { url, apiKey, model } = await stack.endpoint("chat");
  const client = new OpenAI({ baseURL: `${url}/v1`, apiKey, maxRetries: 0 });
  const prompt = `The password is walnut. ${"The weather is fine today. ".repeat(40)}The password is`;
  const { choices } = await client.completions.create({ model, prompt, max_tokens: 4, temperature: 0 });
  assert.match(choices[0].text, /walnut/);
}

async function versionsIn(stack, role) {
  const [{ metadata }] = await stack.pods(role);
  const script = `from importlib.metadata import version; print(*map(version, ["vllm", "ai-dynamo", "nixl"]))`;
  return (await stack.kubectl("exec", metadata.name, "--container=main", "--", "python3", "-c", script)).trim();
}

test("on Gaudi's image, Dynamo 1.4.2 answers through vLLM 0.26, and a node downloads each wheel once", async (t) => {
  await Promise.all([loadWorkerImage("gaudi"), advertiseCards("habana.ai/gaudi", 2)]);
  const cache = { hostPath: mkdtempSync(join(currentSandbox(), "cache-")) };
  const stack = await LiveStack.create("gaudi", { pools: { cards: pool("gaudi3") }, cache });
  t.after(() => stack.destroy());
  const graphs = { chat: onCards };

  await t.test("with no index, up fails with the cause before any weights are fetched", async () => {
    const before = weightDownloads().length;
    const failure = await stack.failedUp({ graphs, registry: { pythonIndex: `http://${nodeAddress}:9/simple` } });
    assert.match(failure, /crashed in its step add-dynamo/);
    assert.match(failure, /ai-dynamo==1.4.2 could not be had from .*\n.*Set registry.pythonIndex/);
    assert.equal(weightDownloads().length, before);
  });

  const before = wheelDownloads().length;
  await stack.up({ graphs, registry: undefined });
  await assertAnswers(stack);
  assert.equal(await versionsIn(stack, "decode"), "0.26.0+cpu 1.4.2 1.3.2");
  assert.equal(wheelDownloads().length - before, wheelsOf(workerImages.gaudi).length);
  const [decode] = await stack.pods("decode");
  const log = await stack.kubectl("logs", decode.metadata.name, "--container=main");
  assert.match(log, /\(Worker pid=\d+\).*Failed KV transfers are reported in every step/);
});

test("on XPU's image, Dynamo 1.6.1 answers through vLLM 0.31 and the image's own NIXL", async (t) => {
  await Promise.all([loadWorkerImage("xpu"), advertiseCards("gpu.intel.com/xe", 2)]);
  const stack = await LiveStack.create("xpu", { pools: { cards: { ...pool("b60"), groups: [44], otherGpus: false } } });
  t.after(() => stack.destroy());
  const before = wheelDownloads().length;
  // The model has no parsers of its own. These make the gate offer it a tool, which it does not call.
  await stack.up({ graphs: { chat: { ...onCards, toolCallParser: "hermes", reasoningParser: "qwen3" } } });
  await assertAnswers(stack);
  const releaseLog = await stack.kubectl("logs", "--selector=app.kubernetes.io/component=release", "--tail=-1");
  assert.match(releaseLog, /was compared with itself/);
  assert.match(releaseLog, /was offered a tool and did not call it/);
  assert.equal(await versionsIn(stack, "decode"), "0.31.0+cpu 1.6.1 1.3.2");
  assert.doesNotMatch(wheelDownloads().slice(before).join(), /nixl/);
});
