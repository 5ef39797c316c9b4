import { Command } from "commander";
import { planStack } from "../plan/index.ts";
import { fullestNode, nodeMemoryGiB, podMemoryGiB } from "../plan/pools/host-memory.ts";
import { cardRangeOf } from "../plan/scaling/cost.ts";
import { estimateOf, type RequestLoad } from "../plan/suggest/estimate.ts";
import { usualLengths } from "../plan/suggest/speed.ts";
import type { GraphPlan, RolePlan } from "../plan/types/graphs.ts";
import type { Plan } from "../plan/types/stack.ts";
import { loadFile } from "../settings/load.ts";
import { positive } from "./arguments.ts";
import { estimateJson } from "./estimate.ts";
import { formatPlan } from "./plan-text/index.ts";

const rounded = (value: number | undefined, digits: number) =>
  value === undefined ? null : Number(value.toFixed(digits));

const roleJson = (graph: GraphPlan, role: RolePlan, { memory } = role) => ({
  replicas: role.replicas,
  cardsPerReplica: role.cardsPerReplica,
  weightsGiB: rounded(memory?.weightsGiB, 3),
  kvGiB: rounded(memory?.kvGiB, 3),
  kvTokens: rounded(memory?.kvTokens, 0),
  hostMemoryGiB: rounded(podMemoryGiB(graph, role), 3),
});

/** The plan for programs. Fields are only ever added to it. */
export function planJson(plan: Plan, load?: RequestLoad): object {
  const { ok, findings, graphs, pools, cost } = plan;
  return {
    ok,
    diagnostics: findings.map(({ level, rule, path, message, file, line }) => ({
      level,
      rule,
      path,
      message,
      file,
      line,
    })),
    graphs: Object.fromEntries(
      graphs.map((graph) => {
        const roles = Object.fromEntries(graph.roles.map((role) => [role.name, roleJson(graph, role)]));
        const estimate = load && estimateJson(estimateOf(graph, cost, load));
        return [graph.name, { generation: graph.generation, update: graph.update, roles, ...(load && { estimate }) }];
      }),
    ),
    pools: Object.fromEntries(
      pools.map((pool) => [
        pool.name,
        {
          hostMemoryGiB: rounded(fullestNode(pool, graphs)?.gibibytes ?? 0, 3),
          nodeMemoryGiB: nodeMemoryGiB(pool) ?? null,
        },
      ]),
    ),
    cost: { hourlyUsd: rounded(cost.hourlyUsd, 5) },
    scaling: cardRangeOf(plan),
  };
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
    const { FORCE_COLOR: forced, NO_COLOR: never } = process.env;
    const colour = !never && (forced ? forced !== "0" : process.stdout.isTTY && process.stdout.hasColors());
    console.log(json ? JSON.stringify(planJson(plan, load), null, 2) : formatPlan(plan, colour, load));
    if (!plan.ok) process.exitCode = 1;
  });
