import { Command } from "commander";
import { planStack } from "../plan/index.ts";
import { fullestNode, nodeMemoryGiB, podMemoryGiB } from "../plan/pools/host-memory.ts";
import { cardRangeOf } from "../plan/scaling/cost.ts";
import { estimateOf, type RequestLoad } from "../plan/suggest/estimate.ts";
import { usualLengths } from "../plan/suggest/speed.ts";
import type { GraphPlan, RolePlan } from "../plan/types/graphs.ts";
import type { PoolPlan } from "../plan/types/pools.ts";
import type { Plan } from "../plan/types/stack.ts";
import type { Finding } from "../settings/finding.ts";
import { loadFile } from "../settings/load.ts";
import { positive } from "./arguments.ts";
import { estimateJson } from "./estimate.ts";
import { formatPlan } from "./plan-text/index.ts";

const rounded = (value: number | undefined, digits: number) =>
  value === undefined ? null : Number(value.toFixed(digits));

const roleJson = (graph: GraphPlan, role: RolePlan) => ({
  replicas: role.replicas,
  cardsPerReplica: role.cardsPerReplica,
  weightsGiB: rounded(role.memory?.weightsGiB, 3),
  kvGiB: rounded(role.memory?.kvGiB, 3),
  kvTokens: rounded(role.memory?.kvTokens, 0),
  hostMemoryGiB: rounded(podMemoryGiB(graph, role), 3),
});

const graphJson = (graph: GraphPlan, { cost }: Plan, load?: RequestLoad) => ({
  generation: graph.generation,
  update: graph.update,
  roles: Object.fromEntries(graph.roles.map((role) => [role.name, roleJson(graph, role)])),
  ...(load && { estimate: estimateJson(estimateOf(graph, cost, load)) }),
});

const poolJson = (pool: PoolPlan, { graphs }: Plan) => ({
  hostMemoryGiB: rounded(fullestNode(pool, graphs)?.gibibytes ?? 0, 3),
  nodeMemoryGiB: nodeMemoryGiB(pool) ?? null,
});

const findingJson = ({ level, rule, path, message, file, line }: Finding) => ({
  level,
  rule,
  path,
  message,
  file,
  line,
});

/** The plan for programs. Fields are only ever added to it. */
export function planJson(plan: Plan, load?: RequestLoad): object {
  return {
    ok: plan.ok,
    diagnostics: plan.findings.map(findingJson),
    graphs: Object.fromEntries(plan.graphs.map((graph) => [graph.name, graphJson(graph, plan, load)])),
    pools: Object.fromEntries(plan.pools.map((pool) => [pool.name, poolJson(pool, plan)])),
    cost: { hourlyUsd: rounded(plan.cost.hourlyUsd, 5) },
    scaling: cardRangeOf(plan),
  };
}

function wantsColour(): boolean {
  const { FORCE_COLOR, NO_COLOR } = process.env;
  if (NO_COLOR) return false;
  if (FORCE_COLOR) return FORCE_COLOR !== "0";
  return process.stdout.isTTY && process.stdout.hasColors();
}

const usual: RequestLoad = { ...usualLengths, concurrency: 8 };

export const command = new Command("plan")
  .description("show a stack's graphs, cards, memory, cost and findings")
  .argument("<file>", "a stack file or a Pulumi.<stack>.yaml")
  .option("--json", "print JSON, also for a file with errors")
  .option("--prompt <tokens>", `estimate speed and cost for prompts this long (default: ${usual.prompt})`, positive)
  .option("--answer <tokens>", `the same, for answers this long (default: ${usual.answer})`, positive)
  .option("--concurrency <count>", `the same, for this many requests at once (default: ${usual.concurrency})`, positive)
  .action((file: string, { json, ...given }: Partial<RequestLoad> & { json?: boolean }) => {
    const load = Object.keys(given).length > 0 ? { ...usual, ...given } : undefined;
    const plan = planStack(loadFile(file));
    console.log(json ? JSON.stringify(planJson(plan, load), null, 2) : formatPlan(plan, wantsColour(), load));
    if (!plan.ok) process.exitCode = 1;
  });
