// The smallest changes that make a model fit. Each is tried before it is named.
import type { RoleSettings } from "../../spec/schema/role.ts";
import type { Architecture } from "./architecture.ts";
import type { Card } from "./card.ts";
import { fitModel, type Model } from "./index.ts";
import { roundUp } from "./weights.ts";

const mostCards = 64;
// A shorter context is of little use, so it is not offered.
const shortestUseful = 2048;

/** What vLLM could not split over this many cards. */
export function undivided({ heads, layers, vocabulary }: Architecture, cards: number): string | undefined {
  if (heads % cards !== 0) return `${heads} attention heads`;
  // Cards may outnumber KV heads, and then hold copies.
  const uneven = layers.flat().find(({ cache }) => cache && cache.shards % cards !== 0 && cards % cache.shards !== 0);
  if (uneven) return `${uneven.cache?.shards} KV heads`;
  return roundUp(vocabulary, 64) % cards === 0 ? undefined : `vocabulary of ${vocabulary}`;
}

export const tensorParallelSizes = (architecture: Architecture): number[] =>
  Array.from({ length: mostCards }, (_, index) => index + 1).filter((cards) => !undivided(architecture, cards));

export const roundLength = (tokens: number): number => Math.floor(tokens / 1024) * 1024;

export type Change = Pick<RoleSettings, "tensorParallel" | "quantization" | "maxModelLen">;

/** Changes that each work by themselves: a shorter length, more cards, FP8, and only then several together. */
export function remedies(model: Model, card: Card, settings: RoleSettings): Change[] {
  if (!model.architecture) return [];
  const tried = (change: Change): Change[] => {
    const fit = fitModel(model, card, { ...settings, ...change });
    if (fit && fit.longest >= fit.length) return [change];
    return fit && fit.longest >= shortestUseful ? [{ ...change, maxModelLen: roundLength(fit.longest) }] : [];
  };
  const larger = tensorParallelSizes(model.architecture).filter((cards) => cards > (settings.tensorParallel ?? 1));
  const wider = (base: Change) => larger.flatMap((tensorParallel) => tried({ tensorParallel, ...base }));
  const fp8 = model.architecture.quantizationConfig || settings.quantization ? undefined : { quantization: "fp8" };
  const spread = wider({});
  const quantized = fp8 ? [...tried(fp8), ...wider(fp8)][0] : undefined;
  const fewest = spread[0]?.tensorParallel ?? Infinity;
  const found = [
    ...tried({}),
    spread.find(({ maxModelLen }) => !maxModelLen),
    tried({}).length > 0 ? undefined : spread[0],
    (quantized?.tensorParallel ?? 1) < fewest ? quantized : undefined,
  ].filter((change) => change !== undefined);
  return [...new Set(found)].sort((a, b) => Object.keys(a).length - Object.keys(b).length);
}
