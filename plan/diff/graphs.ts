import { demandOn, fits } from "../pools/capacity.ts";
import { atLargest } from "../roles/sizes.ts";
import type { GraphPlan, GraphShape, UpdateEffect } from "../types/graphs.ts";
import type { Plan } from "../types/stack.ts";

export interface GraphChange {
  name: string;
  /** Absent where the graph does not run on that side. */
  before?: GraphPlan;
  after?: GraphPlan;
  kind: "started" | "stopped" | "released" | "scaled" | "unchanged";
  /** For a release. */
  effect?: UpdateEffect;
}

const withOneReplicaEach = (graph: GraphShape): GraphShape => ({
  ...graph,
  roles: graph.roles.map((role) => ({ ...role, replicas: 1 })),
});

/** What a release costs, by how much of both generations fits on the new plan's pools beside its other graphs. */
function releaseEffect(before: GraphPlan, after: GraphPlan, { pools, graphs }: Plan): UpdateEffect {
  const oldRoles = before.roles.map((role) => ({
    ...role,
    pool: pools.find(({ name }) => name === role.pool.name) ?? role.pool,
  }));
  const bothGenerations: GraphShape[] = [{ ...before, roles: oldRoles }, after];
  const otherGraphs = graphs.filter((graph) => graph !== after);
  const haveRoom = (running: GraphShape[]) => after.roles.every(({ pool }) => fits(demandOn(pool, running), pool));
  // Graphs that scale may have grown into the spare cards, and give those back only to spare the release an outage.
  if (haveRoom([...otherGraphs, ...bothGenerations].map(atLargest))) return "seamless";
  return haveRoom([...otherGraphs, ...bothGenerations.map(withOneReplicaEach)]) ? "reduced" : "downtime";
}

/** Text that is equal for two graphs exactly when all their replica counts are. */
function replicaCounts({ workloads, settings }: GraphPlan): string {
  const byRole = workloads.map(({ role, replicas }) => `${role} ${replicas}`).sort();
  return [settings.proxy.replicas, ...byRole].join();
}

const runningGraphs = (plan: Plan | undefined) => plan?.graphs.filter(({ parked }) => !parked) ?? [];

export function graphChanges(old: Plan | undefined, next: Plan | undefined): GraphChange[] {
  const oldGraphs = runningGraphs(old);
  const newGraphs = runningGraphs(next);
  const names = new Set([...newGraphs, ...oldGraphs].map(({ name }) => name));
  return [...names].map((name): GraphChange => {
    const before = oldGraphs.find((graph) => graph.name === name);
    const after = newGraphs.find((graph) => graph.name === name);
    const sides = { name, before, after };
    if (!next || !after) return { ...sides, kind: "stopped" };
    if (!before) return { ...sides, kind: "started" };
    if (before.generation !== after.generation) {
      return { ...sides, kind: "released", effect: releaseEffect(before, after, next) };
    }
    return { ...sides, kind: replicaCounts(before) === replicaCounts(after) ? "unchanged" : "scaled" };
  });
}
