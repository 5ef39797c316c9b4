// Where a build on the meta device is not what happens on a card, so that the plan is right to differ; and
// what the plan is known to miss.
import { atLeast } from "../../plan/versions.ts";
import type { Outcome, Planned } from "./compare.ts";

export interface Exception {
  what: string;
  /** Under vllm/model_executor/, or in vllm-gaudi. */
  source: string;
  kind: Outcome["kind"];
  holds: (point: Planned, outcome: Outcome) => boolean;
}

export const exceptions: Exception[] = [
  {
    what: "Gaudi builds stages, and passes nothing between them",
    source: "docs/features/supported_features.md and vllm_gaudi/v1/worker/hpu_model_runner.py",
    kind: "only the plan refuses",
    holds: (point) => point.judge.family === "gaudi" && point.errors.some(({ rule }) => rule === "pipeline-parallel"),
  },
  {
    what: "Experts are built in 16 bits, which a 4-bit checkpoint cannot fill",
    source: "vllm_gaudi/ops/hpu_awq.py and hpu_gptq.py; layers/quantization/inc/schemes/inc_wna16_scheme.py",
    kind: "only the plan refuses",
    holds: ({ errors }) => errors.some(({ message }) => /no kernel for the INT\d experts of/.test(message)),
  },
  {
    what: "XPU builds AWQ's experts, and drops their zero points once they have loaded",
    source: "layers/fused_moe/oracle/int_wna16.py, convert_to_wna16_moe_kernel_format",
    kind: "only the plan refuses",
    holds: ({ errors }) => errors.some(({ message }) => /experts with zero points .* \(awq\)/.test(message)),
  },
  {
    what: "The runner checks a video against the batch, and the sequences against the blocks as it captures graphs",
    source: "vllm/v1/core/encoder_cache_manager.py and vllm/config/compilation.py",
    kind: "only the plan refuses",
    holds: ({ errors }) => errors.every(({ message }) => /reads a video in one batch|capture its graphs/.test(message)),
  },
  {
    what: "XPU does not hold a cache's type to the list that its backend declares",
    source: "vllm/platforms/xpu.py, and supported_kv_cache_dtypes in vllm/v1/attention/backends/",
    kind: "only the plan refuses",
    holds: ({ errors }) => errors.every(({ message }) => /no KV cache of type \w+ with TRITON_MLA/.test(message)),
  },
  {
    what: "Before 0.30, a window's pages start at 16 tokens, and the plan counts them at the block's size",
    source: "layers/attention/attention.py, get_kv_cache_spec",
    kind: "KV tokens differ",
    holds: ({ judge, config }, { error = 1 }) =>
      !atLeast(judge.vllm, "0.30") && config.model_type === "gemma4" && error < 0.05,
  },
  {
    what: "For the same reason those releases cannot turn the hybrid cache manager off, which the plan does not say",
    source: "vllm/v1/core/kv_cache_utils.py, unify_hybrid_kv_cache_specs",
    kind: "only vLLM refuses",
    holds: ({ judge }, { detail }) => !atLeast(judge.vllm, "0.30") && detail.includes("manager is disabled but failed"),
  },
  {
    what: "A card's part of a group is rounded down to no scale, so that the scales no longer match the weights",
    source:
      "create_weights in layers/quantization/auto_gptq.py, auto_awq.py, inc/schemes/ and vllm_gaudi/ops/hpu_compressed_tensors.py",
    kind: "only the plan refuses",
    holds: ({ errors, format = "" }) =>
      /awq|gptq|auto-round|compressed int4/.test(format) &&
      errors.every(({ message }) => message.includes("needs multiples of")),
  },
  {
    what: "Gaudi builds in 4 bits the layers that a GPTQ checkpoint keeps in 16",
    source: "vllm_gaudi/ops/hpu_gptq.py, get_quant_method",
    kind: "only the plan refuses",
    holds: ({ errors }) => errors.some(({ message }) => message.includes("keeps some in 16 bits")),
  },
  {
    what: "Weights are quantized as they load",
    source: "layers/quantization/online/",
    kind: "weights differ",
    holds: ({ config, settings }) =>
      settings.quantization !== undefined && !JSON.stringify(config).includes("quantization_config"),
  },
  {
    what: "Gaudi widens INT8 weights after they load",
    source: "vllm_gaudi/ops/hpu_compressed_tensors.py, HPUCompressedTensorsW8A8Int8_BF16Fallback",
    kind: "weights differ",
    holds: ({ judge, format }) => judge.family === "gaudi" && format === "compressed int8",
  },
  {
    what: "AutoRound quantizes the routers that its config does not spare, and the plan counts them in 16 bits",
    source: "layers/quantization/inc/inc.py, get_quant_method",
    kind: "weights differ",
    holds: ({ format, settings }, { error = 1 }) =>
      format === "auto-round" && !!settings.expertParallel && error < 0.03,
  },
  {
    what: "A config that names no method is built in 16 bits, of which the plan warns",
    source: "vllm/config/model.py, _verify_quantization",
    kind: "weights differ",
    holds: ({ warnings }) => warnings.some(({ message }) => message.includes("has no quant_method")),
  },
];

export const exceptionFor = (point: Planned, outcome: Outcome): Exception | undefined =>
  exceptions.find(({ kind, holds }) => kind === outcome.kind && holds(point, outcome));
