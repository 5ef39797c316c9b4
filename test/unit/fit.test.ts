import assert from "node:assert/strict";
import { test } from "node:test";
import * as fc from "fast-check";
import { knownModels } from "../../catalog/models/known.ts";
import { describeModel, fitModel } from "../../plan/fit/index.ts";
import { planStack } from "../../plan/index.ts";
import { loadValues } from "../../settings/load.ts";
import type { Tree } from "../../settings/merge.ts";
import type { ModelSource } from "../../settings/models.ts";

const llama8b = "meta-llama/Llama-3.1-8B";
const llama70b = "meta-llama/Llama-3.1-70B";

function plan(accelerator: string, graph: object, source?: ModelSource) {
  const pools = { cards: { accelerator, nodes: ["a"], cardsPerNode: 64 } };
  const spec = loadValues(
    { allow: ["floating-image"], pools, graphs: { chat: { engine: "vllm-serve", ...graph } } },
    "fit",
  );
  if (source) spec.models.set("chat", source);
  return planStack(spec);
}
const finding = (rule: string, ...args: Parameters<typeof plan>) =>
  plan(...args).findings.find((each) => each.rule === rule);

function weightsGiB(config: Tree, source: ModelSource = {}): number | undefined {
  const model = describeModel("a/b", { config, ...source });
  return model && fitModel(model, { gaudi: false, memoryGiB: 80 }, {})?.weightsGiB;
}
const quantized = (quantization_config: Tree) =>
  weightsGiB({ ...knownModels[llama8b], quantization_config })?.toFixed(1);

test("model-fit: weights that overflow the card are refused, with changes that work", () => {
  const found = finding("model-fit", "gaudi2", { model: llama70b });
  assert.equal(found?.path, "graphs.chat.tensorParallel");
  assert.match(
    found.message,
    /^Llama-3.1-70B needs 131.4 GiB for weights, and one Gaudi 2 card has 94.6.\nSet tensorParallel: 2, or quantization: fp8 with maxModelLen: \d+.$/,
  );
});

test("model-fit: the model's own length must fit once, and Arc cards get a caution", () => {
  const found = finding("model-fit", "b60", { model: llama8b });
  assert.equal(found?.path, "graphs.chat.maxModelLen");
  assert.match(
    found.message,
    /131,072 tokens \(the model's own length\)[^]*Set maxModelLen: \d+, or tensorParallel: 2.*Arc cards/,
  );
});

test("model-fit: every change that a refusal names makes the model fit", async () => {
  const cases = fc.record({
    model: fc.constantFrom(...Object.keys(knownModels)),
    accelerator: fc.constantFrom("gaudi2", "gaudi3", "b580", "b60", "b70", "max1100"),
    tensorParallel: fc.constantFrom(1, 2),
  });
  let tried = 0;
  await fc.assert(
    fc.property(cases, ({ accelerator, ...graph }) => {
      const options =
        /\nSet (.*?)\.( |$)/.exec(finding("model-fit", accelerator, graph)?.message ?? "")?.[1]?.split(", or ") ?? [];
      for (const option of options) {
        const change = Object.fromEntries(option.split(" with ").map((each) => each.split(": "))) as object;
        assert.equal(finding("model-fit", accelerator, { ...graph, ...change }), undefined);
        tried++;
      }
    }),
    { seed: 6, numRuns: 60 },
  );
  assert.ok(tried > 30);
});

test("model-fit: a window shortens what a sequence needs, except on Gaudi", () => {
  const model = describeModel("a/b", {
    config: { ...knownModels[llama8b], model_type: "mistral", sliding_window: 4096 },
  });
  const needs = (gaudi: boolean) =>
    model && fitModel(model, { gaudi, memoryGiB: 24 }, {})?.cache.sequenceBytes(100_000);
  // The window, two batches and one block more; and on Gaudi the whole length, in blocks of 128.
  assert.equal(needs(false), (4096 + 2 * 2048 + 64) * 131_072);
  assert.equal(needs(true), 100_096 * 131_072);
});

test("model-fit: Gaudi unpacks MXFP4 unless it is told not to", () => {
  const model = "openai/gpt-oss-120b";
  assert.match(finding("model-fit", "gaudi3", { model })?.message ?? "", /HPU_MXFP4_NATIVE/);
  assert.equal(finding("model-fit", "gaudi3", { model, env: { HPU_MXFP4_NATIVE: 1 } }), undefined);
});

test("model-fit: each model of vllm-swap must fit, and the mocker loads none", () => {
  const swap = finding("model-fit", "gaudi2", { engine: "vllm-swap", model: llama8b, swapModels: { big: llama70b } });
  assert.equal(swap?.path, "graphs.chat.swapModels.big");
  assert.doesNotMatch(swap.message, /tensorParallel/);
  assert.equal(finding("model-fit", "b60", { engine: "mocker", model: llama70b }), undefined);
});

test("model-fit: a pinned size refuses a model of any architecture", () => {
  const source = { config: { model_type: "novel" }, weightBytes: 200 * 2 ** 30 };
  assert.match(
    finding("model-fit", "gaudi3", { model: "a/b" }, source)?.message ?? "",
    /200.0 GiB[^]*tensorParallel: 2/,
  );
});

test("model-length: a length beyond the model's own is refused, unless the stack stretches it", () => {
  const graph = { model: "Qwen/Qwen3-0.6B", maxModelLen: 50_000 };
  assert.match(finding("model-length", "gaudi3", graph)?.message ?? "", /Set maxModelLen: 40960/);
  assert.equal(finding("model-length", "gaudi3", { ...graph, env: { VLLM_ALLOW_LONG_MAX_MODEL_LEN: 1 } }), undefined);
});

test("model-split: cards must divide the heads, the KV heads and the vocabulary", () => {
  const message = (model: string, tensorParallel: number) =>
    finding("model-split", "gaudi3", { model, tensorParallel })?.message ?? "";
  assert.match(message(llama8b, 3), /32 attention heads[^]*Set tensorParallel: 2/);
  assert.match(message("Qwen/Qwen3-14B", 5), /8 KV heads/);
  assert.match(message("HuggingFaceTB/SmolLM2-135M-Instruct", 9), /vocabulary/);
  assert.equal(message("Qwen/Qwen3-30B-A3B", 8), "");
});

test("unknown-model: what is not known gets a warning and no figures", () => {
  const known = knownModels[llama8b];
  for (const [config, reason] of [
    [undefined, /tandem pin a\/b/],
    [{ ...known, model_type: "novel" }, /novel, is not known/],
    [{ ...known, hidden_size: "wide" }, /no hidden_size/],
    [{ ...known, num_hidden_layers: 1e9 }, /1000000000 layers/],
    [{ ...known, quantization_config: { quant_method: "novel" } }, /novel quantization/],
  ] as const) {
    const { ok, findings, graphs } = plan("gaudi3", { model: "a/b" }, { config });
    // vLLM knows its own methods, and stops at any other.
    assert.equal(ok, !(config && "quantization_config" in config));
    assert.match(findings.find(({ rule }) => rule === "unknown-model")?.message ?? "", reason);
    assert.equal(graphs[0]?.roles[0]?.memory, undefined);
  }
});

test("hybrid-warmup: the utilization that it names leaves room", () => {
  const graph = { model: "Qwen/Qwen3.5-35B-A3B" };
  const memoryUtilization = /memoryUtilization: (0\.\d+)/.exec(
    finding("hybrid-warmup", "gaudi3", graph)?.message ?? "",
  )?.[1];
  assert.ok(memoryUtilization);
  assert.equal(finding("hybrid-warmup", "gaudi3", { ...graph, memoryUtilization }), undefined);
  assert.ok(plan("gaudi3", { ...graph, memoryUtilization }).ok);
});

test("quantized checkpoints are sized from their format and their exemptions", () => {
  const groups = (num_bits: number, group_size?: number) => ({
    config_groups: { all: { weights: { num_bits, group_size } } },
  });
  assert.equal(quantized({ quant_method: "fp8" }), "8.5");
  assert.equal(quantized({ quant_method: "gptq", bits: 4, group_size: 128 }), "5.4");
  assert.equal(quantized({ quant_method: "awq", bits: 4, group_size: 128 }), "5.4");
  assert.equal(quantized({ quant_method: "compressed-tensors", ...groups(4, 128), ignore: ["lm_head"] }), "5.3");
  assert.equal(quantized({ quant_method: "compressed-tensors", ...groups(8), ignore: ["re:.*self_attn.*"] }), "9.7");
  assert.equal(
    quantized({ quant_method: "fp8", ignored_layers: ["model.layers.0.mlp.down_proj", "self_attn.q_norm"] }),
    "8.7",
  );
});

test("a pinned size corrects the computed one, unless it counts what is never loaded", () => {
  const exact = { weightBytes: 16 * 2 ** 30 };
  assert.equal(weightsGiB({ ...knownModels[llama8b] }, exact)?.toFixed(1), "16.0");
  // This checkpoint stores its tied embeddings twice.
  assert.equal(weightsGiB({ ...knownModels["Qwen/Qwen3-0.6B"] }, { weightBytes: 1_503_300_328 })?.toFixed(2), "1.12");
});

test("no damage to a config makes a figure that is not a number", async () => {
  const keys = [
    ...Object.keys(knownModels[llama8b] ?? {}),
    "layer_types",
    "rope_scaling",
    "vision_config",
    "kv_lora_rank",
    "num_experts",
    "quantization_config",
    "sliding_window",
  ];
  await fc.assert(
    fc.property(
      fc.dictionary(fc.constantFrom(...keys), fc.oneof(fc.jsonValue({ maxDepth: 1 }), fc.nat(300)), { maxKeys: 3 }),
      (damage) => {
        const memory = plan("b70", { model: "a/b" }, { config: { ...knownModels[llama8b], ...damage } }).graphs[0]
          ?.roles[0]?.memory;
        return Object.values(memory ?? {}).every(Number.isFinite);
      },
    ),
    { seed: 6, numRuns: 100 },
  );
});
