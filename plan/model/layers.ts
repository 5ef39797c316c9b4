import type { ModelType } from "../../catalog/models/architectures.ts";
import type { Block } from "./block.ts";
import { type Config, Unsizable } from "./config.ts";
import { dense, hasExperts, mixtureOfExperts } from "./feed-forward.ts";
import { attention, gatedDeltaNet, mamba2 } from "./mixers.ts";

// The largest published model has an eighth of this. A typing error must not become a long loop.
const mostLayers = 1024;

/** How far back a layer looks, where that is not to the start. */
function windowOf(config: Config, layer: number, listed: unknown): number | undefined {
  const { use_sliding_window: switched } = config.values;
  const window = switched === false ? undefined : config.size("sliding_window", "attention_chunk_size");
  if (listed) return listed === "sliding_attention" || listed === "chunked_attention" ? window : undefined;
  const period = config.size("sliding_window_pattern", "_sliding_window_pattern");
  if (period) return (layer + 1) % period === 0 ? undefined : window;
  // Qwen's configs name a window even where it is off, which it is unless they say otherwise.
  const from = config.size("max_window_layers");
  return from === undefined || (switched === true && layer >= from) ? window : undefined;
}

function mixersOf(config: Config, type: ModelType, layer: number): Block[] {
  const listed = config.list("layer_types", "layers_block_type")?.[layer];
  const attends = () => attention(config, type, windowOf(config, layer, listed));
  const recurs = () => (config.size("linear_num_value_heads") ? gatedDeltaNet(config) : mamba2(config));
  if (config.values.model_type === "falcon_h1") return [attends(), recurs()];
  if (listed) return [listed === "linear_attention" || listed === "mamba" ? recurs() : attends()];
  const attending =
    config.list("attn_layer_indices")?.includes(layer) ??
    (layer + 1) % (config.size("full_attention_interval") ?? 1) === 0;
  return [attending ? attends() : recurs()];
}

/** Nemotron-H gives each layer a single block, and lists them by letter or by name. */
function singleBlock(config: Config, type: ModelType, name: unknown): Block {
  if (name === "M" || name === "mamba" || name === "linear_attention") return mamba2(config);
  if (name === "*" || name === "attention" || name === "full_attention") return attention(config, type, undefined);
  if (name === "E" || name === "moe") return mixtureOfExperts(config, type);
  if (name === "-" || name === "mlp") return dense(config, type);
  throw new Unsizable(`it has layers of an unknown kind, ${JSON.stringify(name)}`);
}

/** The blocks of each layer. */
export function layersOf(config: Config, type: ModelType): Block[][] {
  const { model_type: name, hybrid_override_pattern: pattern } = config.values;
  const singles =
    name !== "nemotron_h" ? undefined : typeof pattern === "string" ? [...pattern] : config.list("layers_block_type");
  const length = singles?.length ?? config.need("num_hidden_layers", "num_layers", "n_layer");
  if (length > mostLayers) throw new Unsizable(`its config claims ${length} layers`);
  return Array.from({ length }, (_, layer) =>
    singles
      ? [singleBlock(config, type, singles[layer])]
      : [...mixersOf(config, type, layer), (hasExperts(config, layer) ? mixtureOfExperts : dense)(config, type)],
  );
}
