import { atLargest } from "../roles/sizes.ts";
import type { GraphShape, RolePlan, UpdateEffect } from "../types/graphs.ts";
import type { PoolPlan } from "../types/pools.ts";

/** How many pods want each number of cards. */
export type Demand = Map<number, number>;

/** The roles as they become pods: an engine may run several in one. */
export const podRoles = (graph: GraphShape): RolePlan[] => graph.engine.mergeRoles?.(graph) ?? graph.roles;

export const cardsPerPod = (role: RolePlan): number => Math.ceil(role.cardsPerReplica / role.nodesPerReplica);

function add(demand: Demand, roles: RolePlan[], pool: PoolPlan, replicas: (role: RolePlan) => number): Demand {
  for (const role of roles.filter((each) => each.pool === pool && each.cardsPerReplica > 0)) {
    demand.set(cardsPerPod(role), (demand.get(cardsPerPod(role)) ?? 0) + replicas(role) * role.nodesPerReplica);
  }
  return demand;
}

export const demandOn = (pool: PoolPlan, graphs: GraphShape[]): Demand =>
  add(new Map(), graphs.filter((graph) => !graph.parked).flatMap(podRoles), pool, (role) => role.replicas);

export const cardsIn = (demand: Demand): number => [...demand].reduce((sum, [cards, pods]) => sum + cards * pods, 0);

/**
 * Whether the pods fit, each within one node. The largest are placed first, which is exact for sizes that divide each
 * other. Two nodes of 8 cards hold pods of 8, 4 and 4 cards, but not three pods of 5, although those take only 15.
 */
export function fits(demand: Demand, pool: Pick<PoolPlan, "cards" | "nodeCount" | "cardsPerNode">): boolean {
  if (cardsIn(demand) > pool.cards) return false;
  const freeByNode = new Array<number>(pool.nodeCount).fill(pool.cardsPerNode);
  const largestFirst = [...demand].sort(([a], [b]) => b - a);
  for (const [cards, pods] of largestFirst) {
    let unplaced = pods;
    for (const [node, free] of freeByNode.entries()) {
      const placed = Math.min(unplaced, Math.floor(free / cards));
      freeByNode[node] = free - placed * cards;
      unplaced -= placed;
    }
    if (unplaced !== 0) return false;
  }
  return true;
}

/** The demand on a pool with every graph at its smallest size, and at its largest. */
export interface DemandRange {
  least: Demand;
  most: Demand;
}

export const demandRangeOn = (pool: PoolPlan, graphs: GraphShape[]): DemandRange => ({
  least: demandOn(pool, graphs),
  most: demandOn(pool, graphs.map(atLargest)),
});

/**
 * What a release of the same shape would do to this graph, at worst. Graphs that scale may have grown into the spare
 * cards, and give those back only to spare the release an outage.
 */
export function updateEffect(graph: GraphShape, demands: Map<PoolPlan, DemandRange>): UpdateEffect {
  const holds = (size: keyof DemandRange, roles: RolePlan[], extra: (role: RolePlan) => number) =>
    roles.every(
      ({ pool, cardsPerReplica }) =>
        cardsPerReplica === 0 || fits(add(new Map(demands.get(pool)?.[size]), roles, pool, extra), pool),
    );
  if (graph.parked || holds("most", podRoles(atLargest(graph)), ({ replicas }) => replicas)) return "seamless";
  return holds("least", podRoles(graph), ({ replicas }) => 2 - replicas) ? "reduced" : "downtime";
}
