import { httpPort, type ReleaseSpec } from "../../release/contract.ts";
import type { Plan } from "../stack/types.ts";
import type { GraphPlan } from "./types.ts";

/** What a graph's release Job is told, and so what `tandem status` holds the cluster to. */
export function releaseSpecOf({ namespace, owner, settings }: Plan, graph: GraphPlan): ReleaseSpec {
  const { name, generation, gate, startupSeconds, drainSeconds } = graph;
  return {
    namespace,
    graph: name,
    owner,
    generation,
    replicas: Object.fromEntries(graph.workloads.map((each) => [each.role, each.replicas])),
    startupSeconds,
    drainSeconds,
    mayStop: !settings.protect || settings.allow.includes("downtime"),
    gate,
    url: `http://${name}.${namespace}.svc:${httpPort}`,
  };
}
