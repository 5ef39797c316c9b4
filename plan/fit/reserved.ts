// The size of a model as the first release of Tandem counted it. A pod's memory request comes from it, and a changed
// pod reloads its model, so nothing here may get finer. Whether a model fits is decided in index.ts.
import type { RoleSettings } from "../../settings/graphs/role.ts";
import { isTree, type Tree } from "../../settings/merge.ts";
import type { Architecture } from "../model/architecture.ts";
import type { Weights } from "../model/block.ts";
import { readConfig, treeAt } from "../model/config.ts";
import type { Model } from "../model/index.ts";
import { coverage, ignoredIn, moduleNames, type Quantization } from "../model/quantization.ts";
import { layoutOf } from "../roles/layout.ts";
import type { Card } from "./card.ts";
import { type Fit, fitStages } from "./stages.ts";
import { weightBytes } from "./weights.ts";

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

function quantizationOf(settings: Tree): Quantization | undefined {
  const method = String(settings.quant_method).toLowerCase();
  const bytes = bytesOf(method, settings);
  return bytes ? { method, bytes, covers: coverage(method, settings, moduleNames(ignoredIn(settings))) } : undefined;
}

function coarse(architecture: Architecture): Architecture {
  const counted = (list: Weights[]) => list.filter(({ refinement }) => !refinement);
  const layers = architecture.layers.map((layer) => layer.map((each) => ({ ...each, weights: counted(each.weights) })));
  return { ...architecture, layers, ends: counted(architecture.ends), moreRotations: 0 };
}

export function reservedFit(model: Model, card: Card, given: RoleSettings): Fit | undefined {
  if (!model.architecture) return undefined;
  const architecture = coarse(model.architecture);
  const settings = { ...given, args: given.args?.filter((arg) => /^--enforce[-_]eager$/.test(arg)) };
  const stored = architecture.quantizationConfig && quantizationOf(architecture.quantizationConfig);
  const exact = model.source?.weightBytes;
  const ratio = exact && exact / weightBytes(architecture, { cards: 1, numberBytes: 2, quantization: stored });
  if (architecture.quantizationConfig && !stored && !ratio) return undefined;
  const loaded = architecture.quantizationConfig ? stored : quantizationOf({ quant_method: settings.quantization });
  const unpacked = card.gaudi && loaded?.method === "mxfp4" && settings.env?.HPU_MXFP4_NATIVE !== "1";
  const { tensor, data, wholeExperts } = layoutOf(settings);
  return fitStages(architecture, card, settings, {
    cards: tensor,
    expertCards: tensor * data,
    wholeExperts,
    numberBytes: settings.dtype === "float32" ? 4 : 2,
    quantization: unpacked ? undefined : loaded,
    padding: card.gaudi ? undefined : { hidden: 256, width: 128 },
    correction: !ratio || (ratio > 1 && architecture.surplus > 0) ? 1 : ratio,
  });
}
