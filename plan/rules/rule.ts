import type { Problem } from "../../settings/finding.ts";
import type { GraphPlan, RolePlan } from "../types/graphs.ts";
import type { PoolPlan } from "../types/pools.ts";
import type { Plan } from "../types/stack.ts";

export interface Rule {
  id: string;
  /** What it finds, in a line for the manual. */
  about: string;
  /** It rests on Kubernetes or on Tandem itself, not on knowledge that can age, so `allow` cannot waive it. */
  firm?: boolean;
  check(plan: Plan): Iterable<Problem>;
}

export const stackRule = (id: string, about: string, check: Rule["check"]): Rule => ({ id, about, check });

export const poolRule = (
  id: string,
  about: string,
  check: (pool: PoolPlan, path: string, plan: Plan) => Iterable<Problem>,
): Rule => stackRule(id, about, (plan) => plan.pools.flatMap((pool) => [...check(pool, `pools.${pool.name}`, plan)]));

export const graphRule = (
  id: string,
  about: string,
  check: (graph: GraphPlan, plan: Plan) => Iterable<Problem>,
): Rule => stackRule(id, about, (plan) => plan.graphs.flatMap((graph) => [...check(graph, plan)]));

export const roleRule = (
  id: string,
  about: string,
  check: (role: RolePlan, graph: GraphPlan, plan: Plan) => Iterable<Problem>,
): Rule => graphRule(id, about, (graph, plan) => graph.roles.flatMap((role) => [...check(role, graph, plan)]));

export const firm = (rule: Rule): Rule => ({ ...rule, firm: true });
