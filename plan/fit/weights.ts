import type { Architecture } from "../model/architecture.ts";
import { sum, type Weights } from "../model/block.ts";
import type { Quantization } from "../model/quantization.ts";

/** How weights lie on a card. */
export interface Storage {
  cards: number;
  /** The cards that share the routed experts, where those are more: the tensor-parallel ones of every data rank. */
  expertCards?: number;
  wholeExperts?: boolean;
  wholeSharedExperts?: boolean;
  /** Bytes for a number that is not quantized. */
  numberBytes: number;
  quantization?: Quantization;
  /** What vLLM rounds the sides of MXFP4 experts up to, for its kernels. */
  padding?: { hidden: number; width: number };
  /** The checkpoint's exact size over the computed one. */
  correction?: number;
}

export const roundUp = (value: number, step: number): number => Math.ceil(value / step) * step;

function bytesOnCard({ part, count, shards = Infinity, experts }: Weights, storage: Storage, layer?: number): number {
  const { cards, expertCards = cards, wholeExperts, numberBytes, quantization, padding } = storage;
  const ways = !experts ? cards : wholeExperts ? experts.total / Math.ceil(experts.total / expertCards) : expertCards;
  const share = count / (part === "shared" && storage.wholeSharedExperts ? 1 : Math.min(ways, shards));
  if (!quantization?.covers(part, layer)) return share * numberBytes;
  if (!experts) return share * quantization.bytes;
  const [hidden, width] = [experts.hidden, experts.width / (wholeExperts ? 1 : expertCards)];
  if (!padding || quantization.method !== "mxfp4")
    return share * (quantization.expertBytes?.(width) ?? quantization.bytes);
  return (
    (share * quantization.bytes * roundUp(hidden, padding.hidden) * roundUp(width, padding.width)) / (hidden * width)
  );
}

/** Bytes of weights on each card. `scale` counts only a share of some. */
export function weightBytes(
  { layers, ends }: Architecture,
  storage: Storage,
  scale: (weights: Weights) => number = () => 1,
): number {
  const of = (list: Weights[], layer?: number) =>
    sum(list.map((each) => scale(each) * bytesOnCard(each, storage, layer)));
  return (
    of(ends) +
    sum(
      layers.map((blocks, layer) =>
        of(
          blocks.flatMap(({ weights }) => weights),
          layer,
        ),
      ),
    )
  );
}
