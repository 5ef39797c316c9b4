// The names under which vLLM and SGLang register their parsers. Dynamo's are the choices of its flags, in flags.ts.
import type { ParserKind } from "./models/markup.ts";
import type { Releases } from "./vllm/releases.ts";

/** One release of each of these was read: vllm/tool_parsers/ and vllm/reasoning/ in its wheel. */
export const vllmParsersRead = { since: "0.11", until: "0.37" } satisfies Releases;

export type ParserRow = [since: string, names: string, until?: string];

// prettier-ignore
export const vllmParsers: Record<ParserKind, readonly ParserRow[]> = {
  tools: [
    ["0.11", "deepseek_v3 deepseek_v31 glm45 granite granite-20b-fc hermes hunyuan_a13b internlm kimi_k2 llama3_json llama4_json"],
    ["0.11", "llama4_pythonic longcat mistral openai phi4_mini_json pythonic qwen3_coder qwen3_xml seed_oss step3 xlam"],
    ["0.11", "minimax", "0.24"], ["0.11", "jamba", "0.35"],
    ["0.12", "ernie45 minimax_m2 olmo3"], ["0.13", "deepseek_v32 gigachat3"], ["0.14", "functiongemma glm47"],
    ["0.15", "step3p5"], ["0.18", "granite4"], ["0.19", "gemma4"], ["0.20", "deepseek_v4 hy_v3 mimo"],
    ["0.21", "cohere_command3 cohere_command4 lfm2 poolside_v1"], ["0.22", "apertus"], ["0.23", "minicpm5"],
    ["0.24", "minimax_m3"], ["0.26", "inkling"], ["0.27", "kimi_k3"], ["0.28", "dots ling3 muse_glimmer"],
    ["0.29", "hy_v4"], ["0.30", "deepseek_v41 k2_horizon"], ["0.32", "hf plamo3 qwen3_json"],
    ["0.33", "beam muse step5"], ["0.33", "musespark1x", "0.34"],
    ["0.34", "granite_toolcall_parser musespark ripple zaya zaya_xml"], ["0.36", "ergo qwen4"],
  ],
  reasoning: [
    ["0.11", "deepseek_r1 glm45 granite hunyuan_a13b mistral openai_gptoss qwen3 seed_oss step3"],
    ["0.12", "deepseek_v3 ernie45 kimi_k2 minimax_m2 minimax_m2_append_think olmo3"], ["0.13", "holo2"],
    ["0.15", "step3p5"], ["0.17", "nemotron_v3"], ["0.19", "gemma4"], ["0.20", "deepseek_v4 hy_v3 mimo"],
    ["0.21", "cohere_command3 cohere_command4 poolside_v1"], ["0.24", "glm47 minimax_m3"], ["0.26", "inkling"],
    ["0.27", "kimi_k3"], ["0.28", "ling3 muse_glimmer"], ["0.29", "hy_v4"], ["0.30", "deepseek_v41 k2_horizon"],
    ["0.31", "granite_thinking_parser"], ["0.32", "hf minicpmv plamo3"],
    ["0.33", "beam muse step5"], ["0.33", "musespark1x", "0.34"], ["0.34", "musespark ripple zaya"], ["0.36", "ergo qwen4"],
  ],
};

/** What vllm-gaudi adds to them (vllm_gaudi/entrypoints/openai/tool_parsers/). */
export const gaudiParsers: Record<ParserKind, readonly ParserRow[]> = {
  tools: [["0.26", "minimax_m3_py"]],
  reasoning: [],
};

/** These leave the parsing to vLLM's own server (parser/harmony.py), so Dynamo's frontend cannot borrow them. */
export const serverOnlyParsers = ["openai", "openai_gptoss"];

export const sglangParsersRead = { since: "1.4", until: "1.7" } satisfies Releases;

/** By Dynamo's release: those of SGLang 0.5.16, which Dynamo 1.4 pins, and those that 0.5.21 adds for Dynamo 1.6. */
// prettier-ignore
export const sglangParsers: Record<ParserKind, readonly ParserRow[]> = {
  tools: [
    ["1.4", "apertus2509 cohere_command4 deepseekv3 deepseekv31 deepseekv32 deepseekv4 gemma4 gigachat3 glm glm45 glm47 gpt-oss hermes"],
    ["1.4", "hunyuan inkling interns1 kimi_k2 lfm2 llama3 mimo minicpm5 minimax-m2 minimax-m3 mistral poolside_v1 pythonic qwen"],
    ["1.4", "qwen25 qwen3_coder step3 step3p5 trinity"],
    ["1.6", "deepseekv41 dots gigachat35 iquest_q1 k2_horizon kimi_k3 ling3 muse nanbeige spark25"],
    // Dynamo's frontend takes these for SGLang's names (frontend/sglang_prepost.py).
    ["1.6", "gemma-4 kimi-k3 minimax-m3-nom minimax_m3 minimax_m3_nom"],
  ],
  reasoning: [
    ["1.4", "apertus2509 cohere_command4 deepseek-r1 deepseek-v3 deepseek-v4 gemma4 glm45 gpt-oss hunyuan inkling interns1 kimi"],
    ["1.4", "kimi_k2 mimo minimax minimax-append-think minimax-m3 mistral nemotron_3 poolside_v1 qwen3 qwen3-thinking step3 step3p5"],
    ["1.6", "deepseek-v41 dots gigachat35 granite_thinking_parser iquest_q1 k2_horizon kimi_k3 ling3 muse nanbeige"],
    ["1.6", "gemma-4 kimi-k3 minimax_m3"],
  ],
};
