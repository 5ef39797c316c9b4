// vLLM's quantization methods. Sources, under vllm/model_executor/layers/quantization/ of 0.19.0 to 0.36.0: __init__.py,
// and each method's override_quantization_method, get_supported_act_dtypes and get_config_filenames.
import type { ModelConfig } from "../models/architectures.ts";
import type { Releases } from "./releases.ts";

export type Dtype = "bfloat16" | "float16" | "float32";

export interface QuantizationMethod extends Releases {
  /** The types of activations that it takes. Default: both of 16 bits. */
  dtypes?: readonly Dtype[];
  /** The methods whose checkpoints it loads, besides its own. */
  loads?: readonly string[];
  /** The name that it goes by from then on. */
  becomes?: string;
  /** What it makes of 16-bit weights while they load, as a `quantization_config`. */
  makes?: ModelConfig;
  /** From `vllmSince.overlaysCheckpoints`, vLLM lays it over a checkpoint's own method, and stops at a layer that has both. */
  overlays?: boolean;
  /** The file that it reads where config.json has no `quantization_config`, and what that file usually says. */
  sideFile?: { name: string; usual: ModelConfig };
  /** It reads no list of layers to leave in 16 bits. */
  sparesNothing?: boolean;
  /** Each card keeps all the scales of a matrix that is split along its input. */
  copiesScales?: boolean;
  /** It has scales for the KV cache, which rule out fp8_e5m2 (layers/attention/attention.py). */
  scalesCache?: boolean;
  /** It needs `--allow-deprecated-quantization`. */
  deprecated?: boolean;
  /** Only this plugin or fork has it. */
  from?: "vllm-gaudi" | "llm-scaler";
}

const bfloat16 = ["bfloat16"] as const;
const anyDtype = ["bfloat16", "float16", "float32"] as const;
const fp8 = { quant_method: "fp8" };
const expertsInt8 = { quant_method: "experts_int8" };
const awq = { loads: ["awq"], sideFile: { name: "quant_config.json", usual: { quant_method: "awq" } } };
const gptq = { loads: ["gptq"], sideFile: { name: "quantize_config.json", usual: { quant_method: "gptq" } } };
const modelopt = (quant_algo: string) => ({
  scalesCache: true,
  sideFile: { name: "hf_quant_config.json", usual: { quant_method: "modelopt", quant_algo } },
});

export const methods: Readonly<Record<string, QuantizationMethod>> = {
  fp8: { makes: fp8, scalesCache: true },
  awq,
  awq_marlin: { ...awq, becomes: "awq" },
  auto_awq: { ...awq, becomes: "awq", since: "0.24" },
  gptq,
  gptq_marlin: { ...gptq, becomes: "gptq" },
  auto_gptq: { ...gptq, becomes: "gptq", since: "0.21" },
  moe_wna16: { ...gptq, loads: ["awq", "gptq"] },
  "compressed-tensors": { dtypes: anyDtype },
  modelopt: modelopt("FP8"),
  modelopt_fp4: modelopt("NVFP4"),
  modelopt_mxfp8: { ...modelopt("MXFP8"), dtypes: bfloat16 },
  modelopt_mixed: modelopt("MIXED_PRECISION"),
  // On Gaudi this name stands for the Neural Compressor, which makes FP8. Elsewhere it loads AutoRound's checkpoints.
  inc: { makes: fp8 },
  mxfp4: { dtypes: bfloat16, makes: { quant_method: "mxfp4" } },
  // Before 0.20, mxfp4 itself loads these checkpoints.
  gpt_oss_mxfp4: { dtypes: bfloat16 },
  deepseek_v4_fp8: { since: "0.20" },
  mxfp8: { makes: { quant_method: "modelopt", quant_algo: "MXFP8" } },
  fp8_per_tensor: { makes: fp8, overlays: true, since: "0.20" },
  fp8_per_block: { makes: fp8, overlays: true, since: "0.20" },
  fp8_per_channel: { makes: fp8, overlays: true, since: "0.24" },
  int8_per_channel_weight_only: { makes: expertsInt8, since: "0.20" },
  experts_int8: { makes: expertsInt8 },
  bitsandbytes: { dtypes: anyDtype, makes: { quant_method: "bitsandbytes" }, until: "0.31" },
  quark: {},
  fbgemm_fp8: { deprecated: true },
  fp_quant: { dtypes: bfloat16, deprecated: true, until: "0.34" },
  // What these make is up to further flags or files.
  online: { makes: {}, since: "0.20" },
  nvfp4_per_token: { makes: {}, since: "0.25" },
  torchao: { dtypes: anyDtype, makes: {} },
  humming: { loads: ["awq", "gptq", "fp8", "compressed-tensors"], makes: {}, since: "0.20" },
  gguf: { dtypes: anyDtype, makes: {}, until: "0.24" },
  w4afp8: { since: "0.34" },
  lut_b_moe: { makes: {}, since: "0.34" },
  mxfp4_hadamard32: { makes: {}, since: "0.34" },
  modelopt_int8: { since: "0.35" },
  inkling2: { since: "0.35" },
  nvfp4_weight_only: { makes: {}, since: "0.35" },
  cpu_awq: { ...awq, until: "0.23" },
  petit_nvfp4: { ...modelopt("NVFP4"), until: "0.20" },
  // vllm_gaudi/ops/hpu_awq.py and hpu_gptq.py.
  awq_hpu: { ...awq, dtypes: bfloat16, from: "vllm-gaudi" },
  gptq_hpu: { ...gptq, sparesNothing: true, copiesScales: true, dtypes: bfloat16, from: "vllm-gaudi" },
  // intel/llm-scaler, its quantization/sym_int4.py: 4 bits, with a 16-bit scale for each 128 weights.
  sym_int4: { makes: { quant_method: "gptq", bits: 4, group_size: 128 }, from: "llm-scaler" },
};

/** ModelOpt's `quant_algo` decides the method, whatever `--quantization` says (modelopt.py). */
export const modeloptMethods: readonly [algorithm: RegExp, method: string][] = [
  [/MXFP8/, "modelopt_mxfp8"],
  [/FP4/, "modelopt_fp4"],
  [/^MIXED_PRECISION$/, "modelopt_mixed"],
];
