// What a card has left for the KV cache, once it holds the weights.
import type { RoleSettings } from "../../settings/graphs/role.ts";
import { amountIn, switchIn } from "../args/read.ts";
import type { Architecture } from "../model/architecture.ts";
import { GiB } from "../model/block.ts";
import { cardsOf, layoutOf } from "../roles/layout.ts";
import type { Batch } from "./batch.ts";
import { type Card, utilizationOf } from "./card.ts";

// What a process and its collectives take was read from vLLM's logs on H100 and L40S cards.
const collectivesGiBOn = ({ memoryGiB }: Card) => (memoryGiB >= 70 ? 1.85 : 0.75);
const processGiB = 0.25;
const samplerBytesPerLogit = 14;

export const fixedCacheFlag = "--kv-cache-memory-bytes";

/** The size that replaces the profiled one. Gaudi's worker does not read the flag. */
export function fixedCacheGiB({ gaudi }: Card, { args }: RoleSettings): number | undefined {
  const bytes = gaudi ? undefined : amountIn(args, fixedCacheFlag);
  return bytes && bytes / GiB;
}

/** Between the weights and the free memory in vllm-gaudi's two published logs. */
export const gaudiProfileGiB = 0.4;

function gaudiGraphShare({ env, args }: RoleSettings): number {
  if (switchIn(args, "--enforce-eager")) return 0;
  const typed = parseFloat(env?.VLLM_GRAPH_RESERVED_MEM ?? "");
  return typed >= 0 && typed <= 1 ? typed : 0.1;
}

/** The peak of vLLM's trial run: the widest layer, or sampling over the vocabulary, whichever takes more. */
function activationBytes(architecture: Architecture, { sequences, tokens }: Batch, settings: RoleSettings): number {
  const { layers, hidden, encoderOnly } = architecture;
  const vocabulary = encoderOnly ? 0 : architecture.vocabulary;
  const perToken = tokens * (settings.dtype === "float32" ? 4 : 2);
  const widest = (experts: boolean) =>
    Math.max(
      0,
      ...layers
        .flat()
        .map(({ weights, working = 0 }) => (weights.some((each) => each.experts) === experts ? working : 0)),
    ) / (settings.tensorParallel ?? 1);
  const forward = perToken * (widest(false) + 4 * hidden);
  const sampling = Math.min(sequences, tokens) * vocabulary * samplerBytesPerLogit + perToken * 3 * hidden;
  // The experts' workspace is kept between steps.
  return Math.max(forward, sampling) + perToken * widest(true);
}

/** Negative where the weights do not fit. */
export function kvGiBOn(
  card: Card,
  weightsGiB: number,
  architecture: Architecture,
  settings: RoleSettings,
  batch: Batch,
): number {
  const utilization = utilizationOf(card, settings);
  if (card.gaudi)
    return (card.memoryGiB - weightsGiB - gaudiProfileGiB) * utilization * (1 - gaudiGraphShare(settings));
  const fixed = fixedCacheGiB(card, settings);
  if (fixed) return weightsGiB + fixed + processGiB <= card.memoryGiB ? fixed : 0;
  const collectives = cardsOf(layoutOf(settings)) > 1 ? collectivesGiBOn(card) : 0;
  return (
    card.memoryGiB * utilization -
    weightsGiB -
    activationBytes(architecture, batch, settings) / GiB -
    processGiB -
    collectives
  );
}
