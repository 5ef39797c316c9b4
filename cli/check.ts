import { problemsOf } from "../operations/check/graphs.ts";
import { checkNamespace, checkPods, checkPool } from "../operations/check/hosts.ts";
import type { Remark } from "../operations/check/remark.ts";
import { RunningStack, type TargetOptions } from "../operations/running-stack.ts";
import { backingProblems } from "../operations/status/problems.ts";
import { survey } from "../operations/status/survey.ts";
import { isParkedByHand } from "../plan/roles/sizes.ts";
import { printable } from "../settings/finding.ts";
import { stackCommand } from "./arguments.ts";

export const command = stackCommand("check")
  .description("look at a stack's nodes and pods, ask it the gate's questions, and explain what is wrong")
  .action(async (file: string | undefined, options: TargetOptions) => {
    const stack = new RunningStack(file, options);
    const report = (subject: string, problems: string[], otherwise?: string) => {
      if (problems.length > 0) process.exitCode = 1;
      const text = problems.length > 0 ? `has problems\n${problems.join("\n").replace(/^/gm, "  ")}` : otherwise;
      if (text) console.log(printable(`${subject}: ${text}`));
    };
    const remark = (subject: string, remarks: Remark[]) => {
      if (remarks.some(({ level }) => level === "error")) process.exitCode = 1;
      for (const { level, text } of remarks) console.log(printable(`${level} ${subject}: ${text}`));
    };

    const look = await survey(stack);
    report("etcd and NATS", backingProblems(look, stack.plan));
    remark("namespace", await checkNamespace(stack));
    const running = stack.graphs.filter(({ parked }) => !parked);
    for (const pool of stack.plan.pools)
      if (running.some(({ roles }) => roles.some((role) => role.pool === pool)))
        remark(`pools.${pool.name}`, await checkPool(stack, pool));
    for (const graph of running) remark(graph.path, await checkPods(stack, graph));
    for (const graph of stack.graphs) {
      if (graph.parked)
        report(graph.name, [], `skipped, as ${isParkedByHand(graph) ? "it is parked" : "its pool has no nodes"}`);
      else
        report(
          graph.name,
          await problemsOf(stack, look, graph),
          graph.gate ? "answers every question" : "its pods are ready, and it has no gate to ask",
        );
    }
  });
