// Which parts of a model a quantization touches.
import type { Tree } from "../../settings/merge.ts";
import type { Part } from "./block.ts";

export interface Quantization {
  method: string;
  /** Bytes for one weight, with its share of the scales. */
  bytes: number;
  /** The same for experts, where that depends on the columns that each card has of them. */
  expertBytes?: (columns: number) => number;
  covers(part: Part, layer?: number): boolean;
}

// Lists of what to leave alone hold names, globs or regular expressions. They are read for their words, never run.
const tooSmallToCount =
  /norm|indexer|conv1d|bias|router|gate\W*$|gates_proj|in_proj_(a|b|ba)$|kv_a_proj|mtp|vis(ion|ual)|audio|projector/;
const partWords: [RegExp, Part[]][] = [
  [/shared_(expert|mlp)/, ["shared"]],
  [/expert/, ["experts"]],
  [/linear_attn|mamba|mixer\W+(in|out)_proj/, ["mixer"]],
  [/attn|attention|mixer\W+[qkvo]_proj/, ["attention"]],
  [/mlp|feed_forward/, ["mlp"]],
  [/layers\W+\d+\W*$/, ["attention", "mixer", "mlp", "experts", "shared"]],
];

/** The modules that a `quantization_config` lists as left in 16 bits. */
export const ignoredIn = (settings: Tree): unknown[] =>
  ["ignore", "modules_to_not_convert", "ignored_layers", "exclude_modules", "llm_int8_skip_modules"].flatMap(
    (key) => settings[key],
  );

export const moduleNames = (list: unknown[]): string[] =>
  list.filter((name): name is string => typeof name === "string" && name.length < 200);

/** `mlp` for that part of every layer, and `mlp 3` for that of one. */
function partsNamed(names: string[]): Set<string> {
  return new Set(
    names.flatMap((name) => {
      const layer = /layers\\?\.(\d+)/.exec(name)?.[1];
      const parts = tooSmallToCount.test(name) ? [] : (partWords.find(([words]) => words.test(name))?.[1] ?? []);
      return parts.map((part) => (layer ? `${part} ${layer}` : part));
    }),
  );
}

/** Covers every part of the language model but those of the `ignored` modules. */
export function coverage(method: string, settings: Tree, ignored: string[]): Quantization["covers"] {
  const exempt = partsNamed(ignored);
  const expertsOnly = method === "mxfp4" || method === "experts_int8";
  return (part, layer) => {
    if (expertsOnly) return part === "experts";
    if (part === "head") return settings.lm_head === true;
    return part !== "kept" && part !== "encoder" && !exempt.has(part) && !exempt.has(`${part} ${layer}`);
  };
}
