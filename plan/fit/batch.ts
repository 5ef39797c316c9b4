// What vLLM's scheduler takes in one step (engine/arg_utils.py and config/scheduler.py).
import { vllmSince } from "../../catalog/vllm/releases.ts";
import type { RoleSettings } from "../../settings/graphs/role.ts";
import { amountIn, jsonIn, switchIn, valueIn } from "../args/read.ts";
import type { Architecture } from "../model/architecture.ts";
import { isAmong } from "../roles/vllm-release.ts";
import type { Card } from "./card.ts";

export interface Batch {
  sequences: number;
  tokens: number;
}

export const batchFlag = "--max-num-batched-tokens";

/** vLLM takes a larger batch on cards from 70 GiB on. Gaudi's plugin reports no memory, to get the smaller one. */
const defaultBatchOn = ({ gaudi, memoryGiB }: Card): Batch =>
  !gaudi && memoryGiB >= 70 ? { sequences: 1024, tokens: 8192 } : { sequences: 256, tokens: 2048 };

/** Whether a prompt may be read over several steps. An encoder reads its text at once. */
export const chunksPrompts = (architecture: Architecture | undefined, { args }: RoleSettings): boolean =>
  switchIn(args, "--enable-chunked-prefill") ?? !architecture?.encoderOnly;

/** The tokens of a batch where no flag says. The settings must hold what their `args` say. */
export function defaultBatchTokens(architecture: Architecture | undefined, card: Card, settings: RoleSettings): number {
  const usual = defaultBatchOn(card);
  const length = settings.maxModelLen ?? architecture?.length ?? Infinity;
  const sequences = settings.maxNumSeqs ?? usual.sequences;
  const wholePrompt = chunksPrompts(architecture, settings) || length === Infinity ? 0 : length;
  const wholeVideo = isAmong(card.vllm, { since: vllmSince.batchHoldsVideo }) ? (architecture?.videoTokens ?? 0) : 0;
  return Math.min(sequences * length, Math.max(usual.tokens, wholePrompt, wholeVideo));
}

/** The batch that vLLM ends up with. Where the sequences outnumber the default's tokens, Tandem asks for that many. */
export function batchOf(architecture: Architecture, card: Card, settings: RoleSettings): Batch {
  const { args, maxNumSeqs } = settings;
  const tokens =
    amountIn(args, batchFlag) ?? Math.max(defaultBatchTokens(architecture, card, settings), maxNumSeqs ?? 0);
  return { sequences: maxNumSeqs ?? Math.min(defaultBatchOn(card).sequences, tokens), tokens };
}

/** The method of speculation, where there is one. A draft model without a method is `unknown`: vLLM tells by its config. */
export function speculationOf({ args, ngramSpeculation }: RoleSettings): string | undefined {
  const config = jsonIn(args, "--speculative-config");
  const method = valueIn(args, "--spec-method") ?? config?.method;
  if (typeof method === "string") return method;
  const model = valueIn(args, "--spec-model") ?? config?.model;
  if (model) return model === "ngram" || model === "[ngram]" ? "ngram" : "unknown";
  return ngramSpeculation && "ngram";
}

/** How many tokens each step guesses. Nothing where the stack does not say. */
export function guessedTokens({ args, ngramSpeculation }: RoleSettings): number | undefined {
  const inConfig = jsonIn(args, "--speculative-config")?.num_speculative_tokens;
  return amountIn(args, "--spec-tokens") ?? (Number(inConfig) || ngramSpeculation?.tokens);
}

/** The tokens of all batches that are under way at once: one for each stage, or two where the next is scheduled early. */
export function tokensInFlight(batch: Batch, card: Card, settings: RoleSettings): number {
  if (!isAmong(card.vllm, { since: vllmSince.reservesInFlight })) return batch.tokens;
  const schedulesEarly = switchIn(settings.args, "--async-scheduling") ?? speculationOf(settings) !== "ngram";
  return batch.tokens * Math.max(settings.pipelineParallel ?? 1, schedulesEarly ? 2 : 1);
}
