import { planStack } from "../../plan/index.ts";
import { deployedSecretVersions } from "../../plan/stack/secret-versions.ts";
import type { GraphPlan } from "../../plan/types/graphs.ts";
import type { Plan } from "../../plan/types/stack.ts";
import type { Observation } from "../../release/cluster.ts";

/** The graphs with the generations that an `up` would give them, were the secrets' values those of the last one. */
export function withDeployedSecrets(plan: Plan, graphs: GraphPlan[], seen: Observation): GraphPlan[] {
  const secretVersions = deployedSecretVersions(plan.settings, seen.workloads);
  if (Object.keys(secretVersions).length === 0) return graphs;
  const deployed = planStack({ ...plan.spec, secretVersions });
  return deployed.graphs.filter(({ name }) => graphs.some((graph) => graph.name === name));
}
