/** Keys of a Hugging Face `config.json`. */
export type ModelConfig = Readonly<Record<string, unknown>>;

/** What a `model_type` implies and its `config.json` does not say. */
export interface ModelType {
  /** The values of keys that a config may leave out. */
  defaults?: ModelConfig;
  /** The sizes that a `text_config` inside a multimodal model leaves out. */
  nestedDefaults?: ModelConfig;
  /** The feed-forward block has two matrices, not the usual three. */
  ungated?: boolean;
  /** The query projection also yields a gate for the output, which doubles it. */
  gatedAttention?: boolean;
  /** vLLM gives no card a copy of a KV head, so cards cannot outnumber them. */
  uncopiedKvHeads?: boolean;
  /** Positions are not rotary, so there is no table of rotations. */
  unrotated?: boolean;
  /** It reads a whole text at once and writes none, so it has no KV cache and no output head. */
  encoderOnly?: boolean;
}

const tied = { tie_word_embeddings: true };
const plain: ModelType = {};
const tiedByDefault: ModelType = { defaults: tied };
const gatedAttention: ModelType = {
  gatedAttention: true,
  defaults: {
    full_attention_interval: 4,
    linear_num_key_heads: 16,
    linear_num_value_heads: 32,
    linear_key_head_dim: 128,
    linear_value_head_dim: 128,
  },
};
const gemma = { ...tied, head_dim: 256 };
const gpt: ModelType = { ungated: true, unrotated: true, defaults: tied };
const bert: ModelType = { ungated: true, unrotated: true, encoderOnly: true };
const sevenBillion = { hidden_size: 4096, num_hidden_layers: 32, num_attention_heads: 32, vocab_size: 32_000 };

// prettier-ignore
const llamaLike = [
  "baichuan", "bamba", "chatglm", "deepseek", "deepseek_v2", "deepseek_v3", "deepseek_v32", "dots1", "exaone", "exaone4",
  "falcon_h1", "glm", "glm4", "glm4_moe", "glm4_moe_lite", "glm4v_text", "glm4v_moe_text", "glm_moe_dsa",
  "granite", "granitemoe", "granitemoeshared", "hunyuan_v1_dense", "internlm2", "internlm3", "kimi_k2", "mimo",
  "minimax_m2", "ministral", "ministral3", "mixtral", "olmo", "olmo2", "olmo3", "olmoe", "phi3", "phimoe", "qwen2_moe",
  "qwen2_vl", "qwen2_vl_text", "qwen2_5_vl", "qwen2_5_vl_text", "qwen3_moe", "qwen3_vl_text", "qwen3_vl_moe_text",
  "seed_oss", "stablelm",
];

/** The types whose layers the planner can count. Source: each type's configuration and model class in transformers. */
// prettier-ignore
export const modelTypes: Readonly<Record<string, ModelType>> = {
  ...Object.fromEntries(llamaLike.map((type) => [type, plain])),
  llama: { nestedDefaults: { ...sevenBillion, intermediate_size: 11_008, max_position_embeddings: 2048 } },
  llama4_text: { defaults: { attention_chunk_size: 8192, sliding_window_pattern: 4, n_shared_experts: 1 } },
  mistral: { nestedDefaults: { ...sevenBillion, intermediate_size: 14_336, num_key_value_heads: 8, max_position_embeddings: 131_072 } },
  qwen2: { nestedDefaults: { ...sevenBillion, intermediate_size: 22_016, vocab_size: 151_936, max_position_embeddings: 32_768 } },
  qwen3: { defaults: { head_dim: 128 } },
  qwen3_next: gatedAttention,
  qwen3_5_text: gatedAttention,
  qwen3_5_moe_text: gatedAttention,
  gemma: { defaults: gemma, nestedDefaults: { max_position_embeddings: 8192 } },
  gemma2: { defaults: { ...gemma, sliding_window: 4096, sliding_window_pattern: 2 } },
  gemma3_text: {
    defaults: { ...gemma, sliding_window: 4096, sliding_window_pattern: 6 },
    nestedDefaults: { vocab_size: 262_208, num_attention_heads: 8, num_key_value_heads: 4, max_position_embeddings: 131_072 },
  },
  gemma4_text: { defaults: gemma },
  cohere: tiedByDefault,
  cohere2: { defaults: { ...tied, sliding_window_pattern: 4 } },
  ernie4_5: tiedByDefault,
  ernie4_5_moe: tiedByDefault,
  minicpm: tiedByDefault,
  minicpm3: tiedByDefault,
  smollm3: tiedByDefault,
  granitemoehybrid: { unrotated: true },
  nemotron_h: { ungated: true, unrotated: true },
  nemotron: { ungated: true },
  apertus: { ungated: true },
  arcee: { ungated: true },
  gpt_oss: { uncopiedKvHeads: true },
  gpt_neox: { ungated: true },
  phi: { ungated: true },
  starcoder2: { ungated: true, defaults: tied },
  gpt2: gpt,
  gpt_bigcode: gpt,
  opt: gpt,
  bert,
  roberta: bert,
  "xlm-roberta": bert,
  modernbert: { encoderOnly: true },
};
