// What the recurrent layers of a model ask of the batch, and the values that Tandem chooses so that vLLM starts.
import { vllmSince } from "../../catalog/vllm/releases.ts";
import type { RoleSettings } from "../../settings/graphs/role.ts";
import { jsonIn, switchIn, valueIn, wordIn } from "../args/read.ts";
import type { Model } from "../model/index.ts";
import { withArgs } from "../roles/user-args.ts";
import { isAmong } from "../roles/vllm-release.ts";
import { batchFlag, defaultBatchTokens } from "./batch.ts";
import { type Card, stateCachingOf } from "./card.ts";
import { fitModel } from "./index.ts";
import { roundUp } from "./weights.ts";

// The plan's count of blocks is an estimate, and a worker with too few stops at start.
const safeShareOfBlocks = 0.7;

/** The tokens of a block, where one step must hold a whole one: with prefix caching for recurrent layers, before 0.27. */
export function alignedBlockTokens(model: Model, card: Card, settings: RoleSettings): number | undefined {
  if (!model.architecture || isAmong(card.vllm, { since: vllmSince.splitsStateBlocks })) return undefined;
  const isAligned = stateCachingOf(model.architecture, card, settings) === "align";
  return isAligned ? fitModel(model, card, settings)?.cache.blockTokens : undefined;
}

/** What a batch's tokens must be a multiple of: on Gaudi, the chunk of a recurrent layer (extension/bucketing/common.py). */
export function batchStepOf({ architecture }: Model, { gaudi }: Card): number {
  const state = architecture?.layers.flat().find((block) => block.state)?.state;
  return gaudi && state ? state.chunk : 1;
}

/** Whether vLLM captures graphs of whole decoding steps, for which each sequence's state must have a block of its own. */
export function needsBlockForEachSequence({ hybrid }: Model, card: Card, { args, env }: RoleSettings): boolean {
  if (!hybrid || card.gaudi || switchIn(args, "--enforce-eager")) return false;
  const hasGraphs = isAmong(card.vllm, { since: vllmSince.xpuGraphs }) || env?.VLLM_XPU_ENABLE_XPU_GRAPH === "1";
  const usualMode = /^[01]$/.test(valueIn(args, "--optimization-level") ?? "") ? "PIECEWISE" : "FULL";
  const mode = jsonIn(args, "--compilation-config")?.cudagraph_mode ?? usualMode;
  return hasGraphs && /FULL/i.test(String(mode));
}

/** Fewer sequences than vLLM's default, where the stack sets none and the cache has too few blocks for that. */
export function safeSequences(model: Model, card: Card, given: RoleSettings): number | undefined {
  const settings = withArgs(given);
  if (settings.maxNumSeqs || !needsBlockForEachSequence(model, card, settings)) return undefined;
  const fit = fitModel(model, card, settings);
  if (!fit || fit.blocks === 0) return undefined;
  const room = Math.max(1, fit.blocks * safeShareOfBlocks);
  // A power of two stays the same, and so keeps the pod, when the estimate moves a little.
  return room < fit.batch.sequences ? 2 ** Math.floor(Math.log2(room)) : undefined;
}

/** A larger batch than vLLM's default, where the stack sets none and vLLM would stop on its own. */
export function neededBatchTokens(model: Model, card: Card, given: RoleSettings): number | undefined {
  const settings = withArgs(given);
  if (wordIn(settings.args, batchFlag)) return undefined;
  const byDefault = defaultBatchTokens(model.architecture, card, settings);
  const least = Math.max(byDefault, settings.maxNumSeqs ?? 0, alignedBlockTokens(model, card, settings) ?? 0);
  const needed = roundUp(least, batchStepOf(model, card));
  return needed > byDefault ? needed : undefined;
}
