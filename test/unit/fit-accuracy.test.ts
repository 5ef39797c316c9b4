import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { describeModel, fitModel, type MemoryFit } from "../../plan/fit/index.ts";
import { planStack } from "../../plan/index.ts";
import { loadValues } from "../../settings/load.ts";
import type { Tree } from "../../settings/merge.ts";
import { needsSharedData, sharedData } from "./shared-data.ts";

function memoryOf(pool: object, graph: object): MemoryFit {
  const settings = {
    pools: { cards: { nodes: ["a"], cardsPerNode: 8, ...pool } },
    graphs: { chat: { engine: "vllm-serve", ...graph } },
  };
  const memory = planStack(loadValues(settings, "fit")).graphs[0]?.roles[0]?.memory;
  assert.ok(memory);
  return memory;
}

const percentOff = (actual: number, expected: number) => 100 * Math.abs(actual / expected - 1);

test("memory is as vLLM logged it on H100 cards", needsSharedData, (context) => {
  const rows = readFileSync(`${sharedData}vllm-memory.csv`, "utf8").trim().split(/\r?\n/).slice(1);
  const errors = rows.map((row) => {
    const [
      ,
      config,
      tensorParallel,
      dtype,
      quantization,
      kvCacheDtype,
      memoryGiB,
      memoryUtilization,
      weights,
      ,
      ,
      kv,
      tokens,
    ] = row.split(",");
    const memory = memoryOf(
      { accelerator: "max1100", memoryGiB },
      {
        model: "a/b",
        image: "vllm/vllm-openai-xpu:v0.19.0",
        modelConfig: `${sharedData}models/${config}`,
        tensorParallel,
        dtype,
        quantization: quantization || undefined,
        kvCacheDtype,
        memoryUtilization,
      },
    );
    return {
      weights: percentOff(memory.weightsGiB, Number(weights)),
      kv: percentOff(memory.kvGiB, Number(kv)),
      tokens: percentOff(memory.kvTokens, Number(tokens)),
    };
  });
  for (const [key, most] of [
    ["weights", 0.5],
    ["kv", 3],
    ["tokens", 3],
  ] as const) {
    const mean = errors.reduce((sum, each) => sum + each[key], 0) / errors.length;
    context.diagnostic(`mean error of ${key} over ${errors.length} runs: ${mean.toFixed(2)}%`);
    assert.ok(mean <= most);
  }
});

// From vllm-gaudi's docs: configuration/performance_tuning.md and features/warmup.md.
for (const [memoryUtilization, graphs, weightsGiB, kvGiB, blocks] of [
  [0.9, "0.1", 15.05, 64.17, 4107],
  [0.5, "0.4", 14.97, 23.75, 1519],
] as const) {
  test(`memory is as vLLM logged it on Gaudi 2 at utilization ${memoryUtilization}`, (context) => {
    const graph = {
      model: "meta-llama/Llama-3.1-8B-Instruct",
      memoryUtilization,
      env: { VLLM_GRAPH_RESERVED_MEM: graphs },
    };
    const memory = memoryOf({ accelerator: "gaudi2" }, graph);
    const errors = [
      percentOff(memory.weightsGiB, weightsGiB),
      percentOff(memory.kvGiB, kvGiB),
      percentOff(memory.kvTokens, blocks * 128),
    ];
    context.diagnostic(`errors of weights, kv and tokens: ${errors.map((each) => `${each.toFixed(2)}%`).join(", ")}`);
    assert.ok(Math.max(...errors) <= 2);
  });
}

const card = { gaudi: false, memoryGiB: 1000 };
const fromFile = (name: string) =>
  describeModel("a/b", { config: JSON.parse(readFileSync(`${sharedData}models/${name}.json`, "utf8")) as Tree });

test("the catalog's rows size a model as its published config does", needsSharedData, () => {
  for (const [id, file] of Object.entries({
    "Qwen/Qwen3-0.6B": "qwen3-0.6b",
    "Qwen/Qwen3-8B": "qwen3-8b",
    "Qwen/Qwen3-32B-FP8": "qwen3-32b-fp8",
    "Qwen/Qwen3-30B-A3B": "qwen3-30b-a3b",
    "Qwen/Qwen2.5-7B-Instruct": "qwen2.5-7b",
    "Qwen/Qwen2.5-14B-Instruct": "qwen2.5-14b",
    "Qwen/Qwen2.5-72B-Instruct": "qwen2.5-72b",
    "Qwen/Qwen3-VL-32B-Instruct": "qwen3-vl-32b",
    "Qwen/Qwen3.5-35B-A3B": "qwen3.5-35b-a3b",
    "meta-llama/Llama-3.1-8B": "llama-3.1-8b",
    "meta-llama/Llama-3.1-70B": "llama-3.1-70b",
    "meta-llama/Llama-3.1-405B": "llama-3.1-405b",
    "openai/gpt-oss-20b": "gpt-oss-20b",
    "llava-hf/llava-1.5-7b-hf": "llava-1.5-7b",
  })) {
    const [ours, theirs] = [describeModel(id, undefined), fromFile(file)].map(
      (model) => model && fitModel(model, card, {}),
    );
    assert.ok(ours && theirs, id);
    assert.ok(percentOff(ours.weightsGiB, theirs.weightsGiB) < 0.4, id);
    assert.equal(ours.cache.sequenceBytes(30_000), theirs.cache.sequenceBytes(30_000), id);
  }
});

test("a latent cache is small and is not split; a hybrid caches only where it attends", needsSharedData, () => {
  const tokenBytes = (name: string, tensorParallel: number) => {
    const model = fromFile(name);
    return model && fitModel(model, card, { tensorParallel })?.cache.tokenBytes;
  };
  assert.equal(tokenBytes("deepseek-r1", 1), 61 * (512 + 64) * 2);
  assert.equal(tokenBytes("deepseek-r1", 8), 61 * (512 + 64) * 2);
  assert.equal(tokenBytes("nemotron-3-nano-30b", 1), 6 * 2 * 2 * 128 * 2);
  assert.equal(tokenBytes("qwen3.5-35b-a3b", 1), 10 * 2 * 2 * 256 * 2);
  assert.equal(tokenBytes("qwen3-30b-a3b", 8), tokenBytes("qwen3-30b-a3b", 4));
});
