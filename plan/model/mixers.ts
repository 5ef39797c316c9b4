// The blocks that mix tokens: attention, which caches every token, and recurrent ones, which keep a fixed state.
import type { ModelType } from "../../catalog/models/architectures.ts";
import type { Block } from "./block.ts";
import type { Config } from "./config.ts";

export const hiddenOf = (config: Config): number => config.need("hidden_size", "n_embd");
export const headsOf = (config: Config): number => config.need("num_attention_heads", "n_head");
export const headSizeOf = (config: Config): number =>
  config.size("head_dim", "attention_head_dim", "kv_channels") ?? hiddenOf(config) / headsOf(config);

/** DeepSeek's attention. It caches one small vector per token, and every card keeps all of it. */
function latentAttention(config: Config, rank: number): Block {
  const [hidden, heads] = [hiddenOf(config), headsOf(config)];
  const [rotary, plain] = [config.need("qk_rope_head_dim"), config.need("qk_nope_head_dim")];
  const value = config.size("v_head_dim") ?? hidden / heads;
  const queryRank = config.size("q_lora_rank") ?? 0;
  const indexSize = config.size("index_head_dim") ?? 0;
  const indexer = indexSize * (hidden + queryRank * (config.size("index_n_heads") ?? 0));
  const perHead = (queryRank || hidden) * (plain + rotary) + rank * (plain + value) + value * hidden;
  return {
    weights: [
      { part: "attention", count: hidden * (queryRank + rank + rotary) + indexer, shards: 1 },
      { part: "attention", count: heads * perHead },
    ],
    sides: [{ what: "attention heads", part: "attention", units: heads, columns: value }],
    // A sparse model's index keys take one byte each, and each 128 of them share a 32-bit scale.
    cache: { values: rank + rotary, shards: 1, indexBytes: indexSize * (1 + 4 / 128) },
  };
}

export function attention(config: Config, type: ModelType, window: number | undefined): Block {
  const rank = config.size("kv_lora_rank");
  if (rank) return latentAttention(config, rank);
  const [hidden, heads] = [hiddenOf(config), headsOf(config)];
  const global = (key: string) => (window ? undefined : config.size(key));
  const headSize = global("global_head_dim") ?? headSizeOf(config);
  const kvHeads =
    global("num_global_key_value_heads") ??
    config.size("num_key_value_heads", "multi_query_group_num") ??
    (config.values.multi_query === true ? 1 : heads);
  const values = 2 * kvHeads * headSize;
  return {
    weights: [
      { part: "attention", count: hidden * heads * headSize * (type.gatedAttention ? 3 : 2) },
      { part: "attention", count: hidden * values, shards: kvHeads },
    ],
    sides: [
      { what: "attention heads", part: "attention", units: heads, columns: headSize },
      {
        what: "KV heads",
        part: "attention",
        units: kvHeads,
        columns: headSize,
        copied: !type.uncopiedKvHeads,
        outputOnly: true,
      },
    ],
    cache: { values, shards: kvHeads, window },
  };
}

/** Qwen3.5 and Nemotron keep their states in 32 bits, unless their configs say otherwise. */
function hasWideState({ values }: Config): boolean {
  const usual = /^(qwen3_5|nemotron_h)/.test(String(values.model_type)) ? "float32" : "auto";
  return (values.mamba_ssm_dtype ?? values.mamba_ssm_cache_dtype ?? usual) === "float32";
}

/** A convolution over four tokens keeps the last three. */
const keptInputsOf = (config: Config) =>
  (config.size("linear_conv_kernel_dim", "conv_kernel", "mamba_d_conv") ?? 4) - 1;

/** Qwen's linear attention. */
export function gatedDeltaNet(config: Config): Block {
  const [heads, keySize] = [config.need("linear_num_value_heads"), config.need("linear_key_head_dim")];
  const keys = config.need("linear_num_key_heads") * keySize;
  const values = heads * config.need("linear_value_head_dim");
  return {
    weights: [{ part: "mixer", count: hiddenOf(config) * (2 * keys + 3 * values + 2 * heads) }],
    sides: [
      { what: "linear-attention heads", part: "mixer", units: heads, columns: values / heads },
      { what: "linear-attention key heads", part: "mixer", units: keys / keySize, columns: keySize, outputOnly: true },
    ],
    state: {
      kind: "delta",
      values: values * keySize,
      wide: hasWideState(config),
      convolution: keptInputsOf(config) * values,
      groupConvolution: keptInputsOf(config) * 2 * keySize,
      groups: keys / keySize,
      chunk: 128,
    },
  };
}

export function mamba2(config: Config): Block {
  const hidden = hiddenOf(config);
  const heads = config.need("mamba_n_heads", "mamba_num_heads");
  const headSize = config.size("mamba_d_head", "mamba_head_dim");
  const inner = config.size("mamba_d_ssm") ?? (headSize ? heads * headSize : hidden * config.need("mamba_expand"));
  const stateSize = config.need("mamba_d_state", "ssm_state_size");
  const groups = config.size("mamba_n_groups", "n_groups") ?? 1;
  return {
    weights: [{ part: "mixer", count: hidden * (3 * inner + 2 * groups * stateSize + heads) }],
    sides: [
      { what: "Mamba heads", part: "mixer", units: heads, columns: inner / heads },
      // Every card gets a copy of a single group.
      { what: "Mamba groups", part: "kept", units: groups, columns: stateSize, copied: groups === 1 },
    ],
    state: {
      kind: "mamba",
      values: inner * stateSize,
      wide: hasWideState(config),
      convolution: keptInputsOf(config) * inner,
      groupConvolution: keptInputsOf(config) * 2 * stateSize,
      groups,
      chunk: config.size("mamba_chunk_size", "chunk_size") ?? 256,
    },
  };
}
