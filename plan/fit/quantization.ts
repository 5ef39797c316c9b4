import { isTree, type Tree } from "../../spec/merge.ts";
import type { Part } from "./block.ts";
import { readConfig, treeAt } from "./config.ts";

export interface Quantization {
  method: string;
  /** Bytes for one weight, with its share of the scales. */
  bytes: number;
  covers(part: Part, layer?: number): boolean;
}

/** A group of weights shares a 16-bit scale and, where the format has one, a zero point of the weights' own width. */
const grouped = (bits: number, group: number | undefined, zeroPoint = false) =>
  (bits + (group ? (16 + (zeroPoint ? bits : 0)) / group : 0)) / 8;
const mxfp4 = (4 + 8 / 32) / 8;
const nvfp4 = (4 + 8 / 16) / 8;

/** compressed-tensors and ModelOpt describe groups of layers. Groups of different widths cannot be told apart here. */
function bytesOfGroups(settings: Tree): number | undefined {
  const sizes = Object.values(treeAt(settings, "config_groups") ?? {}).map((group) => {
    const weights = readConfig((isTree(group) && treeAt(group, "weights")) || {});
    const [bits, size] = [weights.size("num_bits"), weights.size("group_size")];
    if (bits === 4 && weights.values.type === "float") return size === 32 ? mxfp4 : nvfp4;
    return bits && grouped(bits, size, weights.values.symmetric === false);
  });
  if (sizes.length > 0) return new Set(sizes).size === 1 ? sizes[0] : undefined;
  return settings.quant_algo === "FP8" ? 1 : settings.quant_algo === "NVFP4" ? nvfp4 : undefined;
}

function bytesOf(method: string, settings: Tree): number | undefined {
  const { size } = readConfig(settings);
  if (/^(fp8|fbgemm_fp8|ptpc_fp8|inc|experts_int8)$/.test(method)) return 1;
  if (method === "mxfp4") return mxfp4;
  if (method === "bitsandbytes") return settings.load_in_8bit === true ? 1 : grouped(4, 64);
  if (/^(awq|gptq|auto-round)/.test(method)) {
    const group = "group_size" in settings ? size("group_size") : 128;
    return grouped(size("bits", "w_bit") ?? 4, group, method.startsWith("awq"));
  }
  return bytesOfGroups(settings);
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

/** `mlp` for that part of every layer, and `mlp 3` for that of one. */
function exemptions(settings: Tree): Set<string> {
  const names = ["ignore", "modules_to_not_convert", "ignored_layers", "exclude_modules", "llm_int8_skip_modules"]
    .flatMap((key) => settings[key])
    .filter((name): name is string => typeof name === "string" && name.length < 200 && !tooSmallToCount.test(name));
  return new Set(
    names.flatMap((name) => {
      const layer = /layers\\?\.(\d+)/.exec(name)?.[1];
      const parts = partWords.find(([words]) => words.test(name))?.[1] ?? [];
      return parts.map((part) => (layer ? `${part} ${layer}` : part));
    }),
  );
}

/** Reads a `quantization_config`; or returns nothing where its format is not known. */
export function readQuantization(settings: Tree): Quantization | undefined {
  const method = String(settings.quant_method).toLowerCase();
  const bytes = bytesOf(method, settings);
  const exempt = exemptions(settings);
  const expertsOnly = method === "mxfp4" || method === "experts_int8";
  const covers: Quantization["covers"] = (part, layer) => {
    if (expertsOnly) return part === "experts";
    if (part === "head") return settings.lm_head === true;
    return part !== "kept" && !exempt.has(part) && !exempt.has(`${part} ${layer}`);
  };
  return bytes ? { method, bytes, covers } : undefined;
}
