import { createInterface } from "node:readline";
import { Command, InvalidArgumentError } from "commander";
import { planFile } from "../operations/running-stack.ts";
import { findStackFile, requireStackFile } from "../operations/stack-file.ts";
import { type UsageReport, usageReport } from "../operations/usage/report.ts";
import { usageInLines, usageInPrometheus } from "../operations/usage/tally.ts";
import { dollars, grouped } from "../plan/words.ts";
import { printable } from "../settings/finding.ts";
import { UserError } from "../settings/user-error.ts";
import { fileHelp, period } from "./arguments.ts";

const day = 86_400;

function httpUrl(typed: string): string {
  if (/^https?:$/.test(URL.parse(typed)?.protocol ?? "")) return typed;
  throw new InvalidArgumentError("Write a URL, such as http://localhost:9090.");
}

function formatUsage({ rows, unsharedUsd }: UsageReport, whyNoCost: string): string {
  if (rows.length === 0) return "No requests were found.";
  const cells = [
    ["TEAM", "MODEL", "REQUESTS", "PROMPT TOKENS", "ANSWER TOKENS", "COST"],
    ...rows.map(({ team, model, requests, promptTokens, completionTokens, usd }) => [
      ...[team, model].map((name) => printable(name).replaceAll("\n", " ").slice(0, 80) || "-"),
      ...[requests, promptTokens, completionTokens].map((count) => grouped(count, 0)),
      usd === undefined ? "-" : dollars(usd),
    ]),
  ];
  const widths = cells.reduce<number[]>(
    (most, row) => row.map(({ length }, at) => Math.max(length, most[at] ?? 0)),
    [],
  );
  return [
    ...cells.map((row) => row.map((cell, at) => cell[at < 2 ? "padEnd" : "padStart"](widths[at] ?? 0)).join("  ")),
    ...(unsharedUsd && unsharedUsd >= 0.005
      ? [`${dollars(unsharedUsd)} more went to shared services and to graphs that nobody asked.`]
      : []),
    ...(rows.some(({ usd }) => usd === undefined) ? [whyNoCost] : []),
  ].join("\n");
}

export const command = new Command("usage")
  .description("print tokens and cost by team and model, from Prometheus or from usage lines on standard input")
  .argument("[file]", fileHelp)
  .option("--prometheus <url>", "ask this Prometheus, with TANDEM_PROMETHEUS_TOKEN if that is set", httpUrl)
  .option("--since <duration>", "the period to ask Prometheus for (default: 24h), or that the lines cover", period)
  .option("--json", "print JSON")
  .action(async (given: string | undefined, options: { prometheus?: string; since?: number; json?: boolean }) => {
    const { prometheus: url, since = url ? day : undefined, json } = options;
    if (!url && process.stdin.isTTY)
      throw new UserError(
        "Pass --prometheus, or pipe in usage lines:\n  tandem logs --role endpoint --since 24h | tandem usage --since 24h",
      );
    const file = url ? requireStackFile(given) : (given ?? (since ? findStackFile() : undefined));
    const plan = file === undefined ? undefined : planFile(file);
    const usages =
      url && plan && since
        ? await usageInPrometheus({ url, token: process.env.TANDEM_PROMETHEUS_TOKEN }, plan.namespace, since)
        : await usageInLines(createInterface({ input: process.stdin }));
    const report = usageReport(usages, plan && since ? { plan, hours: since / 3600 } : undefined);
    const whyNoCost = !since
      ? "For a cost, pass --since with the period that these lines cover."
      : plan
        ? "A cost needs the graph in the stack's file, and hourlyUsdPerNode on its pools."
        : "For a cost, name the stack's file.";
    console.log(json ? JSON.stringify(report, null, 2) : formatUsage(report, whyNoCost));
  });
