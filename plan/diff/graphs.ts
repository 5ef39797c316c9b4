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

/** What going from one generation to another costs, where the two can differ in shape, beside the plan's other graphs. */
function releaseEffect(old: GraphPlan, next: GraphPlan, { pools, graphs }: Plan): UpdateEffect {
  const onNewPools: GraphShape = {
    ...old,
    roles: old.roles.map((role) => ({ ...role, pool: pools.find(({ name }) => name === role.pool.name) ?? role.pool })),
  };
  const smallest = (graph: GraphShape): GraphShape => ({
    ...graph,
    roles: graph.roles.map((role) => ({ ...role, replicas: 1 })),
  });
  const others = graphs.filter((graph) => graph !== next);
  const hold = (running: GraphShape[]) => next.roles.every(({ pool }) => fits(demandOn(pool, running), pool));
  // Graphs that scale may have grown into the spare cards, and give those back only to spare the release an outage.
  if (hold([...others, onNewPools, next].map(atLargest))) return "seamless";
  return hold([...others, smallest(onNewPools), smallest(next)]) ? "reduced" : "downtime";
}

const replicasOf = ({ workloads, settings }: GraphPlan) =>
  [settings.proxy.replicas, ...workloads.map(({ role, replicas }) => `${role} ${replicas}`).sort()].join();

export function graphChanges(old: Plan | undefined, next: Plan | undefined): GraphChange[] {
  const running = (plan: Plan | undefined) => plan?.graphs.filter(({ parked }) => !parked) ?? [];
  const names = new Set([...running(next), ...running(old)].map(({ name }) => name));
  return [...names].map((name): GraphChange => {
    const [before, after] = [old, next].map((plan) => running(plan).find((graph) => graph.name === name));
    const sides = { name, before, after };
    if (!next || !after) return { ...sides, kind: "stopped" };
    if (!before) return { ...sides, kind: "started" };
    if (before.generation !== after.generation)
      return { ...sides, kind: "released", effect: releaseEffect(before, after, next) };
    return { ...sides, kind: replicasOf(before) === replicasOf(after) ? "unchanged" : "scaled" };
  });
}
