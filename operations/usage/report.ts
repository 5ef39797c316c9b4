// Shares a stack's bill among those who used it.
import { hourlyUsdOfPool } from "../../plan/cost/index.ts";
import { sum } from "../../plan/model/block.ts";
import { podRoles } from "../../plan/pools/capacity.ts";
import type { GraphPlan } from "../../plan/types/graphs.ts";
import type { PoolPlan } from "../../plan/types/pools.ts";
import type { Plan } from "../../plan/types/stack.ts";
import type { Counts, Usage } from "./tally.ts";

export interface UsageRow extends Counts {
  team: string;
  model: string;
  /** Absent where the period or a pool's price is not known. */
  usd?: number;
}

export interface UsageReport {
  rows: UsageRow[];
  /** The rest of the priced bill: what is in no pool, and graphs that nobody asked. */
  unsharedUsd?: number;
}

const tokensOf = ({ promptTokens, completionTokens }: Counts) => promptTokens + completionTokens;

/** Cards; or workers, on a pool that has no cards. */
const heldBy = (graph: GraphPlan, pool: PoolPlan) =>
  sum(
    podRoles(graph)
      .filter((role) => role.pool === pool && !graph.parked)
      .map(({ replicas, cardsPerReplica }) => replicas * (pool.cardsPerNode > 0 ? cardsPerReplica : 1)),
  );

/** Each pool's price goes to its graphs by what they hold. NaN where a price is not known. */
function hourlyUsdOf({ pools, graphs, cost }: Plan, name: string): number {
  const graph = graphs.find((each) => each.name === name);
  if (!graph) return NaN;
  const shares = pools
    .filter((pool) => heldBy(graph, pool) > 0)
    .map((pool) => (hourlyUsdOfPool(cost, pool) * heldBy(graph, pool)) / sum(graphs.map((each) => heldBy(each, pool))));
  return sum(shares);
}

/** A graph's price goes to its users by their tokens. */
export function usageReport(usages: Usage[], billed?: { plan: Plan; hours: number }): UsageReport {
  const usdOf = (usage: Usage) => {
    if (!billed) return NaN;
    if (tokensOf(usage) === 0) return 0;
    const all = sum(usages.filter(({ graph }) => graph === usage.graph).map(tokensOf));
    return (billed.hours * hourlyUsdOf(billed.plan, usage.graph) * tokensOf(usage)) / all;
  };
  const groups = new Map<string, Usage[]>();
  for (const usage of usages) {
    const key = JSON.stringify([usage.team, usage.model]);
    groups.set(key, [...(groups.get(key) ?? []), usage]);
  }
  const rows = [...groups.values()].map((group): UsageRow => {
    const [{ team, model }] = group as [Usage];
    const total = (field: keyof Counts) => sum(group.map((usage) => usage[field]));
    const usd = sum(group.map(usdOf));
    const tokens = { promptTokens: total("promptTokens"), completionTokens: total("completionTokens") };
    return { team, model, requests: total("requests"), ...tokens, ...(!Number.isNaN(usd) && { usd }) };
  });
  rows.sort((a, b) => a.team.localeCompare(b.team) || a.model.localeCompare(b.model));
  if (!billed || billed.plan.cost.hourlyUsd === 0) return { rows };
  const shared = sum(rows.map(({ usd = 0 }) => usd));
  return { rows, unsharedUsd: Math.max(0, billed.hours * billed.plan.cost.hourlyUsd - shared) };
}
