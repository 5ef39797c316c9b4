// Everything that a stack file describes, for `ServingStack` and for Tandem's own program.
import type * as pulumi from "@pulumi/pulumi";
import { createEndpoint, type Endpoint } from "../endpoint/index.ts";
import { createGraph, type DeclaredGraph } from "../graphs/graph.ts";
import type { Planned } from "../inputs/plan.ts";
import { guardBorrowedPools, markLentPools } from "../pools/lending.ts";
import { guard } from "../protection.ts";
import { createScaledObjects } from "../scaling/scaled-objects.ts";
import { inGroup, type Scope } from "../scope.ts";
import { createSharedInfrastructure } from "./infrastructure.ts";

export interface DeclaredStack {
  graphs: Map<string, DeclaredGraph>;
  endpoint?: Endpoint;
}

interface StackOptions {
  /** The kubeconfig context to name in a graph's `command`. */
  context?: pulumi.Input<string | undefined>;
  /** The component's earlier names. */
  formerNames?: string[];
}

export async function createStack(
  cluster: Scope,
  planned: Planned,
  { context, formerNames = [] }: StackOptions,
): Promise<DeclaredStack> {
  const { plan } = planned;
  const { scope, forGraphs, workersNeed, autoscaler } = await createSharedInfrastructure(cluster, planned, formerNames);
  await guardBorrowedPools(scope, plan);

  const graphs = plan.graphs.map((graph) => {
    const graphScope = inGroup(forGraphs, "ServingGraph", `${scope.name}.${graph.name}`);
    return createGraph(graphScope, planned, graph, { workersNeed: workersNeed(graph), context });
  });
  const upstreams = graphs.flatMap(({ graph, job }) => (job ? [{ graph, job }] : []));
  const endpoint = plan.endpoint && createEndpoint(forGraphs, planned, plan.endpoint, upstreams);
  // The autoscaler reads the endpoint's gauges, to wake a graph.
  const autoscalerNeeds = [...autoscaler, ...(endpoint?.deployment ? [endpoint.deployment] : [])];
  for (const { scope: graphScope, graph, job } of graphs) {
    if (job) createScaledObjects(graphScope, plan, graph, [job, ...autoscalerNeeds]);
  }

  // The last guard waits for the releases, and so may be missing after a first one that fails.
  const { earlyMembers } = scope.declarations;
  guard(scope, `${scope.name}-in-${plan.namespace}`, earlyMembers);
  if (endpoint) guard(scope, `${scope.name}-endpoint`, earlyMembers);
  if (plan.endpoint?.settings.expose?.type === "LoadBalancer")
    guard(scope, `${scope.name}-endpoint.public`, earlyMembers);
  markLentPools(scope, plan);
  return { graphs: new Map(graphs.map((declared) => [declared.graph.name, declared])), endpoint };
}
