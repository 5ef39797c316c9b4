// The numbers of cards over which vLLM can split a model's layers.
import { finestExpertBlock, vllmSince } from "../../catalog/vllm/releases.ts";
import type { RoleSettings } from "../../settings/graphs/role.ts";
import type { Side } from "../model/block.ts";
import type { Model } from "../model/index.ts";
import { copiesSharedExperts, layoutOf } from "../roles/layout.ts";
import { withArgs } from "../roles/user-args.ts";
import { isAmong } from "../roles/vllm-release.ts";
import type { Card } from "./card.ts";
import { type Loading, loadingOf } from "./loading.ts";
import { roundUp } from "./weights.ts";

const mostCards = 64;

export interface Misfit {
  side: Side;
  /** The cards that share that side. */
  cards: number;
  /** Where they divide it, and cut through weights that share a scale: each card's columns, and those of one scale. */
  cut?: { columns: number; granule: number };
}

/** The columns of a side that share their scales, and so must stay on one card. */
function granuleOf({ part, outputOnly }: Side, { format, online, method }: Loading, card: Card): number {
  if (!format || online) return 1;
  if (format.block) {
    const finer = part === "experts" && method === "fp8" && isAmong(card.vllm, { since: vllmSince.finerExpertBlocks });
    return finer ? Math.min(format.block, finestExpertBlock) : format.block;
  }
  if (outputOnly || !format.group) return 1;
  // AWQ would take the same way as GPTQ, through a kernel that asks for CUDA.
  return part === "experts" && method !== "compressed-tensors" && method !== "awq"
    ? Math.min(format.group, finestExpertBlock)
    : format.group;
}

/** The first thing that vLLM could not split as the settings ask. */
export function undivided(model: Model, card: Card, settings: RoleSettings): Misfit | undefined {
  if (!model.architecture) return undefined;
  const { heads, layers, vocabulary } = model.architecture;
  const { tensor, data, wholeExperts } = layoutOf(settings);
  const ways = {
    experts: wholeExperts ? 1 : tensor * data,
    shared: copiesSharedExperts(layoutOf(settings)) ? 1 : tensor,
  };
  const cardsOf = ({ part }: Side) => (part === "experts" || part === "shared" ? ways[part] : tensor);
  const loading = loadingOf(model, card, withArgs(settings));
  const misfit = (side: Side, layer?: number): Misfit | undefined => {
    const cards = cardsOf(side);
    if (side.units % cards !== 0 && !(side.copied && cards % side.units === 0)) return { side, cards };
    const columns = Math.ceil(side.units / cards) * side.columns;
    // A matrix that stays whole may end in part of a block, but for those of experts.
    const granule =
      (cards > 1 || side.part === "experts") && loading.format?.covers(side.part, layer)
        ? granuleOf(side, loading, card)
        : 1;
    return granule > 1 && columns % granule !== 0 ? { side, cards, cut: { columns, granule } } : undefined;
  };
  const whole = (what: string, units: number) => misfit({ what, units, part: "kept", columns: 1 });
  // Most sizes fail on the heads, so those come first.
  const found =
    whole("attention heads", heads) ??
    layers
      .flatMap((blocks, layer) => blocks.flatMap(({ sides }) => sides.map((side) => misfit(side, layer))))
      .find(Boolean);
  return found?.side.what.endsWith("heads")
    ? found
    : (whole("rows of the vocabulary", roundUp(vocabulary, 64)) ?? found);
}

export const tensorParallelSizes = (model: Model, card: Card, settings: RoleSettings): number[] =>
  Array.from({ length: model.architecture ? mostCards : 0 }, (_, index) => index + 1).filter(
    (tensorParallel) => !undivided(model, card, { ...settings, tensorParallel }),
  );
