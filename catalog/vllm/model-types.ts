// What vLLM and Dynamo allow of a model's type or name.
import type { Releases } from "./releases.ts";

/** Types that stop vLLM in float16 (vllm/config/model.py, `_FLOAT16_NOT_SUPPORTED_MODELS`). */
export const refusesFloat16: Readonly<Record<string, Releases>> = {
  gemma2: {},
  gemma3: {},
  gemma3_text: {},
  glm4: {},
  plamo2: { until: "0.27" },
};

/** Keys that only the config of a model with recurrent layers has. */
export const recurrentKeys = /^(mamba_|ssm_|linear_attn_config$|linear_num_value_heads$|conv_L_cache$)/;

/** Such models by their makers' names, for a graph that has no config. */
export const recurrentNames =
  /^(Qwen\/Qwen3(\.[56]|(-Coder)?-Next)|nvidia\/(NVIDIA-)?Nemotron-(H|3)-|ibm-granite\/granite-4\.0-h-|tiiuae\/Falcon-H1)/i;

/** What Dynamo's encode worker takes (dynamo/vllm/multimodal_utils/model.py, the same from 1.4.2 to 1.6.1). */
export const encoderModels = {
  readUntil: "1.7",
  /** Parts of an id or a path, in lower case. */
  names: ["qwen2-vl", "qwen2.5-vl", "qwen3-vl", "qwen3.5", "llava-1.5-7b-hf"],
  /** Only a local folder passes by these. */
  architectures: [
    ...["Qwen2VLForConditionalGeneration", "Qwen2_5_VLForConditionalGeneration", "Qwen3VLForConditionalGeneration"],
    ...["Qwen3VLMoeForConditionalGeneration", "Qwen3_5ForConditionalGeneration", "LlavaForConditionalGeneration"],
  ],
};

/** vllm-gaudi wants these for gated delta nets, to compile them faster (docs/configuration/env_variables.md). */
export const deltaNetVariables = ["ENABLE_EXPERIMENTAL_FLAGS", "ENABLE_SKIP_REMOVAL_OF_GRAPH_INPUT_IDENTITY_NODES"];
