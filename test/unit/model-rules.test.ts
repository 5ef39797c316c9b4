import assert from "node:assert/strict";
import { test } from "node:test";
import { knownModels } from "../../catalog/models/known.ts";
import { loadFile } from "../../settings/load.ts";
import type { Tree } from "../../settings/merge.ts";
import { formats } from "../oracle/formats.ts";
import { check, dynamo, planOf, stored, xpu } from "../support/model-plans.ts";
import { writeFiles } from "../support/planned.ts";

const llama = knownModels["meta-llama/Llama-3.1-8B"] as Tree;
const moe = knownModels["Qwen/Qwen3-30B-A3B"] as Tree;
const hybrid = "Qwen/Qwen3.5-35B-A3B";

test("a method must exist, suit the cards and match the checkpoint", () => {
  const scaler = { image: "intel/llm-scaler-vllm:0.14.0-b8.3", quantization: "sym_int4" };
  const nvfp4 = stored(llama, "modelopt nvfp4");
  check("quantization", [
    [/^error .*modelopt_fp4, which vLLM 0.24.0 on Gaudi 3 does not support/, "gaudi3", {}, nvfp4],
    [/^error .*modelopt_fp4/, "gaudi3", {}, { ...nvfp4, model_type: "novel" }],
    [/^warning .*fork/, "gaudi3", { image: "example.com/mine:1" }, nvfp4],
    [/^error .*no kernel for the NVFP4/, "gaudi3", {}, stored(llama, "compressed nvfp4")],
    [/^error .*FP8 experts/, "gaudi3", {}, stored(moe, "modelopt fp8")],
    ["", "gaudi3", {}, stored(llama, "modelopt fp8")],
    [/^error .*INT4 experts/, "gaudi3", {}, stored(moe, "awq")],
    [/^error .*W8A8.*newer image/, "b70", xpu("0.27.1"), stored(llama, "compressed int8")],
    ["", "b70", xpu("0.31.0"), stored(llama, "compressed int8")],
    [/^error .*already quantized with awq/, "b70", { quantization: "fp8" }, stored(llama, "awq")],
    [/^error .*already quantized/, "b70", { args: ["--quantization=fp8"] }, stored(llama, "awq")],
    ["", "b70", { quantization: "awq_marlin" }, stored(llama, "awq")],
    [/^error .*Did you mean fp8\?/, "b70", { quantization: "fp9" }, llama],
    [/^error .*names no quantization/, "b70", { quantization: "awq" }, llama],
    [/^warning .*quant_config.json/, "b70", { quantization: "awq", model: "a/old-AWQ" }, llama],
    [/^error .*does not support bitsandbytes/, "gaudi3", { quantization: "bitsandbytes" }],
    [/^error .*llm-scaler/, "b70", { quantization: "sym_int4" }, llama],
    ["", "b70", scaler, llama],
    ["", "gaudi3", { model: "openai/gpt-oss-20b" }],
    [/^error .*asked for inc/, "gaudi3", { quantization: "fp8", calibrationFile: "/a" }, stored(llama, "fp8")],
    ["", "gaudi3", { quantization: "fp8", calibrationFile: "/a" }, llama],
    [/^error .*keeps some in 16 bits/, "gaudi3", {}, stored(llama, "gptq but for attention")],
    [/^error .*INT4 weights/, "gaudi3", {}, stored(llama, "auto-round")],
    ["", "b70", {}, stored(moe, "auto-round")],
    ["", "b70", { ...dynamo("1.1.0", "1A"), model: "openai/gpt-oss-20b" }],
    [/^error .*--linear-backend=xpu/, "b70", xpu("0.27.1"), stored(llama, "compressed block fp8")],
    ["", "b70", { ...xpu("0.27.1"), args: ["--linear-backend=xpu"] }, stored(llama, "compressed block fp8")],
  ]);
});

test("a type must suit the model and its method", () => {
  const gemma = { ...llama, model_type: "gemma2" };
  check("dtype", [
    [/^error .*gemma2/, "b60", { dtype: "float16" }, gemma],
    [/^error .*gemma2/, "gaudi3", { args: ["--dtype", "half"] }, gemma],
    [/^error .*gemma3/, "b60", { model: "google/gemma-3-4b-it", dtype: "float16" }],
    ["", "b60", {}, { ...gemma, torch_dtype: "float16" }],
    [/^error .*Set dtype: bfloat16/, "b60", { model: "openai/gpt-oss-20b", dtype: "float16" }],
    ["", "gaudi3", { model: "openai/gpt-oss-20b", dtype: "float16" }],
    [/^error .*float32/, "b70", { quantization: "fp8", dtype: "float32" }, llama],
    [/^error .*awq_hpu/, "gaudi3", { dtype: "float16" }, stored(llama, "awq")],
    ["", "b70", { dtype: "float16" }, stored(llama, "gptq")],
    [/^error .*Set kvCacheDtype: fp8/, "b70", { kvCacheDtype: "fp8_e5m2" }, stored(llama, "fp8")],
    ["", "b70", { kvCacheDtype: "fp8_e5m2" }, llama],
  ]);
});

test("AWQ and GPTQ get the names and the type that Gaudi wants, unless the stack gives them", () => {
  for (const method of ["awq", "gptq"]) {
    const config = { ...stored(llama, method), torch_dtype: "float16" };
    const revision = "a".repeat(40);
    const spelled = planOf("gaudi3", { revision, quantization: `${method}_hpu`, dtype: "bfloat16" }, config);
    assert.equal(spelled.said("gaudi-method"), "");
    for (const graph of [{ revision }, { revision, quantization: method }]) {
      const corrected = planOf("gaudi3", graph, config);
      assert.deepEqual([corrected.ok, corrected.argv], [true, spelled.argv]);
      assert.match(corrected.said("gaudi-method"), /^warning .*_hpu and dtype: bfloat16/);
    }
    const args = [`--quantization=${method}_hpu`, "--dtype=bfloat16"];
    const typed = planOf("gaudi3", { args }, config);
    assert.deepEqual([typed.ok, typed.flag("--quantization"), typed.flag("--dtype")], [true, undefined, undefined]);
    assert.equal(planOf("b70", {}, config).flag("--quantization"), undefined);
  }
});

test("each card must hold whole blocks and groups of a quantization", () => {
  const blocks = stored(moe, "block fp8");
  const wide = knownModels["Qwen/Qwen2.5-72B-Instruct"] as Tree;
  check("model-split", [
    [/^error .*96 columns.*\nSet expertParallel: true/, "b70", { ...xpu("0.27.1"), tensorParallel: 8 }, blocks],
    ["", "b70", { ...xpu("0.27.1"), tensorParallel: 8, expertParallel: true }, blocks],
    ["", "b70", { ...xpu("0.31.0"), tensorParallel: 8 }, blocks],
    [/^error .*1600 columns/, "b70", { model: "Qwen/Qwen3-32B-FP8", tensorParallel: 16 }],
    [/^error .*14784 columns/, "b70", { tensorParallel: 2 }, stored(wide, "awq")],
    ["", "b70", { tensorParallel: 2 }, stored(wide, "awq in groups of 32")],
    [/^error .*8 KV heads/, "b70", { model: "openai/gpt-oss-120b", tensorParallel: 16 }],
    [/^error 5 cards do not divide the 768 columns/, "b70", { dataParallel: 5 }, moe],
  ]);
});

test("a remedy is never a size that cuts through blocks", () => {
  const config = stored(knownModels[hybrid] as Tree, "block fp8");
  const said = planOf("b580", { tensorParallel: 2, maxModelLen: 131_072 }, config).said("model-fit");
  assert.match(said, /\nSet pipelineParallel: \d\.$/);
  const pipelineParallel = Number(said.at(-2));
  assert.ok(planOf("b580", { tensorParallel: 2, maxModelLen: 131_072, pipelineParallel }, config).ok);
});

test("weights are sized as they lie on the card", () => {
  const gib = (...stack: Parameters<typeof planOf>) => planOf(...stack).memory?.weightsGiB.toFixed(1);
  assert.equal(gib("gaudi3", {}, stored(llama, "compressed int8")), "15.0");
  assert.equal(gib("b70", {}, stored(llama, "compressed int8")), "8.5");
  assert.equal(gib("gaudi3", { dtype: "float32" }, llama), "15.0");
  assert.equal(gib("gaudi3", { quantization: "modelopt" }, llama), "8.5");
  assert.equal(gib("gaudi3", { quantization: "modelopt" }, llama, 9 * 2 ** 30), "9.0");
  assert.equal(gib("b70", { quantization: "sym_int4" }, llama), "5.4");
  assert.equal(gib("b70", {}, stored(llama, "gptq but for attention")), "7.2");
  const extra_config = { "model.layers.0.mlp.up_proj": { bits: 16 } };
  assert.equal(gib("b70", {}, { ...llama, quantization_config: { ...formats["auto-round"], extra_config } }), "5.6");
  assert.equal(gib("b70", { quantization: "torchao" }, llama), undefined);
  // A layer that guesses ahead explains at most 2.4 GiB of a pinned size.
  assert.equal(gib("b70", {}, { ...llama, num_nextn_predict_layers: 1 }, 20 * 2 ** 30), "17.6");
});

test("a pod's memory request follows the weights as they are loaded, offloaded ones included", () => {
  // Gaudi widens these to 15 GiB, and FP8 halves that but for the embeddings.
  assert.equal(planOf("gaudi3", {}, stored(llama, "compressed int8")).request, "19Gi");
  assert.equal(planOf("b70", { args: ["--quantization=fp8"] }, llama).request, "13Gi");
  assert.equal(planOf("b70", { args: ["--quantization=fp8", "--cpu-offload-gb=4"] }, llama).request, "13Gi");
});

test("flags that change the fit are counted, or named", () => {
  const fixed = (size: string) => ({
    model: "Qwen/Qwen3-8B",
    maxModelLen: 40_960,
    args: ["--kv-cache-memory-bytes", size],
  });
  check("model-fit", [
    [/^error .*at 4.0 GiB.*needs 5.6/, "b70", fixed("4G")],
    ["", "b70", fixed("6G")],
    [/^error .*at 20.0 GiB.*Lower it/, "b70", fixed("20G")],
    ["", "gaudi3", fixed("4G")],
    ["", "b60", { maxModelLen: null, args: ["--max-model-len=8k"] }, llama],
    ["", "b60", { maxModelLen: null, args: ["--max-model-len=auto"] }, llama],
    [/^error .*own length/, "b60", { maxModelLen: null }, llama],
  ]);
  check("fit-args", [
    [/^warning --speculative-config/, "b70", { args: ['--speculative-config={"method":"mtp"}'] }, llama],
    ["", "b70", { args: ["--speculative-config", '{"method":"ngram"}'] }, llama],
    [/^warning Gaudi/, "gaudi3", fixed("4G")],
  ]);
  const tokens = (args: string[]) => planOf("b70", { args }, llama).memory?.kvTokens ?? NaN;
  assert.ok(tokens(["--max-num-batched-tokens=32768"]) < 0.8 * tokens([]));
});

test("an architecture must be one that this vLLM builds on these cards", () => {
  const dropped = { ...llama, architectures: ["BambaForCausalLM"] };
  const ownCode = { ...llama, model_type: "internlm2" };
  const ungated = { ...moe, model_type: "nemotron_h", hybrid_override_pattern: "*E" };
  check("model-architecture", [
    [/^warning .*after 0.23/, "gaudi3", {}, dropped],
    ["", "b70", dynamo("1.3.1", "1A"), dropped],
    [/^warning .*--trust-remote-code/, "b70", {}, ownCode],
    ["", "b70", { args: ["--trust-remote-code"] }, ownCode],
    [/^error .*no gate/, "gaudi3", {}, ungated],
    ["", "b70", {}, ungated],
    [/^error .*size 512/, "gaudi3", {}, { ...llama, head_dim: 512 }],
    ["", "gaudi3", dynamo("1.4.2", "1A"), { ...llama, head_dim: 512 }],
  ]);
  const staged = { model: "Qwen/Qwen3-VL-32B-Instruct", pipelineParallel: 4 };
  check("pipeline-parallel", [
    [/^error .*in stages/, "b70", { ...staged, ...xpu("0.27.1") }],
    ["", "b70", { ...staged, ...xpu("0.31.0") }],
  ]);
});

test("Gaudi starts sparse attention only from 0.26 on, and then as dense attention", () => {
  const sparse = { ...llama, index_topk: 2048 };
  check("sparse-attention", [
    [/^error .*0.26 or later/, "gaudi3", {}, sparse],
    [/^warning .*2,048 tokens/, "gaudi3", dynamo("1.4.2", "1A"), sparse],
    ["", "b70", {}, sparse],
  ]);
});

test("a recurrent state moves only in one layout, and only with a vLLM that keeps its cache manager", () => {
  const layout = (graph: Tree, config?: Tree) => planOf("b70", graph, config).env.VLLM_SSM_CONV_STATE_LAYOUT;
  const split = { model: hybrid, ...dynamo("1.4.2") };
  assert.equal(layout(split), "DS");
  assert.equal(layout({ ...split, model: "Qwen/Qwen3-Next-80B-A3B-Instruct" }), "DS");
  assert.equal(layout(split, { model_type: "jamba", mamba_d_state: 16 }), "DS");
  assert.equal(layout({ ...split, topology: "1A" }), undefined);
  assert.equal(layout(split, llama), undefined);
  const confirmed = { ...split, env: { VLLM_SSM_CONV_STATE_LAYOUT: "DS" } };
  assert.equal(planOf("b70", confirmed).generation, planOf("b70", split).generation);
  const old = { ...split, ...dynamo("1.2.1") };
  check("hybrid-transfer", [
    [/^warning .*Tandem sets it/, "b70", split],
    ["", "b70", confirmed],
    [/^error .*0.20.1 turns off/, "b70", old],
    [/^error .*remove kvOffloadGiB/, "b70", { ...old, topology: "1A", kvOffloadGiB: 8 }],
    [/^warning /, "b70", { ...old, args: ["--no-disable-hybrid-kv-cache-manager"] }],
    ["", "b70", { ...old, topology: "1A" }],
  ]);
});

test("the defragmenter is turned off only where it would run beside a connector", () => {
  const planned = (graph: Tree, env: Tree) => planOf("gaudi3", { ...graph, env }, llama);
  for (const env of [{ VLLM_CONTIGUOUS_PA: "true" }, { VLLM_PREFIX_CACHING: "0" }]) {
    assert.equal(planned(dynamo("1.4.2"), env).env.VLLM_DEFRAG, "false");
    assert.match(planned({ kvOffloadGiB: 8 }, env).said("gaudi-defragmenter"), /^warning .*Tandem sets/);
    assert.equal(planned({}, env).env.VLLM_DEFRAG, undefined);
    assert.equal(planned(dynamo("1.4.2"), { ...env, VLLM_DEFRAG: "0" }).said("gaudi-defragmenter"), "");
  }
  assert.equal(planned({ ...dynamo("1.4.2"), prefixCaching: false }, {}).env.VLLM_DEFRAG, undefined);
  assert.equal(planned(dynamo("1.4.2"), { VLLM_DEFRAG: "true" }).ok, false);
});

test("the encode role takes a model by its name, or a folder by its architecture", () => {
  const encodes = (model: string) => ({ ...dynamo("1.4.2", "1E1A"), model });
  const llava = { architectures: ["LlavaForConditionalGeneration"] };
  check("encoder-model", [
    [/^error /, "b70", encodes("google/gemma-3-4b-it")],
    [/^error .*from a folder/, "b70", encodes("llava-hf/llava-1.5-13b-hf"), llava],
    ["", "b70", encodes("/models/mine"), llava],
    [/^warning /, "b70", encodes("/models/mine")],
    ["", "b70", encodes("Qwen/Qwen2.5-VL-7B-Instruct")],
  ]);
});

test("a config of several MiB is read, and one past 32 MiB is refused", () => {
  const messages = (mebibytes: number) => {
    const config = JSON.stringify({ ...llama, note: "x".repeat(mebibytes * 2 ** 20) });
    const stack = "graphs: { chat: { engine: mocker, model: a/b, modelConfig: config.json } }";
    return loadFile(writeFiles({ "stack.yaml": stack, "config.json": config })).findings.map(({ message }) => message);
  };
  assert.deepEqual(messages(3), []);
  assert.match(messages(32).join(), /larger than 32 MiB/);
});
