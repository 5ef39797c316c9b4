import * as pulumi from "@pulumi/pulumi";
import type { Plan } from "../../plan/types/stack.ts";
import { type Destination, existingCluster } from "../cluster.ts";
import { Component } from "../component.ts";
import { reportUnreadable } from "../deployment/changes.ts";
import type { Register } from "../deployment/register.ts";
import type { GraphOutputs } from "../inputs/types.ts";
import { storedOutputs } from "../sdk/run.ts";
import { guardRehearsal } from "../stack/rehearsal.ts";
import { createStack } from "../stack/stack.ts";

const name = "tandem";

type Secrets = pulumi.Input<Record<string, string>>;

/** A cluster, or for `tandem render` a function that takes the objects. */
type Target = Partial<Destination> & { register?: Register };

interface StoredOutputs {
  graphs?: Record<string, GraphOutputs>;
  applied?: string;
}

/** Finds or creates the plan's cluster. */
export async function clusterFor(plan: Plan, secrets: Secrets): Promise<Destination> {
  await guardRehearsal(name, plan);
  // Only an EKS stack waits for @pulumi/aws to load.
  if (plan.settings.cluster.eks) return (await import("../eks/cluster.ts")).clusterOfStack(name, plan);
  return existingCluster(name, plan, secrets);
}

/** The stack of a stack file, which is planned with its files and lines before any resource exists. */
class FileStack extends Component {
  constructor({ provider, dependsOn }: Partial<Destination>) {
    const options = { providers: provider && [provider], dependsOn };
    super("tandem:index:ServingStack", name, { inspectCluster: provider !== undefined }, options);
  }

  run(plan: Plan, secrets: Secrets, { context, register }: Target, lastOutputs: StoredOutputs) {
    const options = { lastOutputs, register };
    return this.deploy({ plan, secrets }, (scope, planned) => createStack(scope, planned, { context }), options);
  }
}

/**
 * Puts a plan on a cluster, and returns the stack's outputs. They say what runs, also where a release has failed or
 * `--target` has left it out, so that a key which took effect can be read.
 */
export async function deployStack(plan: Plan, secrets: Secrets, cluster: Target): Promise<Record<string, unknown>> {
  const stored: StoredOutputs = (await storedOutputs().catch(reportUnreadable)) ?? {};
  const { declared, outcome, applied: record } = await new FileStack(cluster).run(plan, secrets, cluster, stored);
  const graphs: Record<string, pulumi.Input<GraphOutputs>> = {};
  const apiKeys: Record<string, unknown> = {};
  for (const [graphName, { graph, outputs, apiKeys: keys }] of declared.graphs) {
    const live = outcome.graphs.get(graphName)?.generation;
    const earlier = stored.graphs?.[graphName];
    // An older generation may serve another model than the settings now name.
    const isEarlierLive = live !== graph.generation && earlier?.generation === live;
    graphs[graphName] = earlier && isEarlierLive ? earlier : outputs();
    apiKeys[graphName] = keys;
  }
  const { endpoint } = declared;
  const applied = outcome.isComplete ? record : stored.applied;
  return {
    namespace: plan.namespace,
    context: cluster.context,
    graphs,
    apiKeys: pulumi.secret(apiKeys),
    ...(endpoint && { endpoint: endpoint.outputs, teamKeys: pulumi.secret(endpoint.teamKeys) }),
    ...cluster.outputs,
    // It is secret, as it holds values that a summary hides.
    ...(applied && { applied: pulumi.secret(applied) }),
  };
}
