// The towers that turn pictures and sound into tokens. They are all transformers of one pattern.
import type { Tree } from "../../settings/merge.ts";
import type { Weights } from "./block.ts";
import { readConfig, treeAt } from "./config.ts";

function towerWeights(model: Tree, tower: Tree, textHidden: number): number {
  const config = readConfig(tower);
  const hidden = config.need("embed_dim", "vt_hidden_size", "hidden_size", "d_model", "width");
  const layers = config.need("num_hidden_layers", "depth", "vt_num_hidden_layers", "encoder_layers", "layers");
  // In GLM's tower, intermediate_size is that of the projector.
  const glm = String(tower.model_type).startsWith("glm4v");
  const width =
    config.size(glm ? "out_hidden_size" : "intermediate_size", "vt_intermediate_size", "encoder_ffn_dim") ??
    hidden * (config.size("mlp_ratio") ?? 4);
  const gated = tower.hidden_act === "silu" || tower.model_type === "pixtral" || tower.model_type === "gemma4_vision";
  const patches = 3 * (config.size("patch_size") ?? 0) ** 2 * (config.size("temporal_patch_size") ?? 1) * hidden;

  // Qwen and Kimi merge neighbouring patches on the way to the language model; the others project each one.
  const merged = hidden * (config.size("spatial_merge_size") ?? (config.list("merge_kernel_size") ? 2 : 0)) ** 2;
  const mergers = 1 + (config.list("deepstack_visual_indexes")?.length ?? 0);
  const projector = merged
    ? mergers * merged * (merged + textHidden)
    : textHidden * (hidden + ("mm_tokens_per_image" in model ? 0 : textHidden));
  const widened = glm ? 3 * textHidden * config.need("intermediate_size") : 0;
  return widened + layers * hidden * (4 * hidden + (gated ? 3 : 2) * width) + patches + projector;
}

/** What every card holds whole: the towers that vLLM takes from transformers, or else what embeds patches and positions. */
function unsplit(tower: Tree, count: number): number {
  const { size } = readConfig(tower);
  if (String(tower.model_type).startsWith("gemma4")) return count;
  const patch = 3 * (size("patch_size") ?? 0) ** 2 * (size("temporal_patch_size") ?? 1);
  return (patch + (size("num_position_embeddings") ?? 0)) * (size("hidden_size") ?? 0);
}

export const encoderWeights = (model: Tree, textHidden: number): Weights[] =>
  ["vision_config", "audio_config"].flatMap((key) => {
    const tower = treeAt(model, key);
    if (!tower) return [];
    const count = towerWeights(model, tower, textHidden);
    const whole = unsplit(tower, count);
    return [
      { part: "encoder", count: whole === count ? 0 : count },
      { part: "encoder", count: whole, shards: 1 },
    ];
  });
