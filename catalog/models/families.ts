// Which markup each family of models writes. markup.ts has the sources. The marks by which a config is known are from
// the copies of config.json in ai-dynamo/aiconfigurator (095f58a) and sgl-project/ome (17b77ed).
import type { ModelConfig } from "./architectures.ts";
import { type Markup, reasoningMarkup as thinks, toolMarkup as calls } from "./markup.ts";

export interface ModelFamily {
  title: string;
  /** Matches one part of a model's id or path, in lower case and with hyphens for underscores. */
  name: RegExp;
  /** Whose repositories on the Hub alone count. */
  owner?: string;
  /** Matches the `model_type` of the language model. A config of another type rules the family out. */
  type: RegExp;
  /** What else every config of the family has. */
  requires?(config: ModelConfig): boolean;
  /** Whether a config of that type may be of this family, where no name tells. Default: it may. */
  byConfig?(config: ModelConfig): boolean;
  tools?: Markup;
  reasoning?: Markup;
  /** The file in vLLM's examples/ that shows the model its tools, where the model's own chat template does not. */
  toolTemplate?: string;
}

// A config that leaves a key out passes each test of that key.
const isOneOf = (value: unknown, ...wanted: number[]) =>
  value === undefined || value === null || [value].flat().some((each) => wanted.includes(each as number));
const vocabulary =
  (...sizes: number[]) =>
  ({ vocab_size }: ModelConfig) =>
    isOneOf(vocab_size, ...sizes);
/** A chat model ends a turn with a token that its base model does not stop at. */
const stopsAt =
  (...tokens: number[]) =>
  ({ eos_token_id }: ModelConfig) =>
    isOneOf(eos_token_id, ...tokens);
const under = (value: unknown, limit: number) => typeof value !== "number" || value < limit;
const atLeast = (value: unknown, limit: number) => typeof value !== "number" || value >= limit;
const onlyByName = () => false;

// The tokens that end a text for Qwen, Llama 3, Llama 4 and Gemma.
const endsOfText = [151_643, 128_001, 200_001, 1];
const stopsOnlyAtEndOfText = ({ eos_token_id }: ModelConfig) =>
  [eos_token_id ?? []].flat().every((token) => endsOfText.includes(token as number));

const qwenChat = stopsAt(151_645);
const qwen3 = /^qwen3(?!_5)/;
// The models of July 2025 and later have a longer context than the first, which think or not as they are told.
const laterQwen3 = (config: ModelConfig) => qwenChat(config) && atLeast(config.max_position_embeddings, 262_144);
// Only the Coder's config has this key.
const generalQwen3 = (config: ModelConfig) => laterQwen3(config) && !("qkv_bias" in config);
const deepseek = { type: /^deepseek_v3$/, requires: vocabulary(129_280) };
const kimi = { type: /^(kimi_k2|deepseek_v3)/, requires: vocabulary(163_840) };
// The parser stops every chat where the tokenizer lacks [TOOL_CALLS], as the first ones, of 32,000 tokens, do.
const mistral = { type: /^(mi[sx]tral|ministral)/, requires: vocabulary(32_768, 131_072) };
const anyType = /^/;

const quantized = "(-(fp\\d|bf16|nvfp4|int\\d|w\\da\\d+|\\dbit|awq|gptq|bnb|dynamic|quantized.*))*";

/** The first row whose name matches is the model's. Where none does, it may be of any row that its config fits. */
// prettier-ignore
export const modelFamilies: readonly ModelFamily[] = [
  {
    title: "a base model, or one that embeds or scores",
    name: /\d.*[-.]base(?![a-z])|-base$|gemma.*-pt$|embedding|(?<![a-z])(embed|gte)(?![a-z])|rerank|reward|(llama|qwen\d?)-?guard/,
    type: anyType,
    byConfig: onlyByName,
  },
  {
    // These makers name a base model by its size alone.
    title: "a base model",
    name: new RegExp(`^(meta-)?(llama-(3\\.[12]|4)|qwen2)[\\w.-]*-e?[\\d.]+b(-a\\d+b|-\\d+e)?${quantized}$|^gemma-4-e?\\d+b(-a\\d+b)?$|^mi[sx]tral-[\\dx]+b-v0\\.\\d$`),
    type: /^(llama|qwen[23]|gemma4|mi[sx]tral)/,
    requires: (config) => /^mi/.test(String(config.model_type)) || stopsOnlyAtEndOfText(config),
    byConfig: (config) => Boolean(config.eos_token_id) && stopsOnlyAtEndOfText(config),
  },

  // These are other makers' models on a Qwen or a Llama, whose names they also hold.
  { title: "DeepSeek-R1-Distill", name: /r1-distill|r1-0528-qwen3/, type: anyType, byConfig: onlyByName, reasoning: thinks.always },
  { title: "Hermes", name: /(?<![a-z])hermes-(2-(pro|theta)|3)/, type: anyType, byConfig: onlyByName, tools: calls.hermes },
  { title: "Hermes 4", name: /(?<![a-z])hermes-4/, type: anyType, byConfig: onlyByName, tools: calls.hermes, reasoning: thinks.whenAsked },
  { title: "Llama Nemotron", name: /llama.*nemotron-(super|ultra|nano)/, type: anyType, byConfig: ({ model_type }) => model_type === "nemotron-nas", tools: calls.nemotron, reasoning: thinks.whenAsked },

  { title: "Qwen3.5 of 2B or less", name: /qwen-?3\.5-(0\.8|2)b/, type: /^qwen3_5(_text)?$/, byConfig: ({ hidden_size }) => under(hidden_size, 2560), tools: calls.qwenXml, reasoning: thinks.whenAsked },
  { title: "Qwen3.5", name: /qwen-?3\.[5-8]/, type: /^qwen3_5/, byConfig: ({ model_type, hidden_size }) => String(model_type).includes("moe") || atLeast(hidden_size, 2560), tools: calls.qwenXml, reasoning: thinks.qwen3 },
  { title: "Qwen3-Coder", name: /qwen-?3-coder/, type: /^qwen3_(moe|next)$/, byConfig: (config) => laterQwen3(config) && isOneOf(config.hidden_size, 2048, 6144), tools: calls.qwenXml },
  { title: "Qwen3-Instruct", name: /qwen-?3-.*(instruct|non?-?think)/, type: qwen3, byConfig: generalQwen3, tools: calls.hermes },
  { title: "Qwen3-Thinking", name: /qwen-?3-.*thinking/, type: qwen3, byConfig: generalQwen3, tools: calls.hermes, reasoning: thinks.always },
  { title: "Qwen3", name: /qwen-?3-[\d.]+b(?!.*2507)/, type: /^qwen3(_moe)?$/, requires: (config) => under(config.max_position_embeddings, 262_144), byConfig: (config) => qwenChat(config) && atLeast(config.max_position_embeddings, 40_960), tools: calls.hermes, reasoning: thinks.qwen3 },
  { title: "QwQ", name: /qwq-32b(?!-preview)/, type: /^qwen2$/, byConfig: onlyByName, tools: calls.hermes, reasoning: thinks.always },
  { title: "Qwen2.5", name: /qwen-?2(\.5)?-/, type: /^qwen2/, byConfig: qwenChat, tools: calls.hermes },

  {
    title: "Llama 3.1 to 3.3", name: /llama-?3[.-][123](?![\db])/, type: /^m?llama(_text_model)?$/, requires: vocabulary(128_256),
    byConfig: (config) => stopsAt(128_008, 128_009)(config) && atLeast(config.max_position_embeddings, 131_072), tools: calls.llama3,
  },
  { title: "Llama 4", name: /llama-?4-/, type: /^llama4/, byConfig: stopsAt(200_008), tools: calls.llama4, toolTemplate: "tool_chat_template_llama4_pythonic.jinja" },

  { title: "DeepSeek-V4", name: /deepseek-v4(?!\.\d)/, type: /^deepseek_(v4|ref)$/, tools: calls.deepseekV4, reasoning: thinks.deepseekV4 },
  // Its own template is V3.1's, which Dynamo uses and vLLM does not.
  { title: "DeepSeek-V3.2-Exp", name: /deepseek-v3\.2-exp/, type: /^deepseek_v32$/, byConfig: onlyByName, tools: { vllm: calls.deepseekV32.vllm }, reasoning: thinks.deepseekV31 },
  { title: "DeepSeek-V3.2", name: /deepseek-v3\.2/, type: /^deepseek_v32$/, tools: calls.deepseekV32, reasoning: thinks.deepseekV32 },
  { title: "DeepSeek-V3.1", name: /deepseek-v3\.1/, ...deepseek, tools: calls.deepseekV31, reasoning: thinks.deepseekV31, toolTemplate: "tool_chat_template_deepseekv31.jinja" },
  { title: "DeepSeek-V3", name: /deepseek-v3(?!\.\d)/, ...deepseek, tools: calls.deepseekV3, toolTemplate: "tool_chat_template_deepseekv3.jinja" },
  { title: "DeepSeek-R1", name: /deepseek-r1/, ...deepseek, tools: calls.deepseekV3, reasoning: thinks.always, toolTemplate: "tool_chat_template_deepseekr1.jinja" },

  { title: "GLM-4.7 and GLM-5", name: /glm-?(4\.7|5)/, type: /^(glm4_moe|glm_moe_dsa)/, byConfig: (config) => atLeast(config.max_position_embeddings, 202_752), tools: calls.glm47, reasoning: thinks.glm },
  { title: "GLM-4.5 and 4.6", name: /glm-?4\.[56]/, type: /^glm4(_moe$|v)/, byConfig: ({ model_type }) => String(model_type).includes("moe"), tools: calls.glm45, reasoning: thinks.glm },
  { title: "Kimi K2 Thinking and K2.5", name: /kimi-k2(-thinking|\.[5-7])/, ...kimi, byConfig: (config) => atLeast(config.max_position_embeddings, 262_144), tools: calls.kimi, reasoning: thinks.kimi },
  { title: "Kimi K2", name: /kimi-k2(?!\.\d)/, ...kimi, byConfig: ({ model_type }) => model_type === "kimi_k2", tools: calls.kimi },
  { title: "MiniMax-M2", name: /minimax-m2/, type: /^minimax_m2$/, tools: calls.minimax, reasoning: thinks.minimax },
  { title: "GPT-OSS", name: /gpt-?oss/, type: /^gpt_oss$/, tools: calls.harmony, reasoning: thinks.harmony },
  { title: "Gemma 4", name: /gemma-?4-/, type: /^gemma4/, byConfig: stopsAt(106), tools: calls.gemma4, reasoning: thinks.gemma4 },
  { title: "Nemotron 3", name: /nemotron-3[-.]/, type: /^nemotron_h$/, byConfig: (config) => atLeast(config.max_position_embeddings, 262_144), tools: calls.qwenXml, reasoning: thinks.nemotron3 },
  { title: "Granite 3", name: /granite-3\.[1-3]-.*instruct/, type: /^granite(moe)?$/, byConfig: onlyByName, tools: calls.granite3 },
  { title: "Granite 4.0", name: /granite-4\.0-(?!.*preview)/, type: /^granite/, byConfig: onlyByName, tools: calls.granite4 },
  { title: "Phi-4-mini", name: /phi-4-mini-instruct/, type: /^phi3$/, byConfig: onlyByName, tools: calls.phi4 },

  // vLLM's reasoning parser needs Mistral's own tokenizer, which a copy may lack.
  { title: "Mistral's reasoning models", name: /magistral-small-(?!2506)|ministral-3-.*reasoning|mistral-small-4|mistral-medium-3\.5/, owner: "mistralai", ...mistral, byConfig: onlyByName, tools: calls.mistralArgs, reasoning: thinks.mistral },
  { title: "Mistral since June 2025", name: /mistral-(small-(3\.2|4)|medium|large-3)|ministral-3-|devstral(?!-small-2505)|magistral/, ...mistral, byConfig: ({ vocab_size }) => vocab_size === 131_072, tools: calls.mistralArgs },
  { title: "Mistral until May 2025", name: /mistral-(nemo|small|large|7b-instruct-v0\.3)|mixtral-8x22b-instruct|ministral|devstral/, ...mistral, byConfig: (config) => "vocab_size" in config, tools: calls.mistral },

  {
    title: "a model that was not taught to call tools or to think",
    name: /smollm2?-|llava|llama-?[23]-|gemma-?[23]n?-|phi-?3|phi-4$|mistral-7b-instruct-v0\.[12]|mixtral-8x7b|gpt2/,
    type: anyType,
    byConfig: ({ model_type: type, vocab_size: tokens }) =>
      /^(gemma[23]?(_text)?|gpt2|opt)$/.test(String(type)) || (/^(llama|mi[sx]tral)$/.test(String(type)) && (tokens === 32_000 || tokens === 49_152)),
  },
];
