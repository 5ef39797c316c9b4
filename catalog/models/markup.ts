// The ways in which models mark up tool calls and reasoning, and each program's parsers for them.
// Sources: vLLM's docs/features/tool_calling.md, vllm-project/recipes (8959cf6), Dynamo's pages "Tool Call Parsing" and
// "Reasoning Parsing", and SGLang 0.5.16. test/parser/markup.test.ts holds the defaults to the real parsers.

export const parserKinds = ["tools", "reasoning"] as const;
export type ParserKind = (typeof parserKinds)[number];

export const parserPrograms = ["dynamo", "vllm", "sglang"] as const;
export type ParserProgram = (typeof parserPrograms)[number];

/** Each program's parsers that read one markup. The first is the default. A program that is left out has none. */
export type Markup = Partial<Record<ParserProgram, readonly string[]>>;

// prettier-ignore
export const toolMarkup = {
  hermes: { dynamo: ["hermes", "qwen25"], vllm: ["hermes", "qwen3_json"], sglang: ["qwen25", "qwen", "hermes"] },
  qwenXml: { dynamo: ["qwen3_coder", "nemotron_nano"], vllm: ["qwen3_coder", "qwen3_xml"], sglang: ["qwen3_coder"] },
  llama3: { dynamo: ["llama3_json"], vllm: ["llama3_json", "llama4_json"], sglang: ["llama3"] },
  llama4: { dynamo: ["pythonic"], vllm: ["llama4_pythonic", "pythonic", "llama4_json"], sglang: ["pythonic"] },
  mistral: { dynamo: ["mistral"], vllm: ["mistral"], sglang: ["mistral"] },
  // From Mistral Small 3.2 on, a call is a name, [ARGS] and an object. Dynamo's parser drops it.
  mistralArgs: { vllm: ["mistral"], sglang: ["mistral"] },
  harmony: { dynamo: ["harmony"], vllm: ["openai"], sglang: ["gpt-oss"] },
  deepseekV3: { dynamo: ["deepseek_v3"], vllm: ["deepseek_v3"], sglang: ["deepseekv3"] },
  deepseekV31: { dynamo: ["deepseek_v3_1"], vllm: ["deepseek_v31"], sglang: ["deepseekv31"] },
  deepseekV32: { dynamo: ["deepseek_v3_2"], vllm: ["deepseek_v32"], sglang: ["deepseekv32"] },
  deepseekV4: { dynamo: ["deepseek_v4", "deepseek-v4", "deepseekv4"], vllm: ["deepseek_v4"], sglang: ["deepseekv4"] },
  glm47: { dynamo: ["glm47"], vllm: ["glm47", "glm45"], sglang: ["glm47"] },
  // Dynamo's glm47 drops every argument of these calls, which have a line break between a key and its value.
  glm45: { vllm: ["glm45", "glm47"], sglang: ["glm45", "glm", "glm47"] },
  kimi: { dynamo: ["kimi_k2"], vllm: ["kimi_k2"], sglang: ["kimi_k2"] },
  minimax: { dynamo: ["minimax_m2"], vllm: ["minimax_m2"], sglang: ["minimax-m2"] },
  gemma4: { dynamo: ["gemma4", "gemma-4"], vllm: ["gemma4"], sglang: ["gemma4"] },
  granite3: { vllm: ["granite"] },
  granite4: { dynamo: ["hermes"], vllm: ["granite4", "hermes"], sglang: ["hermes"] },
  nemotron: { dynamo: ["nemotron_deci"] },
  phi4: { dynamo: ["phi4"], vllm: ["phi4_mini_json"] },
} satisfies Record<string, Markup>;

// Most of these are <think> and </think>. They differ in who writes the first tag, and in what turns thinking off.
// prettier-ignore
export const reasoningMarkup = {
  qwen3: { dynamo: ["qwen3", "basic", "deepseek_r1", "qwen3_coder"], vllm: ["qwen3", "deepseek_r1"], sglang: ["qwen3"] },
  always: { dynamo: ["deepseek_r1", "qwen3", "basic"], vllm: ["deepseek_r1", "qwen3"], sglang: ["deepseek-r1", "qwen3-thinking", "qwen3"] },
  // vLLM's parsers take an answer with no tags for reasoning, and so would leave `content` empty.
  whenAsked: { dynamo: ["qwen3", "basic", "nemotron_deci"] },
  harmony: { dynamo: ["gpt_oss"], vllm: ["openai_gptoss"], sglang: ["gpt-oss"] },
  deepseekV31: { dynamo: ["deepseek_v3_1", "deepseek_v3", "deepseek_r1"], vllm: ["deepseek_v3"], sglang: ["deepseek-v3"] },
  deepseekV32: { dynamo: ["deepseek_v3_2", "deepseek_v3", "deepseek_r1"], vllm: ["deepseek_v3"], sglang: ["deepseek-v3"] },
  deepseekV4: { dynamo: ["deepseek_v4", "deepseek-v4", "deepseekv4"], vllm: ["deepseek_v4"], sglang: ["deepseek-v4"] },
  glm: { dynamo: ["glm45", "glm47", "nemotron_deci"], vllm: ["glm45", "glm47"], sglang: ["glm45"] },
  kimi: { dynamo: ["kimi_k25", "kimi_k2"], vllm: ["kimi_k2"], sglang: ["kimi_k2"] },
  minimax: { dynamo: ["minimax_m2", "minimax_append_think"], vllm: ["minimax_m2", "minimax_m2_append_think"], sglang: ["minimax", "minimax-append-think"] },
  gemma4: { dynamo: ["gemma4", "gemma-4"], vllm: ["gemma4"], sglang: ["gemma4"] },
  nemotron3: { dynamo: ["nemotron_nano", "nemotron3", "nemotron_v3"], vllm: ["nemotron_v3"], sglang: ["nemotron_3"] },
  // Dynamo's parser of this name leaves the reasoning of an ordinary chat in its content.
  mistral: { vllm: ["mistral"], sglang: ["mistral"] },
} satisfies Record<string, Markup>;

export const markups: Record<ParserKind, Record<string, Markup>> = { tools: toolMarkup, reasoning: reasoningMarkup };
