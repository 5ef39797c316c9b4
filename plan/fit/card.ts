// A card with the vLLM that drives it, and the defaults that follow from the two.
import { type Platform, platforms } from "../../catalog/vllm/platforms.ts";
import { vllmSince } from "../../catalog/vllm/releases.ts";
import type { RoleSettings } from "../../settings/graphs/role.ts";
import { switchIn, valueIn } from "../args/read.ts";
import type { Architecture } from "../model/architecture.ts";
import { isAmong } from "../roles/vllm-release.ts";

export interface Card {
  gaudi: boolean;
  memoryGiB: number;
  /** The release of vLLM that drives it, where that is known. */
  vllm?: string;
  /** Dynamo starts that vLLM, with defaults of its own. */
  underDynamo?: boolean;
}

export const platformOf = ({ gaudi }: Card): Platform => platforms[gaudi ? "gaudi" : "xpu"];

/** The share of the card's memory that vLLM takes. */
export const utilizationOf = ({ vllm }: Card, { memoryUtilization }: RoleSettings): number =>
  memoryUtilization ?? (isAmong(vllm, { since: vllmSince.largerUtilization }) ? 0.92 : 0.9);

/**
 * Which states of its recurrent layers a model keeps for prefix caching: none, the one at the last whole block, or
 * one at every block. These are the values of vLLM's `--mamba-cache-mode`.
 */
export function stateCachingOf({ layers }: Architecture, card: Card, settings: RoleSettings): "none" | "align" | "all" {
  const kind = layers.flat().find(({ state }) => state)?.state?.kind;
  const byDefault = card.underDynamo || isAmong(card.vllm, { since: vllmSince.cachesStates });
  const caches = switchIn(settings.args, "--enable-prefix-caching") ?? settings.prefixCaching ?? byDefault;
  if (!kind || !caches) return "none";
  if (card.gaudi || kind !== "mamba") return "align";
  const typed = valueIn(settings.args, "--mamba-cache-mode");
  if (typed === "all" || typed === "align") return typed;
  return isAmong(card.vllm, { since: vllmSince.alignsMambaStates }) ? "align" : "all";
}
