// Values that vLLM's parser takes, and a platform does not.
import type { Releases } from "./releases.ts";

const unquantized = ["auto", "bfloat16", "float16"];

/** Gaudi's runner has a table of the types that it keeps (`HPU_TORCH_DTYPE_TO_STR_DTYPE` in hpu_model_runner.py). */
export const gaudiCacheTypes = [...unquantized, "fp8_inc"];

/** Each platform's name for an FP8 cache with four bits of exponent, and the names that mean the same. */
export const fp8CacheNames = {
  gaudi: { own: "fp8_inc", others: ["fp8", "fp8_e4m3"] },
  xpu: { own: "fp8", others: ["fp8_inc"] },
};

/** An FP8 cache corrupts batched decoding on Gaudi 2 in these releases of vllm-gaudi (its pull 1931). */
export const corruptsFp8CacheOnGaudi2: Releases = { until: "0.33" };

/** The attention backends that XPU chooses among (platforms/xpu.py), with the cache types that each declares. */
export const xpuCacheTypes = {
  FLASH_ATTN: [...unquantized, "fp8", "fp8_e4m3"],
  TRITON_MLA: [...unquantized, "fp8", "fp8_e4m3"],
  TRITON_ATTN: [
    ...[...unquantized, "fp8", "fp8_e4m3", "fp8_e5m2"],
    ...["int4_per_token_head", "int8_per_token_head", "fp8_per_token_head"],
  ],
};

/** Before these releases, XPU's flash attention takes fp8_e5m2 too (v1/attention/backends/fa_utils.py). */
export const flashRefusesE5m2: Releases = { since: "0.27" };

/** What XPU takes for `--attention-backend`, unless the model or the cache's type decides. */
export const xpuAttentionBackends = ["FLASH_ATTN", "TRITON_ATTN"];

/** In these releases, XPU gives Triton's attention to a model that looks both ways within a picture. */
export const tritonForPictures: Releases = { since: "0.25" };

/** What each platform takes for `--mm-encoder-attn-backend` (`get_supported_vit_attn_backends`). */
export const encoderBackends = { gaudi: ["TORCH_SDPA"], xpu: ["FLASH_ATTN", "TRITON_ATTN", "TORCH_SDPA"] };

/** Values of `--moe-backend` whose kernels are for NVIDIA's or AMD's cards (layers/fused_moe/oracle/). */
export const foreignExpertKernels = /cutlass|flashinfer|deep_gemm|marlin|aiter|b12x|flydsl|hpc|rdna3|triton_unfused/;

/** Methods whose experts Triton cannot run on XPU: it lacks MXFP4 there, and the bias that GPTQ and AWQ may have. */
export const methodsWithoutTritonExperts = ["gpt_oss_mxfp4", "mxfp4", "gptq", "awq"];

/** Values of `--all2all-backend` that need those makers' libraries. Overlapping batches works with no other. */
export const foreignExchanges = /^(deepep|flashinfer|mori|moonep|nixl_ep)/;

/** The methods of speculation that Gaudi's runner has a proposer for (`HPUModelRunner.__init__`). */
export const gaudiSpeculation = /^(ngram|eagle3?|dflash|dspark|(\w+_)?mtp)$/;

/** Common model types for which vLLM has no layers that guess ahead (`hf_config_override` in config/speculative.py). */
export const neverGuessAhead =
  /^(llama4?|mistral3?|mixtral|qwen[23](_5_vl|_vl)?(_moe)?|gemma[23]?|gpt_oss|phi3|granite)$/;
