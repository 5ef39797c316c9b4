import * as pulumi from "@pulumi/pulumi";
import type { Plan } from "../../plan/types/stack.ts";
import { type Destination, existingCluster } from "../cluster.ts";
import { hasEngine } from "../engine.ts";
import { ServingStack } from "../stack/serving-stack.ts";
import { reportChanges } from "./changes.ts";

const name = "tandem";

/** Finds or creates the plan's cluster. */
export async function clusterFor(plan: Plan, secrets: pulumi.Input<Record<string, string>>): Promise<Destination> {
  // Only an EKS stack waits for @pulumi/aws to load.
  if (plan.settings.cluster.eks) return (await import("../eks/cluster.ts")).createEksCluster(name, { plan });
  return existingCluster(name, plan, secrets);
}

/** Puts a plan on a cluster, and returns the stack's outputs. */
export function deploy(
  plan: Plan,
  secrets: pulumi.Input<Record<string, string>>,
  cluster: Partial<Destination>,
): Record<string, unknown> {
  const { provider, dependsOn, context, outputs } = cluster;
  const args = { plan, secrets, context, alone: true, inspectCluster: provider !== undefined };
  const stack = new ServingStack(name, args, { providers: provider && [provider], dependsOn });
  return {
    namespace: plan.namespace,
    context,
    graphs: stack.graphs,
    apiKeys: pulumi.secret(stack.apiKeys),
    ...(stack.endpoint && { endpoint: stack.endpoint, teamKeys: pulumi.secret(stack.teamKeys) }),
    ...outputs,
    // The releases may have no result in a preview, and the record is then not stored anyway.
    ...(hasEngine() && {
      applied: reportChanges(
        stack.deployedPlan().then((deployed) => ({ ...deployed, settings: plan.settings })),
        pulumi.runtime.isDryRun() ? undefined : stack.graphs,
      ),
    }),
  };
}
