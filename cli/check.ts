import { Command } from "commander";
import { backingProblems, problemsOf } from "../operations/check/graphs.ts";
import { checkNamespace, checkPods, checkPool } from "../operations/check/hosts.ts";
import type { Remark } from "../operations/check/remark.ts";
import { RunningStack, type TargetOptions } from "../operations/running-stack.ts";
import { printable } from "../spec/finding.ts";

export const command = new Command("check")
  .description("look at a stack's nodes and pods, ask it the gate's questions, and explain what is wrong")
  .argument("<file>", "the stack's Pulumi.<stack>.yaml")
  .option("--graph <name>", "only this graph")
  .option("--context <name>", "the kubeconfig context (default: the stack's, or the current one)")
  .action(async (file: string, options: TargetOptions) => {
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

    report("etcd and NATS", await backingProblems(stack));
    remark("namespace", await checkNamespace(stack));
    const running = stack.graphs.filter(({ parked }) => !parked);
    for (const pool of stack.plan.pools)
      if (running.some(({ roles }) => roles.some((role) => role.pool === pool)))
        remark(`pools.${pool.name}`, await checkPool(stack, pool));
    for (const graph of running) remark(graph.path, await checkPods(stack, graph));
    for (const graph of stack.graphs) {
      if (graph.parked) report(graph.name, [], "skipped, as its pool has no nodes");
      else
        report(
          graph.name,
          await problemsOf(stack, graph),
          graph.gate ? "answers every question" : "its pods are ready, and it has no gate to ask",
        );
    }
  });
