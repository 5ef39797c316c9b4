import { httpPort, type ReleaseSpec } from "../../release/contract.ts";
import { canSleep } from "../roles/sizes.ts";
import { scaledObjectsOf } from "../scaling/scaled-objects.ts";
import type { GraphPlan } from "../types/graphs.ts";
import type { Plan } from "../types/stack.ts";

/** What a graph's release Job is told, and so what `tandem status` holds the cluster to. */
export function releaseSpecOf(plan: Plan, graph: GraphPlan): ReleaseSpec {
  const { namespace, owner, settings } = plan;
  const most = Object.fromEntries(scaledObjectsOf(plan, graph).map((each) => [each.role, each.most]));
  const { name, generation, gate, startupSeconds, drainSeconds } = graph;
  return {
    namespace,
    graph: name,
    owner,
    generation,
    replicas: Object.fromEntries(graph.workloads.map((each) => [each.role, each.replicas])),
    scaling: Object.keys(most).length > 0 ? { most, sleeps: canSleep(graph) } : undefined,
    startupSeconds,
    drainSeconds,
    mayStop: !settings.protect || settings.allow.includes("downtime"),
    mayStopToMove: settings.allow.includes("downtime") || undefined,
    fetchesAhead: graph.update === "seamless" ? undefined : true,
    gate,
    proven: plan.proven?.get(name),
    url: `http://${name}.${namespace}.svc:${httpPort}`,
  };
}

/** The graphs that have a release. The workloads of any other are left over. */
export const runningGraphs = ({ graphs }: Plan): string[] =>
  graphs.flatMap(({ name, parked }) => (parked ? [] : [name])).sort();
