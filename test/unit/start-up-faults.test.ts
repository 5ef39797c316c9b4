// Kinds of configuration on which vLLM stops at start, and their neighbours that work. test/oracle/ holds the same rules
// to vLLM's own code; the token counts here are what its engine gave for these configs.
import assert from "node:assert/strict";
import { test } from "node:test";
import { knownModels } from "../../catalog/models/known.ts";
import type { Tree } from "../../settings/merge.ts";
import { check, dynamo, planOf, stored, xpu } from "../support/model-plans.ts";

const llama = knownModels["meta-llama/Llama-3.1-8B"] as Tree;
const moe = knownModels["Qwen/Qwen3-30B-A3B"] as Tree;
const deltaNet = knownModels["Qwen/Qwen3.5-35B-A3B"] as Tree;
const latent = { ...llama, model_type: "deepseek_v2", kv_lora_rank: 512, qk_rope_head_dim: 64, qk_nope_head_dim: 128 };
const gemma4 = {
  model_type: "gemma4",
  text_config: {
    ...llama,
    ...{ model_type: "gemma4_text", num_hidden_layers: 12, sliding_window: 512, sliding_window_pattern: 6 },
    ...{ global_head_dim: 512, num_global_key_value_heads: 2, head_dim: 256, use_bidirectional_attention: "vision" },
  },
};
const gaudi = (version: string) => ({ image: `vault.habana.ai/gaudi-docker/1.24.1/a/vllm-${version}-b:latest` });
const withArgs = (...args: string[]) => ({ args });

test("KV tokens are the concurrency at full length times that length, as vLLM logs them", () => {
  const oss = { model: "openai/gpt-oss-20b", maxModelLen: 131_072, args: ["--kv-cache-memory-bytes=8603448832"] };
  // A public log of a B60 has this figure too.
  assert.equal(planOf("b60", { ...oss, ...xpu("0.31.0") }).memory?.kvTokens, 338_928);
  const recurrent = { maxModelLen: 8192, args: [...oss.args, "--cpu-offload-gb=60"], ...xpu("0.31.0") };
  assert.equal(planOf("b70", recurrent, deltaNet).memory?.kvTokens, 225_865);
});

test("a window needs room for two batches, and the length that is offered fits", () => {
  const graph = (maxModelLen: number, ...args: string[]) => ({
    ...{ maxModelLen, ...xpu("0.31.0") },
    args: ["--kv-cache-memory-bytes=1G", ...args],
  });
  const [, offered] = /maxModelLen: (\d+)/.exec(planOf("b70", graph(90_000), gemma4).said("model-fit")) ?? [];
  check("model-fit", [
    ["", "b70", graph(Number(offered)), gemma4],
    [/^error/, "b70", graph(Number(offered) + 1), gemma4],
    ["", "b70", graph(90_000, "--no-async-scheduling"), gemma4],
  ]);
});

test("the share of a card is the engine's own, and a larger one is offered where it is enough", () => {
  const graph = { model: "Qwen/Qwen3-8B", maxModelLen: 33_000 };
  check("model-fit", [
    ["", "b60", graph],
    [/^error [^]*memoryUtilization: 0.92/, "b60", { ...graph, memoryUtilization: 0.85 }],
    [/^error [^]*memoryUtilization: 0.95/, "b60", { ...graph, maxModelLen: 37_000 }],
    [/^error/, "b60", { ...graph, ...xpu("0.19.0") }],
  ]);
});

test("a batch must hold a whole prompt without chunks, a token of each sequence, and a video", () => {
  const unchunked = (tokens: string) => withArgs("--no-enable-chunked-prefill", "--max_num_batched_tokens", tokens);
  const small = "--max-num-batched-tokens=2048";
  check("batch-size", [
    [/^error .*--max-num-batched-tokens 4000.*raise it to 4096/, "gaudi3", unchunked("4k"), llama],
    [/^error .*raise it to 4096/, "cpu", unchunked("512")],
    [/^error .*raise it to 4096/, "gaudi3", { ...unchunked("4k"), ...gaudi("0.30.0") }, llama],
    ["", "gaudi3", unchunked("4K"), llama],
    ["", "b70", withArgs("--no-enable-chunked-prefill"), llama],
    [/^error .*each sequence/, "b70", { maxNumSeqs: 3000, args: [small] }, llama],
    [/^error .*raise it to 2496/, "b70", withArgs(small), gemma4],
    ["", "b70", withArgs(small, '--limit-mm-per-prompt={"video":0}'), gemma4],
    [/^error .*Lower it to 4096/, "b70", withArgs("--long-prefill-token-threshold=8192"), llama],
  ]);
  assert.equal(planOf("b70", { maxNumSeqs: 3000 }, llama).flag("--max-num-batched-tokens"), "3000");
  assert.equal(planOf("b70", {}, llama).flag("--max-num-batched-tokens"), undefined);
});

test("before vLLM 0.27, the batch of a model with recurrent layers holds a block", () => {
  const graph = { ...xpu("0.26.0"), tensorParallel: 4, kvCacheDtype: "fp8", prefixCaching: true };
  const batchOf = (changes: Tree) => planOf("b70", { ...graph, ...changes }, deltaNet).flag("--max-num-batched-tokens");
  assert.equal(batchOf({ tensorParallel: 2, args: ["--cpu-offload-gb=20"] }), "2112");
  assert.equal(batchOf({ tensorParallel: 2, prefixCaching: false }), undefined);
  assert.equal(batchOf({ tensorParallel: 2, ...xpu("0.27.1") }), undefined);
  check("batch-size", [
    [/^error .*blocks of 1,088 tokens/, "b70", { ...graph, args: ["--max-num-batched-tokens=1024"] }, deltaNet],
    ["", "b70", { ...graph, ...xpu("0.27.1"), args: ["--max-num-batched-tokens=1024"] }, deltaNet],
    [/^error .*read in chunks/, "b70", { ...graph, args: ["--no-enable-chunked-prefill"] }, deltaNet],
    ["", "b70", { ...graph, prefixCaching: false, args: ["--no-enable-chunked-prefill"] }, deltaNet],
  ]);
});

test("on Gaudi, the batch of a model with recurrent layers holds whole chunks", () => {
  assert.equal(
    planOf("gaudi3", { maxNumSeqs: 1, maxModelLen: 1000 }, deltaNet).flag("--max-num-batched-tokens"),
    "1024",
  );
  check("batch-size", [
    [/^error .*to 8064/, "gaudi3", withArgs("--max-num-batched-tokens=8k"), deltaNet],
    ["", "gaudi3", withArgs("--max-num-batched-tokens=8K"), deltaNet],
    ["", "gaudi3", withArgs("--max-num-batched-tokens=8k"), llama],
  ]);
});

test("with graphs, a model with recurrent layers takes no more sequences than its cache has blocks", () => {
  const graph = (...args: string[]) => ({
    ...{ ...xpu("0.31.0"), tensorParallel: 4 },
    args: ["--kv-cache-memory-bytes=600M", ...args],
  });
  // A block holds 576 tokens of 1 KiB in each of 10 layers, so there are 106.
  assert.equal(planOf("b70", graph(), deltaNet).flag("--max-num-seqs"), "64");
  assert.equal(planOf("b70", graph("--enforce-eager"), deltaNet).flag("--max-num-seqs"), undefined);
  check("batch-size", [
    ["", "b70", graph(), deltaNet],
    [/^error .*about 106/, "b70", { ...graph(), maxNumSeqs: 200 }, deltaNet],
    ["", "b70", { ...graph("-cc.cudagraph_mode=PIECEWISE"), maxNumSeqs: 200 }, deltaNet],
    ["", "b70", { ...graph(), ...xpu("0.30.0"), maxNumSeqs: 200 }, deltaNet],
  ]);
});

test("an FP8 cache gets its platform's name, and a type that the platform lacks is refused", () => {
  const typeOn = (card: string, kvCacheDtype?: string, config = llama) =>
    planOf(card, { kvCacheDtype }, config).flag("--kv-cache-dtype");
  assert.deepEqual(
    [typeOn("gaudi3", "fp8_e4m3"), typeOn("gaudi3", "fp8"), typeOn("b70", "fp8_inc"), typeOn("b70", "fp8_e4m3")],
    ["fp8_inc", "fp8_inc", "fp8", "fp8_e4m3"],
  );
  assert.equal(typeOn("gaudi3", undefined, stored(llama, "modelopt fp8 with its cache")), "fp8_inc");
  const triton = withArgs("--attention-backend=TRITON_ATTN");
  check("kv-cache-type", [
    [/^error .*fp8_e5m2/, "gaudi3", { kvCacheDtype: "fp8_e5m2" }],
    [/^error .*setting kvCacheDtype: fp8/, "gaudi2", withArgs("--kv-cache-dtype", "fp8"), llama],
    ["", "gaudi3", { kvCacheDtype: "fp8_e4m3" }, llama],
    [/^error .*TRITON_ATTN to args/, "b70", { kvCacheDtype: "fp8_e5m2" }, llama],
    [/^error .*TRITON_ATTN to args/, "b70", { kvCacheDtype: "int8_per_token_head" }, llama],
    ["", "b70", { kvCacheDtype: "int8_per_token_head", ...triton }, llama],
    [/^error .*nvfp4/, "b70", { kvCacheDtype: "nvfp4", ...triton }, llama],
    ["", "b70", { kvCacheDtype: "turboquant_4bit_nc" }, llama],
  ]);
  check("gaudi2-fp8-cache", [
    [/^warning .*0\.33/, "gaudi2", { kvCacheDtype: "fp8" }, llama],
    [/^warning /, "gaudi2", {}, stored(llama, "modelopt fp8 with its cache")],
    ["", "gaudi2", { kvCacheDtype: "fp8", ...gaudi("0.33.0") }, llama],
    ["", "gaudi3", { kvCacheDtype: "fp8" }, llama],
  ]);
});

test("backends and methods of speculation are held to the platform", () => {
  check("kernel-backend", [
    [/^error .*--attention-backend FLASHINFER/, "b60", withArgs("--attention-backend", "FLASHINFER"), llama],
    [/^error .*TORCH_SDPA/, "b60", withArgs("-ac", '{"backend":"TORCH_SDPA"}'), llama],
    ["", "b60", withArgs("--attention-backend=triton_attn"), llama],
    ["", "b60", withArgs("--attention-backend=FLASHMLA"), latent],
    ["", "gaudi3", withArgs("--attention-backend=FLASH_ATTN"), llama],
    [/^error .*no attention backend HPU_ATTN/, "gaudi3", withArgs("--attention-backend=HPU_ATTN"), llama],
    [/^error .*--moe-backend deep_gemm/, "b70", withArgs("--moe-backend=deep_gemm"), moe],
    ["", "b70", withArgs("--moe-backend=triton"), moe],
    ["", "b70", withArgs("--moe-backend=deep_gemm"), llama],
    [/^error .*deepep/, "b70", { dataParallel: 2, args: ["-ep", "--all2all-backend=deepep_low_latency"] }, moe],
  ]);
  const by = (method: string) => withArgs("-sc", JSON.stringify({ method, num_speculative_tokens: 2 }));
  check("speculation", [
    [/^error .*by draft_model/, "gaudi3", by("draft_model"), llama],
    [/^error .*by medusa/, "gaudi3", withArgs("--speculative-config.method=medusa"), llama],
    ["", "gaudi3", by("eagle3"), llama],
    ["", "gaudi3", { ngramSpeculation: { tokens: 3 } }, llama],
    ["", "b70", by("ngram_gpu"), llama],
    [/^error .*no layers that guess ahead/, "b70", by("mtp"), moe],
    ["", "b70", by("mtp"), deltaNet],
  ]);
});

test("a card without kernels is refused, and the newer Arc cards are known", () => {
  check("xpu-kernels", [
    [/^error .*Flex 170/, "flex170", {}],
    [/^warning .*fork/, "flex170", { image: "example.com/built-for-flex:1" }],
    ...["max1100", "b65", "b570"].map((card): ["", string, Tree] => ["", card, {}]),
  ]);
});

test("integers with zero points, or in the order of activations, need a kernel", () => {
  const asymmetric = "compressed int4 with zero points";
  check("quantization", [
    [/^error .*experts with zero points.*--moe-backend=triton/, "b70", {}, stored(moe, asymmetric)],
    ["", "b70", withArgs("--moe-backend=triton"), stored(moe, asymmetric)],
    [/^error .*experts with zero points/, "gaudi3", {}, stored(moe, asymmetric)],
    [/^error .*experts with zero points/, "b70", {}, stored(moe, "awq")],
    [/^error .*weights with zero points/, "b70", {}, stored(llama, "gptq with zero points")],
    [/^error .*order of activations/, "b70", xpu("0.31.0"), stored(llama, "gptq, reordered")],
    ["", "b70", xpu("0.27.1"), stored(llama, "gptq, reordered")],
    ["", "b70", {}, stored(llama, asymmetric)],
    ["", "b70", {}, stored(moe, "compressed int4")],
    [/^error .*already quantized/, "b70", { quantization: "fp8_per_block" }, stored(llama, "auto-round")],
  ]);
});

test("the image must have the model's architecture, or be allowed to run the model's code", () => {
  const newer = { architectures: ["Qwen4ExpForCausalLM"], model_type: "qwen4_exp" };
  const own = { architectures: ["DeciLMForCausalLM"], model_type: "nemotron-nas", auto_map: { AutoConfig: "a.B" } };
  check("model-architecture", [
    [/^error .*from 0\.29 on/, "b70", xpu("0.27.1"), newer],
    [/^error .*from 0\.29 on/, "gaudi3", gaudi("0.26.0"), newer],
    [/^error .*from 0\.29 on/, "cpu", { image: "vllm/vllm-openai-cpu:v0.26.0" }, newer],
    ["", "b70", xpu("0.29.0"), newer],
    [
      /^warning .*Transformers backend/,
      "b70",
      xpu("0.26.0"),
      { architectures: ["VaultGemmaForCausalLM"], model_type: "vaultgemma" },
    ],
    [/^error .*--trust-remote-code/, "gaudi3", {}, own],
    ["", "gaudi3", withArgs("--trust-remote-code"), own],
    ["", "gaudi3", {}, { ...llama, model_type: "phi3", auto_map: own.auto_map }],
    [/^error .*encoder and a decoder/, "b70", {}, { architectures: ["T5ForConditionalGeneration"], model_type: "t5" }],
  ]);
});

test("a model that only transcribes is refused, and one that also chats is not", () => {
  check("speech-model", [
    [/^error .*only transcribes/, "b60", {}, { architectures: ["CohereAsrForConditionalGeneration"] }],
    [/^error .*only transcribes/, "cpu", { model: "openai/whisper-large-v3" }],
    ["", "b60", {}, { architectures: ["VoxtralForConditionalGeneration"] }],
  ]);
});

test("on Gaudi, recurrent layers cannot go with a KV connector", () => {
  check("hybrid-transfer", [
    [/^error .*Set topology: 1A/, "gaudi3", dynamo("1.4.2"), deltaNet],
    [/^error .*Remove kvOffloadGiB/, "gaudi3", { kvOffloadGiB: 8, ...gaudi("0.24.0") }, deltaNet],
    ["", "gaudi3", dynamo("1.4.2", "1A"), deltaNet],
    ["", "b70", { kvOffloadGiB: 8 }, deltaNet],
    [/^error .*Remove --disable-hybrid/, "b70", withArgs("--disable-hybrid-kv-cache-manager"), deltaNet],
  ]);
});
