import { problemsOf } from "../operations/check/graphs.ts";
import { checkNamespace, checkPods, checkPool } from "../operations/check/hosts.ts";
import type { Remark } from "../operations/check/remark.ts";
import { findStacks, type TargetOptions } from "../operations/find-stacks.ts";
import type { RunningStack } from "../operations/running-stack.ts";
import { withDeployedSecrets } from "../operations/status/generations.ts";
import { backingProblems } from "../operations/status/problems.ts";
import { survey } from "../operations/status/survey.ts";
import { isParkedByHand } from "../plan/roles/sizes.ts";
import { printable } from "../settings/finding.ts";
import { stackCommand } from "./arguments.ts";

function printProblems(subject: string, problems: string[]): void {
  if (problems.length === 0) return;
  process.exitCode = 1;
  const indented = problems.join("\n").replace(/^/gm, "  ");
  console.log(printable(`${subject}: has problems\n${indented}`));
}

function printRemarks(subject: string, remarks: Remark[]): void {
  for (const { level, text } of remarks) {
    if (level === "error") process.exitCode = 1;
    console.log(printable(`${level} ${subject}: ${text}`));
  }
}

async function check(stack: RunningStack): Promise<void> {
  const snapshot = await survey(stack);
  printProblems("etcd and NATS", backingProblems(snapshot, stack.plan));
  printRemarks("namespace", await checkNamespace(stack));

  const runningGraphs = stack.graphs.filter(({ parked }) => !parked);
  const usedPools = new Set(runningGraphs.flatMap(({ roles }) => roles.map(({ pool }) => pool)));
  for (const pool of stack.plan.pools) {
    if (usedPools.has(pool)) printRemarks(`pools.${pool.name}`, await checkPool(stack, pool));
  }
  const graphs = withDeployedSecrets(stack.plan, stack.graphs, snapshot.seen);
  for (const graph of graphs) if (!graph.parked) printRemarks(graph.path, await checkPods(stack, graph));

  for (const graph of graphs) {
    if (graph.parked) {
      console.log(`${graph.name}: skipped, as ${isParkedByHand(graph) ? "it is parked" : "its pool has no nodes"}`);
      continue;
    }
    const problems = await problemsOf(stack, snapshot, graph);
    const success = graph.gate ? "answers every question" : "its pods are ready, and it has no gate to ask";
    if (problems.length > 0) printProblems(graph.name, problems);
    else console.log(`${graph.name}: ${success}`);
  }
}

export const command = stackCommand("check")
  .description("look at a stack's nodes and pods, ask it the gate's questions, and explain what is wrong")
  .action(async (file: string | undefined, options: TargetOptions) => {
    for (const stack of await findStacks(file, options)) await check(stack);
  });
