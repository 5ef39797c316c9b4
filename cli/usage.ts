import { once } from "node:events";
import { createInterface } from "node:readline";
import { Command, InvalidArgumentError } from "commander";
import { contextOf, findPlans, planFile } from "../operations/find-stacks.ts";
import { connectTo } from "../operations/running-stack.ts";
import { findStackFile, ownProgramOf } from "../operations/stack-file.ts";
import { type UsageReport, usageReport } from "../operations/usage/report.ts";
import { type KeyUsage, storedUsage, usageByKey } from "../operations/usage/stored.ts";
import { type Usage, usageInLines, usageInPrometheus } from "../operations/usage/tally.ts";
import type { Plan } from "../plan/types/stack.ts";
import { dollars, grouped } from "../plan/words.ts";
import { printable } from "../settings/finding.ts";
import { UserError } from "../settings/user-error.ts";
import { fileHelp, namespaceOption, period } from "./arguments.ts";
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

function formatKeys(keys: KeyUsage[]): string {
  const header = ["TEAM", "KEY", "LAST USED", "REQUESTS", "TOKENS", "OF THEM ESTIMATED"];
  const cells = keys.map(({ team, key, lastUsed, requests, promptTokens, completionTokens, estimatedTokens }) => [
    nameCell(team),
    nameCell(key),
    lastUsed ? nameCell(lastUsed.replace(/\.\d+/, "")) : "never",
    grouped(requests),
    grouped(promptTokens + completionTokens),
    grouped(estimatedTokens),
  ]);
  return textTable([header, ...cells], { firstRightAligned: 3 }).join("\n");
}

interface Options {
  prometheus?: string;
  since?: number;
  namespace?: string;
  context?: string;
  json?: boolean;
}

function printPeriod(usages: Usage[], plan: Plan | undefined, seconds: number | undefined, { json }: Options): void {
  const report = usageReport(usages, plan && seconds ? { plan, hours: seconds / 3600 } : undefined);
  const costHint = hintForMissingCost(Boolean(seconds), plan !== undefined);
  console.log(json ? JSON.stringify(report, null, 2) : formatUsage(report, costHint));
}

/** The plan that has the endpoint, and its namespace. A namespace that is named needs no plan. */
async function targetOf(given: string | undefined, options: Options): Promise<{ plan?: Plan; namespace: string }> {
  const { namespace } = options;
  try {
    const { plans } = await findPlans(given, options);
    const counting = plans.filter(({ endpoint }) => endpoint);
    if (counting.length > 1)
      throw new UserError(
        `Several endpoints count. Pass --namespace with one of: ${counting.map((each) => each.namespace).join(", ")}.`,
      );
    const plan = (counting[0] ?? plans[0]) as Plan;
    return { plan, namespace: plan.namespace };
  } catch (error) {
    if (error instanceof UserError && namespace && !given) return { namespace };
    throw error;
  }
}

async function printFromPrometheus(url: string, given: string | undefined, options: Options): Promise<void> {
  const { plan, namespace } = await targetOf(given, options);
  const { since = secondsInDay } = options;
  const usages = await usageInPrometheus({ url, token: process.env.TANDEM_PROMETHEUS_TOKEN }, namespace, since);
  printPeriod(usages, plan, since, options);
}

/** Usage lines need the stack only for the cost of a known period. */
async function printFromLines(given: string | undefined, options: Options): Promise<void> {
  const file = given ?? (options.since ? findStackFile() : undefined);
  const plan = file === undefined || ownProgramOf(file) ? undefined : planFile(file);
  printPeriod(await usageInLines(createInterface({ input: process.stdin })), plan, options.since, options);
}

async function printFromCluster(given: string | undefined, options: Options): Promise<void> {
  if (options.since)
    throw new UserError(
      "The cluster keeps totals, not periods. Leave --since out, pass --prometheus, or pipe in usage lines:\n  tandem logs --role endpoint --since 24h | tandem usage --since 24h",
    );
  const { plan, namespace } = await targetOf(given, options);
  const { read } = await connectTo(options.context ?? (plan && contextOf(plan)));
  const { since, totals } = await storedUsage(read, namespace);
  const hours = Math.max(0, Date.now() - Date.parse(since)) / 3_600_000;
  const report = { since, ...usageReport(totals, plan && { plan, hours }), keys: usageByKey(totals, plan?.endpoint) };
  if (options.json) return console.log(JSON.stringify(report, null, 2));
  console.log(`Totals since ${since}\n\n${formatUsage(report, hintForMissingCost(true, plan !== undefined))}`);
  if (report.keys.length > 0) console.log(`\n${formatKeys(report.keys)}`);
}

/** Whether lines are piped in. A script or a CI job has no terminal either, and its input is empty. */
async function hasLines({ namespace, context, since }: Options): Promise<boolean> {
  if (process.stdin.isTTY || namespace || context) return false;
  if (since) return true;
  await once(process.stdin, "readable");
  return process.stdin.readableLength > 0;
}

export const command = new Command("usage")
  .description("print tokens and cost by team, model and key: from the cluster, Prometheus or piped usage lines")
  .argument("[file]", fileHelp)
  .option("--prometheus <url>", "ask this Prometheus, with TANDEM_PROMETHEUS_TOKEN if that is set", httpUrl)
  .option("--since <duration>", "the period to ask Prometheus for (default: 24h), or that the lines cover", period)
  .addOption(namespaceOption())
  .option("--context <name>", "the kubeconfig context (default: the stack's, or the current one)")
  .option("--json", "print JSON")
  .action(async (given: string | undefined, options: Options) => {
    if (options.prometheus) await printFromPrometheus(options.prometheus, given, options);
    else if (await hasLines(options)) await printFromLines(given, options);
    else await printFromCluster(given, options);
  });
