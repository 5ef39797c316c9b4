// What a card has left for the KV cache, once it holds the weights.
import { type Platform, platforms } from "../../catalog/vllm/platforms.ts";
import type { RoleSettings } from "../../settings/graphs/role.ts";
import type { Architecture } from "../model/architecture.ts";
import { GiB } from "../model/block.ts";
import { cardsOf, layoutOf } from "../roles/layout.ts";
import { amountIn, switchIn } from "../args/read.ts";

export interface Card {
  gaudi: boolean;
  memoryGiB: number;
  /** The release of vLLM that drives it, where that is known. */
  vllm?: string;
}

export const platformOf = ({ gaudi }: Card): Platform => platforms[gaudi ? "gaudi" : "xpu"];

// vLLM's default was 0.9 and is now 0.92. The lower one never promises too much.
export const utilizationOf = ({ memoryUtilization = 0.9 }: RoleSettings): number => memoryUtilization;

// vLLM profiles a larger batch on cards from 70 GiB on. What a process and its collectives take was read from
// vLLM's logs on H100 and L40S cards, as no complete log of an XPU is published.
const largeCard = { sequences: 1024, tokens: 8192, collectivesGiB: 1.85 };
const smallCard = { sequences: 256, tokens: 2048, collectivesGiB: 0.75 };
const processGiB = 0.25;
const samplerBytesPerLogit = 14;

export function batchOf({ memoryGiB }: Card, { args }: RoleSettings): typeof largeCard {
  const usual = memoryGiB >= 70 ? largeCard : smallCard;
  return { ...usual, tokens: amountIn(args, "--max-num-batched-tokens") ?? usual.tokens };
}

export const fixedCacheFlag = "--kv-cache-memory-bytes";

/** The size that replaces the profiled one. Gaudi's worker does not read the flag. */
export function fixedCacheGiB({ gaudi }: Card, { args }: RoleSettings): number | undefined {
  const bytes = gaudi ? undefined : amountIn(args, fixedCacheFlag);
  return bytes && bytes / GiB;
}

// Between the weights and the free memory in vllm-gaudi's two published logs.
const gaudiProfileGiB = 0.4;

function gaudiGraphShare({ env, args }: RoleSettings): number {
  if (switchIn(args, "--enforce-eager")) return 0;
  const typed = parseFloat(env?.VLLM_GRAPH_RESERVED_MEM ?? "");
  return typed >= 0 && typed <= 1 ? typed : 0.1;
}

/** The peak of vLLM's trial run: the widest layer, or sampling over the vocabulary, whichever takes more. */
function activationBytes(architecture: Architecture, card: Card, settings: RoleSettings): number {
  const { layers, hidden, encoderOnly } = architecture;
  const vocabulary = encoderOnly ? 0 : architecture.vocabulary;
  const { sequences, tokens } = batchOf(card, settings);
  const perToken = tokens * (settings.dtype === "float32" ? 4 : 2);
  const widest = (experts: boolean) =>
    Math.max(
      0,
      ...layers
        .flat()
        .map(({ weights, working = 0 }) => (weights.some((each) => each.experts) === experts ? working : 0)),
    ) / (settings.tensorParallel ?? 1);
  const forward = perToken * (widest(false) + 4 * hidden);
  const sampling =
    Math.min(settings.maxNumSeqs ?? sequences, tokens) * vocabulary * samplerBytesPerLogit + perToken * 3 * hidden;
  // The experts' workspace is kept between steps.
  return Math.max(forward, sampling) + perToken * widest(true);
}

/** Negative where the weights do not fit. */
export function kvGiBOn(card: Card, weightsGiB: number, architecture: Architecture, settings: RoleSettings): number {
  const utilization = utilizationOf(settings);
  if (card.gaudi)
    return (card.memoryGiB - weightsGiB - gaudiProfileGiB) * utilization * (1 - gaudiGraphShare(settings));
  const fixed = fixedCacheGiB(card, settings);
  if (fixed) return weightsGiB + fixed + processGiB <= card.memoryGiB ? fixed : 0;
  const collectives = cardsOf(layoutOf(settings)) > 1 ? batchOf(card, settings).collectivesGiB : 0;
  return (
    card.memoryGiB * utilization -
    weightsGiB -
    activationBytes(architecture, card, settings) / GiB -
    processGiB -
    collectives
  );
}
