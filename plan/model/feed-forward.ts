import type { ModelType } from "../../catalog/models/architectures.ts";
import type { Block } from "./block.ts";
import type { Config } from "./config.ts";
import { hiddenOf } from "./mixers.ts";

const matricesOf = (type: ModelType) => (type.ungated ? 2 : 3);
const expertsOf = (config: Config) =>
  config.size("n_routed_experts", "num_local_experts", "num_experts", "moe_num_experts");

export function dense(config: Config, type: ModelType): Block {
  const hidden = hiddenOf(config);
  const keys = [
    "intermediate_size_mlp",
    "shared_intermediate_size",
    "intermediate_size",
    "ffn_hidden_size",
    "ffn_dim",
    "n_inner",
  ];
  const width = config.size(...keys) ?? (type.ungated ? 4 * hidden : config.need("intermediate_size"));
  return {
    weights: [{ part: "mlp", count: matricesOf(type) * hidden * width }],
    sides: [{ what: "feed-forward columns", part: "mlp", units: width, columns: 1 }],
    working: matricesOf(type) * width,
  };
}

export function mixtureOfExperts(config: Config, type: ModelType): Block {
  const hidden = hiddenOf(config);
  const experts = expertsOf(config) ?? config.need("num_experts");
  const chosen = config.need("num_experts_per_tok", "top_k_experts", "moe_k");
  const width = config.need("moe_intermediate_size", "intermediate_size");
  // Some models narrow a token before the experts see it.
  const latent = config.size("moe_latent_size");
  const sharedWidth =
    config.size("shared_expert_intermediate_size", "moe_shared_expert_intermediate_size", "shared_intermediate_size") ??
    (config.values.enable_moe_block === true
      ? config.need("intermediate_size")
      : width * (config.size("n_shared_experts", "moe_num_shared_experts") ?? 0));
  return {
    weights: [
      {
        part: "experts",
        count: experts * matricesOf(type) * (latent ?? hidden) * width,
        experts: { active: chosen / experts, hidden, width, total: experts },
      },
      { part: "shared", count: matricesOf(type) * hidden * sharedWidth },
      { part: "kept", count: hidden * (experts + 2 * (latent ?? 0)), shards: 1 },
    ],
    sides: [
      { what: "columns of each expert", part: "experts", units: width, columns: 1 },
      { what: "columns of the shared expert", part: "shared", units: sharedWidth, columns: 1 },
    ],
    working: chosen * (Math.max(hidden, 2 * width) + Math.max(hidden, width)),
  };
}

/** Whether a layer has experts. Many models keep their first layers dense, or every other one. */
export function hasExperts(config: Config, layer: number): boolean {
  if (!expertsOf(config)) return false;
  const listed = config.list("mlp_layer_types", "moe_layer_freq")?.[layer];
  if (listed !== undefined) return listed !== "dense" && listed !== 0;
  return (
    layer >= (config.size("first_k_dense_replace", "moe_layer_start_index") ?? 0) &&
    layer % (config.size("moe_layer_freq") ?? 1) === 0 &&
    (layer + 1) % (config.size("decoder_sparse_step", "interleave_moe_layer_step", "moe_layer_interval") ?? 1) === 0 &&
    !config.list("mlp_only_layers")?.includes(layer)
  );
}
