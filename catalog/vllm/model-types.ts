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

/** Those types by their makers' names, for a graph that has no config. */
export const typesByName: readonly [name: RegExp, type: string][] = [
  [/^google\/gemma-2-/i, "gemma2"],
  [/^google\/gemma-3-/i, "gemma3"],
];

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

/** Types that stop vLLM when it builds them in stages: they give it a language model of no architecture. */
export const lacksPipeline: Readonly<Record<string, Releases>> = {
  qwen3_vl: { since: "0.26", until: "0.28" },
  qwen3_vl_moe: { since: "0.26", until: "0.28" },
};

/** Types whose class builds the embeddings in every stage of a pipeline (vllm/model_executor/models/). */
export const embedsInEveryStage =
  /^(qwen[23]_moe|qwen3_(next|5|vl_moe)|mixtral|gpt(_oss|2|_neox)|gemma|nemotron_h|granitemoe|olmoe|phi(moe)?$|cohere|internlm2|stablelm|minicpm|chatglm|opt)/;
/** Of those, the ones that build the output head in the last stage alone. The others build it in every one. */
export const headsInLastStage = /^qwen3_5/;

/** Models with an encoder and a decoder, which vLLM leaves to a plugin or never had (model_executor/models/registry.py). */
export const unservedArchitectures = /^(M?Bart|Florence2|M?T5|Marian|M2M100)(ForConditionalGeneration|Model|MTModel)$/;

/** Models that only transcribe, by their makers' names, for a graph that has no config. */
export const transcribersByName = /^(openai\/whisper-|distil-whisper\/)/i;

/** Types whose models bring their own config class, for a config that was cut down and lost its `auto_map`. */
export const bringsOwnCode = ["baichuan", "deepseek", "exaone", "internlm2", "internlm3", "mimo", "minicpm"];

/** Types whose class hands the quantization method to its encoder too (model_executor/models/qwen*_vl.py). */
export const quantizesEncoder = /^qwen/;
