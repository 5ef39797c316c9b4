// From a config.json to the list of what a model holds.
import { modelTypes } from "../../catalog/models/architectures.ts";
import { embedsInEveryStage, headsInLastStage } from "../../catalog/vllm/model-types.ts";
import type { Tree } from "../../settings/merge.ts";
import { type Block, sum, type Weights } from "./block.ts";
import { type Config, readConfig, textConfigOf, treeAt, Unsizable } from "./config.ts";
import { encoderWeights } from "./encoders.ts";
import { layersOf } from "./layers.ts";
import { headSizeOf, headsOf, hiddenOf } from "./mixers.ts";

export interface Architecture {
  layers: Block[][];
  /** What belongs to no layer: embeddings, the output head and encoders. */
  ends: Weights[];
  /** The tables of rotations that each card computes at start, and logs as weights. */
  rotations: number;
  ungated: boolean;
  /** It reads a whole text at once, and so keeps no KV cache. */
  encoderOnly: boolean;
  hidden: number;
  heads: number;
  vocabulary: number;
  /** The longest sequence, as vLLM derives it. */
  length: number;
  /** Its attention looks both ways within a picture or a video, which therefore cannot be read in chunks. */
  attendsWithinPictures: boolean;
  /** The tokens of one such video. */
  videoTokens?: number;
  /** The most bytes that its checkpoint holds and vLLM does not: a copy of the embeddings, or layers that guess ahead. */
  surplus: number;
}

export const hasRoutedExperts = ({ layers }: Architecture): boolean =>
  layers.flat().some(({ weights }) => weights.some(({ experts }) => experts));

/** Whether vLLM needs its hybrid cache manager: for recurrent states, or for attention within a window. */
export function hasSeveralCaches({ layers }: Architecture): boolean {
  const blocks = layers.flat();
  return blocks.some(({ state }) => state) || blocks.some(({ cache }) => cache?.window);
}

// 32 frames of 78 tokens (vllm/model_executor/models/gemma4_mm.py).
const gemmaVideoTokens = 2496;

const ropeOf = ({ values }: Config) => {
  const rope = treeAt(values, "rope_scaling", "rope_parameters") ?? {};
  return readConfig(treeAt(rope, "full_attention") ?? rope);
};

/** The positions that scaled rotations reach. Llama 3's and Phi's configs already state the scaled length. */
function scaledPositions(config: Config, positions: number): number {
  const rope = ropeOf(config);
  const kind = rope.values.rope_type ?? rope.values.type;
  if (kind === "llama3" || kind === "longrope" || kind === "su") return positions;
  const unscaled = kind === "yarn" ? rope.size("original_max_position_embeddings") : undefined;
  return Math.floor((unscaled ?? positions) * (rope.size("factor") ?? 1));
}

function rotationsOf(config: Config, positions: number): number {
  const rope = ropeOf(config);
  const share = rope.size("partial_rotary_factor") ?? config.size("partial_rotary_factor") ?? 1;
  const width = config.size("qk_rope_head_dim", "rotary_dim") ?? headSizeOf(config) * share;
  const name = String(config.values.model_type);
  // Gemma 4 has a whole table for each of its two head sizes.
  if (name === "gemma4_text") return positions * (headSizeOf(config) + (config.size("global_head_dim") ?? 0));
  // Rotations over time, height and width get a table four times as long. GPT-OSS keeps its table in 32 bits.
  const tables = rope.list("mrope_section") ? 4 : name === "gpt_oss" ? 2 : 1;
  const local = name.startsWith("gemma3") ? positions : 0;
  return width * (tables * scaledPositions(config, positions) + local);
}

export function readArchitecture(model: Tree): Architecture {
  const text = textConfigOf(model);
  const nested = text !== model;
  const name = text.model_type;
  if (typeof name !== "string") throw new Unsizable("its config has no model_type");
  const type = Object.hasOwn(modelTypes, name) ? modelTypes[name] : undefined;
  if (!type) throw new Unsizable(`its architecture, ${name}, is not known`);
  const outerTie = model.tie_word_embeddings === true && { tie_word_embeddings: true };
  const config = readConfig({ ...type.defaults, ...(nested && type.nestedDefaults), ...outerTie, ...text });
  if (config.size("hidden_size_per_layer_input")) throw new Unsizable("it has embeddings in every layer");

  // Some models that embed are decoders whose attention was made to look both ways. PaliGemma's does so only
  // over its prompt, and has a cache.
  const { is_causal: causal, use_bidirectional_attention: bothWays } = config.values;
  const encoderOnly = type.encoderOnly === true || (!nested && (causal === false || bothWays === true));
  const layers = layersOf(config, type).map((blocks) =>
    encoderOnly ? blocks.map((block) => ({ ...block, cache: undefined })) : blocks,
  );
  const hidden = hiddenOf(config);
  const vocabulary = config.need("vocab_size", "padded_vocab_size");
  const positions = config.need("max_position_embeddings", "n_positions", "seq_length");
  const tied = config.values.tie_word_embeddings === true;
  const guessesAhead =
    config.size("num_nextn_predict_layers", "mtp_num_hidden_layers", "num_mtp_modules") ?? name === "qwen3_next";
  const everywhere = embedsInEveryStage.test(name);
  const lastLayer = sum((layers.at(-1) ?? []).flatMap(({ weights }) => weights.map(({ count }) => count)));
  // Such a layer can come with embeddings and a head of its own.
  const guessingLayer = lastLayer + 2 * hidden * (hidden + vocabulary);
  return {
    layers,
    ends: [
      {
        part: "kept",
        count: vocabulary * hidden,
        onlyAt: everywhere ? undefined : tied ? ["first", "last"] : ["first"],
      },
      ...encoderWeights(model, hidden),
      {
        part: "head",
        count: tied || encoderOnly ? 0 : vocabulary * hidden,
        onlyAt: everywhere && !headsInLastStage.test(name) ? undefined : ["last"],
      },
      { part: "kept", count: (2 * layers.length + 1) * hidden, shards: 1 },
    ],
    rotations: type.unrotated ? 0 : rotationsOf(config, positions),
    ungated: type.ungated === true,
    encoderOnly,
    hidden,
    heads: headsOf(config),
    vocabulary,
    length: name.startsWith("gemma3")
      ? positions
      : scaledPositions(config, config.size("model_max_length") ?? positions),
    attendsWithinPictures: nested && (bothWays === "vision" || /^(gemma3|paligemma)$/.test(String(model.model_type))),
    videoTokens: nested && bothWays === "vision" ? gemmaVideoTokens : undefined,
    // Nothing bounds a checkpoint of 32-bit numbers, which are halved.
    surplus:
      (model.dtype ?? model.torch_dtype) === "float32"
        ? Infinity
        : 2 * (Number(tied) * vocabulary * hidden + Number(guessesAhead) * guessingLayer),
  };
}
