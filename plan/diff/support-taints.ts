// Pods without cards tolerate the pools' taints by default, so a pool that comes or goes would change them all.
import type { Spec } from "../../settings/load.ts";
import { onPremises } from "../eks/cluster.ts";
import { planStack } from "../index.ts";
import type { Toleration } from "../types/pods.ts";

/** A toleration as kubectl writes its taint: `key=value:effect`. */
export function formatTaint({ key = "", value, effect }: Pick<Toleration, "key" | "value" | "effect">): string {
  const pair = value ? `${key}=${value}` : key;
  return effect ? `${pair}:${effect}` : pair;
}

export const taintsOf = (tolerations: Toleration[] = []): string[] => tolerations.map(formatTaint);

/** The settings with the taints that were deployed, for as long as those leave the support pods somewhere to run. */
export function keepSupportTaints(spec: Spec, deployed: string[]): Spec {
  const { settings } = spec;
  if (settings.support.taints) return spec;
  const { pools, graphs } = planStack(spec);
  const candidatePools = pools.filter((pool) => pool.nodeCount > 0 && (pool.settings.hybrid || !onPremises(settings)));
  const usesPools = graphs.some(({ roles }) => roles.some(({ pool }) => candidatePools.includes(pool)));
  const toleratesOne = candidatePools.some((pool) => pool.settings.taints.every((taint) => deployed.includes(taint)));
  if (usesPools && !toleratesOne) return spec;
  return { ...spec, settings: { ...settings, support: { ...settings.support, taints: deployed } } };
}
