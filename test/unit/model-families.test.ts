import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { knownModels } from "../../catalog/models/known.ts";
import { familiesOf } from "../../plan/model/family.ts";
import { describeModel } from "../../plan/model/index.ts";
import { needsSharedData, sharedData } from "./shared-data.ts";

const titlesOf = (id, source, servedName) =>
  familiesOf(describeModel(id, source), servedName).map(({ title }) => title);
const hasParsers = (id, source) =>
  familiesOf(describeModel(id, source)).some(({ tools, reasoning }) => tools ?? reasoning);
const qwen = knownModels["Qwen/Qwen3-8B"];
const laterQwen = knownModels["Qwen/Qwen3-30B-A3B-Instruct-2507"];
const llama = knownModels["meta-llama/Llama-3.1-8B"];

test("a name shows the family of a model, of a quantized copy and of a fine-tune", () => {
  // prettier-ignore
  const names = {
    Qwen3: ["Qwen/Qwen3-4B-AWQ", "RedHatAI/Qwen3-235B-A22B-FP8-dynamic", "acme/support-qwen3_8b-sft", "/models/Qwen3-8B/", "/hub/models--Qwen--Qwen3-8B/snapshots/abc"],
    "Qwen3-Instruct": ["Qwen/Qwen3-4B-Instruct-2507-FP8", "Qwen/Qwen3-VL-8B-Instruct", "Qwen/Qwen3-Next-80B-A3B-Instruct"],
    "Qwen3-Thinking": ["Qwen/Qwen3-4B-Thinking-2507", "Qwen/Qwen3-VL-32B-Thinking"],
    "Qwen3-Coder": ["Qwen/Qwen3-Coder-30B-A3B-Instruct-FP8", "Intel/Qwen3-Coder-Next-int4-AutoRound"],
    "Qwen3.5": ["Qwen/Qwen3.5-122B-A10B", "Qwen/Qwen3.6-27B", "acme/qwen3_5-9b-coder"],
    "Qwen3.5 of 2B or less": ["Qwen/Qwen3.5-0.8B"],
    "Qwen2.5": ["Qwen/Qwen2.5-Coder-32B-Instruct-AWQ", "Qwen/Qwen2.5-VL-7B-Instruct"],
    "DeepSeek-R1-Distill": ["deepseek-ai/DeepSeek-R1-Distill-Qwen-7B", "deepseek-ai/DeepSeek-R1-0528-Qwen3-8B"],
    "DeepSeek-R1": ["deepseek-ai/DeepSeek-R1-0528"],
    "DeepSeek-V3": ["deepseek-ai/DeepSeek-V3-0324"],
    "DeepSeek-V3.1": ["deepseek-ai/DeepSeek-V3.1-Terminus"],
    Hermes: ["NousResearch/Hermes-3-Llama-3.1-8B"],
    "Llama Nemotron": ["nvidia/Llama-3_3-Nemotron-Super-49B-v1"],
    "Llama 3.1 to 3.3": ["meta-llama/Llama-3.2-1B-Instruct", "RedHatAI/Meta-Llama-3.1-8B-Instruct-quantized.w4a16"],
    "GLM-4.5 and 4.6": ["zai-org/GLM-4.5-Air-FP8", "zai-org/GLM-4.6V"],
    "GLM-4.7 and GLM-5": ["zai-org/GLM-4.7-Flash", "zai-org/GLM-5.1-FP8"],
    "GPT-OSS": ["unsloth/gpt-oss-20b-BF16", "openai/gpt-oss-safeguard-20b"],
    "Mistral until May 2025": ["mistralai/Mistral-7B-Instruct-v0.3", "mistralai/Mistral-Small-3.1-24B-Instruct-2503"],
    "Mistral since June 2025": ["mistralai/Mistral-Small-3.2-24B-Instruct-2506", "unsloth/Magistral-Small-2509"],
    "Mistral's reasoning models": ["mistralai/Magistral-Small-2509"],
  };
  for (const [title, ids] of Object.entries(names)) for (const id of ids) assert.deepEqual(titlesOf(id), [title], id);
  assert.deepEqual(titlesOf("/models/current", undefined, "Qwen/Qwen3-8B"), ["Qwen3"]);
  assert.deepEqual(titlesOf("qwen3-8b-fans/falcon", undefined, "gpt-oss"), []);
});

test("a model that does not chat, or calls no tools, is known and has no parsers", () => {
  // prettier-ignore
  const ids = [
    "meta-llama/Llama-3.1-8B", "RedHatAI/Meta-Llama-3.1-70B-FP8", "meta-llama/Llama-4-Scout-17B-16E", "Qwen/Qwen2.5-Coder-7B", "Qwen/Qwen3-8B-Base",
    "Qwen/Qwen3.5-35B-A3B-Base", "zai-org/GLM-4.5-Air-Base", "deepseek-ai/DeepSeek-V3.1-Base", "google/gemma-4-26B-A4B", "mistralai/Mistral-7B-v0.3",
    "/models/Qwen3-8B-Base/latest", "Qwen/Qwen3-Embedding-8B", "Qwen/Qwen3-Reranker-4B", "meta-llama/Llama-Guard-3-8B",
    "mistralai/Mixtral-8x7B-Instruct-v0.1", "meta-llama/Meta-Llama-3-8B-Instruct", "google/gemma-3-27b-it",
  ];
  for (const id of ids) assert.deepEqual([titlesOf(id).length, hasParsers(id)], [1, false], id);
});

test("every model of the catalog that writes text is of one family", () => {
  for (const [id, { model_type }] of Object.entries(knownModels))
    if (model_type !== "bert") assert.equal(titlesOf(id).length, 1, id);
});

test("a config shows the family where the name does not, and overrules a name that it cannot have", () => {
  const byConfig = (config, id = "acme/assistant") => titlesOf(id, { config });
  assert.deepEqual(byConfig({ ...qwen, eos_token_id: 151_645 }), ["Qwen3"]);
  assert.deepEqual(byConfig({ ...qwen, eos_token_id: 151_643 }), ["a base model"]);
  assert.deepEqual(byConfig({ ...llama, eos_token_id: 128_001 }), ["a base model"]);
  assert.deepEqual(byConfig({ ...llama, eos_token_id: [128_001, 128_009] }, "/models/llama-3.1-8b"), [
    "Llama 3.1 to 3.3",
  ]);
  assert.deepEqual(byConfig({ ...llama, eos_token_id: 128_040 }), []);
  assert.deepEqual(byConfig(llama, "acme/Qwen3-8B-replacement"), ["Llama 3.1 to 3.3"]);
  assert.deepEqual(byConfig(laterQwen), ["Qwen3-Coder", "Qwen3-Instruct", "Qwen3-Thinking"]);
  assert.deepEqual(byConfig({ ...laterQwen, qkv_bias: false }), ["Qwen3-Coder"]);
  assert.deepEqual(byConfig({ model_type: "falcon" }), []);
  assert.deepEqual(byConfig({ model_type: 3, eos_token_id: "x", _name_or_path: [] }), []);
});

test("real configs show their families under another name", needsSharedData, () => {
  const wanted = {
    "qwen3-32b-fp8": ["Qwen3"],
    "qwen3.5-35b-a3b": ["Qwen3.5"],
    "gpt-oss-20b": ["GPT-OSS"],
    "nemotron-3-nano-30b": ["Nemotron 3"],
    "qwen2.5-7b": ["a base model"],
    "deepseek-r1": ["DeepSeek-V3.1", "DeepSeek-V3", "DeepSeek-R1"],
  };
  for (const [file, titles] of Object.entries(wanted)) {
    const config = JSON.parse(readFileSync(`${sharedData}models/${file}.json`, "utf8"));
    assert.deepEqual(titlesOf("acme/assistant", { config }), titles, file);
  }
});

test("the catalog's models for agents have as many parameters as their makers say", () => {
  const billions = {
    "Qwen/Qwen3-Coder-30B-A3B-Instruct": 30.5,
    "Qwen/Qwen3-Coder-480B-A35B-Instruct": 480,
    "deepseek-ai/DeepSeek-V3": 671,
    "zai-org/GLM-4.5-Air": 106,
    "zai-org/GLM-4.7": 355,
    "zai-org/GLM-4.7-Flash": 30,
    "zai-org/GLM-5": 744,
  };
  for (const [id, stated] of Object.entries(billions)) {
    const { layers, ends } = describeModel(id).architecture;
    const weights = [...layers.flat().flatMap((block) => block.weights), ...ends];
    const counted = weights.reduce((sum, { count }) => sum + count, 0) / 1e9;
    assert.ok(Math.abs(counted / stated - 1) < 0.01, `${id}: ${counted}`);
  }
});

test("the model that a fine-tune was made from decides between families of one config, unless it is a base model", () => {
  const coder = "Qwen/Qwen3-Coder-30B-A3B-Instruct";
  assert.deepEqual(titlesOf("acme/a", { config: laterQwen, baseModel: coder }), ["Qwen3-Coder"]);
  assert.deepEqual(titlesOf("acme/a", { config: { ...laterQwen, _name_or_path: `/work/${coder}/` } }), ["Qwen3-Coder"]);
  const tuned = { config: { ...llama, eos_token_id: 128_009 }, baseModel: "meta-llama/Llama-3.1-8B" };
  assert.deepEqual(titlesOf("acme/a", tuned), ["Llama 3.1 to 3.3"]);
});
