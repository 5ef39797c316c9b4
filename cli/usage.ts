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
import { textTable } from "./table.ts";

const secondsInDay = 86_400;
const halfCent = 0.005;

function httpUrl(typed: string): string {
  if (/^https?:$/.test(URL.parse(typed)?.protocol ?? "")) return typed;
  throw new InvalidArgumentError("Write a URL, such as http://localhost:9090.");
}

/** Usage lines come from outside, so a name can be any text. */
const nameCell = (name: string) => printable(name).replaceAll("\n", " ").slice(0, 80) || "-";

function formatUsage({ rows, unsharedUsd = 0 }: UsageReport, costHint: string): string {
  if (rows.length === 0) return "No requests were found.";
  const header = ["TEAM", "MODEL", "REQUESTS", "PROMPT TOKENS", "ANSWER TOKENS", "COST"];
  const cells = rows.map(({ team, model, requests, promptTokens, completionTokens, usd }) => [
    nameCell(team),
    nameCell(model),
    grouped(requests),
    grouped(promptTokens),
    grouped(completionTokens),
    usd === undefined ? "-" : dollars(usd),
  ]);
  const lines = textTable([header, ...cells], { firstRightAligned: 2 });
  if (unsharedUsd >= halfCent) {
    lines.push(`${dollars(unsharedUsd)} more went to shared services and to graphs that nobody asked.`);
  }
  if (rows.some(({ usd }) => usd === undefined)) lines.push(costHint);
  return lines.join("\n");
}

function hintForMissingCost(hasPeriod: boolean, hasStackFile: boolean): string {
  if (!hasPeriod) return "For a cost, pass --since with the period that these lines cover.";
  if (!hasStackFile) return "For a cost, name the stack's file.";
  return "A cost needs the graph in the stack's file, and hourlyUsdPerNode on its pools.";
}

/** Prometheus is asked by the stack's namespace. Usage lines need the stack only for the cost of a known period. */
function chooseStackFile(given: string | undefined, asksPrometheus: boolean, hasPeriod: boolean): string | undefined {
  if (asksPrometheus) return requireStackFile(given);
  return given ?? (hasPeriod ? findStackFile() : undefined);
}

export const command = new Command("usage")
  .description("print tokens and cost by team and model, from Prometheus or from usage lines on standard input")
  .argument("[file]", fileHelp)
  .option("--prometheus <url>", "ask this Prometheus, with TANDEM_PROMETHEUS_TOKEN if that is set", httpUrl)
  .option("--since <duration>", "the period to ask Prometheus for (default: 24h), or that the lines cover", period)
  .option("--json", "print JSON")
  .action(async (given: string | undefined, options: { prometheus?: string; since?: number; json?: boolean }) => {
    const { prometheus: url, since = url ? secondsInDay : undefined, json } = options;
    if (!url && process.stdin.isTTY)
      throw new UserError(
        "Pass --prometheus, or pipe in usage lines:\n  tandem logs --role endpoint --since 24h | tandem usage --since 24h",
      );
    const file = chooseStackFile(given, Boolean(url), Boolean(since));
    const plan = file === undefined ? undefined : planFile(file);
    const usages =
      url && plan && since
        ? await usageInPrometheus({ url, token: process.env.TANDEM_PROMETHEUS_TOKEN }, plan.namespace, since)
        : await usageInLines(createInterface({ input: process.stdin }));
    const report = usageReport(usages, plan && since ? { plan, hours: since / 3600 } : undefined);
    const costHint = hintForMissingCost(Boolean(since), plan !== undefined);
    console.log(json ? JSON.stringify(report, null, 2) : formatUsage(report, costHint));
  });
