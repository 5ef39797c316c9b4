// How a checkpoint stores its weights, as vLLM reads its `quantization_config`.
import { modeloptMethods } from "../../catalog/vllm/methods.ts";
import type { Scheme } from "../../catalog/vllm/platforms.ts";
import { isTree, type Tree } from "../../settings/merge.ts";
import { readConfig, textConfigOf, treeAt } from "./config.ts";
import { coverage, ignoredIn, moduleNames, type Quantization } from "./quantization.ts";

/** How the numbers of one matrix are stored. */
interface Encoding {
  scheme?: Scheme;
  /** Bytes for one weight, with its share of the scales. */
  bytes: number;
  /** That share. */
  scaleBytes?: number;
  expertBytes?: Quantization["expertBytes"];
  /** Weights share a scale in squares with this side, which a card must hold whole. */
  block?: number;
  /** The same for runs of this length along a matrix's input. */
  group?: number;
  /** Each group has a zero point of its own. */
  asymmetric?: boolean;
  /** The inputs of a group are not neighbours, but alike in their activations. */
  reordered?: boolean;
}

export interface Format extends Partial<Encoding> {
  /** The method that vLLM chooses for it. Empty where the config does not say. */
  method: string;
  /** vLLM chooses it whatever `--quantization` says. */
  forced: boolean;
  covers: Quantization["covers"];
  /** It has scales for a KV cache in FP8, which vLLM then uses unless it is told a type. */
  fp8Cache: boolean;
}

const fp8 = (block: unknown): Encoding => ({
  scheme: "fp8",
  bytes: 1,
  block: Array.isArray(block) ? readConfig({ side: block[0] }).size("side") : undefined,
});
const mxfp4: Encoding = { scheme: "mxfp4", bytes: (4 + 8 / 32) / 8 };
const mxfp8: Encoding = { scheme: "mxfp8", bytes: (8 + 8 / 32) / 8 };
const nvfp4: Encoding = { scheme: "nvfp4", bytes: (4 + 8 / 16) / 8 };
const integerSchemes: Record<number, Scheme> = { 2: "int2", 3: "int3", 4: "int4", 8: "int8" };

/** A group shares a 16-bit scale and, where the format has one, a zero point of the weights' own width. */
function integers(bits: number, group: number | undefined, zeroPoint: boolean): Encoding {
  const scaleBytes = group ? (16 + (zeroPoint ? bits : 0)) / group / 8 : 0;
  return { scheme: integerSchemes[bits], bytes: bits / 8 + scaleBytes, scaleBytes, group };
}

function encodingOfGroup(layers: Tree): Encoding | undefined {
  const { size, values } = readConfig(treeAt(layers, "weights") ?? {});
  const [bits, group] = [size("num_bits"), size("group_size")];
  if (values.type === "float" && bits === 4) return group === 32 ? mxfp4 : nvfp4;
  // Each row has a 32-bit scale, which counts where a card has few columns of an expert.
  const rowScales = values.strategy === "channel" && { expertBytes: (columns: number) => 1 + 4 / (3 * columns) };
  if (values.type === "float") return group === 32 ? mxfp8 : { ...fp8(values.block_structure), ...rowScales };
  const asymmetric = values.symmetric === false;
  const reordered = values.actorder === true || /^(group|dynamic)$/i.test(String(values.actorder));
  const encoding = bits ? { ...integers(bits, group, asymmetric), asymmetric, reordered } : undefined;
  return encoding && bits === 8 && treeAt(layers, "input_activations")
    ? { ...encoding, ...rowScales, scheme: "w8a8" }
    : encoding;
}

function encodingOf(method: string, settings: Tree): Encoding | undefined {
  const { size } = readConfig(settings);
  if (/^(fp8|fbgemm_fp8|ptpc_fp8)$/.test(method)) return fp8(settings.weight_block_size);
  if (method === "experts_int8") return { bytes: 1 };
  if (method === "mxfp4") return mxfp4;
  if (method === "mxfp8") return mxfp8;
  if (method === "bitsandbytes") return { bytes: settings.load_in_8bit === true ? 1 : integers(4, 64, false).bytes };
  if (/^(awq|gptq|auto-round)/.test(method)) {
    const group = "group_size" in settings ? size("group_size") : (size("q_group_size") ?? 128);
    const bits = size("bits", "w_bit") ?? 4;
    const encoding = integers(bits, group, true);
    // vLLM halves the groups of experts until they divide a card's columns (quantization/moe_wna16.py).
    const expertBytes = (columns: number) => {
      const halved = group && columns % group !== 0 && [group / 2, group / 4].find((each) => columns % each === 0);
      return halved ? integers(bits, halved, false).bytes : encoding.bytes;
    };
    const asymmetric = method.startsWith("awq") ? settings.zero_point !== false : settings.sym === false;
    const reordered = settings.desc_act === true && group !== undefined;
    // Where inputs are reordered, every card keeps every group's scale.
    return { ...encoding, expertBytes, asymmetric, reordered, group: reordered ? undefined : group };
  }
  const groups = Object.values(treeAt(settings, "config_groups") ?? {}).filter(isTree);
  const [first, ...rest] = groups.map(encodingOfGroup);
  // Groups of different widths cannot be told apart here.
  if (groups.length > 0) return rest.every((each) => each?.bytes === first?.bytes) ? first : undefined;
  const algorithm = String(settings.quant_algo);
  return /^FP8/.test(algorithm)
    ? fp8(undefined)
    : /NVFP4/.test(algorithm)
      ? nvfp4
      : algorithm === "MXFP8"
        ? mxfp8
        : undefined;
}

/** GPTQ marks what it leaves alone with `-:` in `dynamic`, and AutoRound with 16 bits in `extra_config`. */
function ignoredModules(settings: Tree): string[] {
  const skipped = Object.keys(treeAt(settings, "dynamic") ?? {}).filter((pattern) => pattern.startsWith("-:"));
  const wide = Object.entries(treeAt(settings, "extra_config") ?? {}).flatMap(([name, own]) =>
    isTree(own) && Number(own.bits) >= 16 ? name : [],
  );
  // A bare "attn" is also a part of "linear_attn".
  return moduleNames([...ignoredIn(settings), ...skipped, ...wide]).flatMap((name) =>
    /(?<![a-z_])attn\W*$/.test(name) ? [name, name.replace("attn", "linear_attn")] : name,
  );
}

function methodOf(named: string, settings: Tree, modelType: unknown): string | undefined {
  if (named === "auto-round") return "inc";
  if (named === "mxfp4" && modelType === "gpt_oss") return "gpt_oss_mxfp4";
  if (named === "fp8" && modelType === "deepseek_v4") return "deepseek_v4_fp8";
  if (!named.startsWith("modelopt")) return undefined;
  const algorithm = String(settings.quant_algo).toUpperCase();
  return modeloptMethods.find(([pattern]) => pattern.test(algorithm))?.[1] ?? "modelopt";
}

export function readFormat(given: Tree, modelType?: unknown): Format {
  // Older ModelOpt nests its settings, and names only itself.
  const nested = treeAt(given, "quantization");
  const settings = nested ? { quant_method: treeAt(given, "producer")?.name, ...given, ...nested } : given;
  const named = typeof settings.quant_method === "string" ? settings.quant_method.toLowerCase() : "";
  const forced = methodOf(named, settings, modelType);
  const ignored = ignoredModules(settings);
  const covers = coverage(named, settings, ignored);
  // The tools that make integers in groups leave encoders alone without saying so.
  const encoding = encodingOf(named, settings);
  const coversEncoder = !/^int/.test(encoding?.scheme ?? "int") && !ignored.some((name) => /vis(ion|ual)/.test(name));
  return {
    ...(encoding ?? (JSON.stringify(settings).includes("NVFP4") && { scheme: "nvfp4" })),
    method: forced ?? named.replace("compressed_tensors", "compressed-tensors"),
    forced: forced !== undefined,
    fp8Cache:
      treeAt(settings, "kv_cache_scheme")?.num_bits === 8 || /^fp8$/i.test(String(settings.kv_cache_quant_algo)),
    covers: (part, layer) => (part === "encoder" ? coversEncoder : covers(part, layer)),
  };
}

export const quantizationConfigOf = (config: Tree): Tree | undefined =>
  treeAt(config, "quantization_config", "compression_config") ?? treeAt(textConfigOf(config), "quantization_config");
