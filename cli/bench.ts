import { measure, type Measurement } from "../operations/measure.ts";
import { randomText } from "../release/speed.ts";
import { findStacks, howToChoose, stackOf, type TargetOptions } from "../operations/find-stacks.ts";
import type { RunningStack } from "../operations/running-stack.ts";
import { poolingOf } from "../plan/engines/served-apis.ts";
import { type Estimate, estimateOf } from "../plan/suggest/estimate.ts";
import type { GraphPlan } from "../plan/types/graphs.ts";
import { printable } from "../settings/finding.ts";
import { UserError } from "../settings/user-error.ts";
import { positive, stackCommand } from "./arguments.ts";
import { estimateJson, roughly } from "./estimate.ts";

interface Options extends TargetOptions {
  url?: string;
  concurrency: number;
  requests?: number;
  promptTokens: number;
  answerTokens: number;
  json?: boolean;
}

function formatTimes({ p50, p95 }: Measurement["firstTokenMs"]): string {
  return `${p50.toFixed(1)} ms median, ${p95.toFixed(1)} ms at the 95th percentile`;
}

/** Lists what was measured beside what the plan estimates. Where there is no estimate, `estimate` is the reason. */
export function describe(result: Measurement, estimate: Estimate | string): string[] {
  const estimated = (key: Exclude<keyof Estimate, "usdPerMillionTokens">, unit: string) =>
    typeof estimate === "string" ? "" : `; estimated ${roughly(estimate[key])} ${unit}`;
  const lines = [`Requests        ${result.requests} sent, ${result.failed} failed, in ${result.seconds.toFixed(1)} s`];
  if (result.failed < result.requests) {
    const throughput = `${result.tokensPerSecond.toFixed(0)} tokens/s, ${result.requestsPerSecond.toFixed(2)} requests/s`;
    lines.push(
      `First token     ${formatTimes(result.firstTokenMs)}${estimated("firstTokenMs", "ms")}`,
      `Between tokens  ${formatTimes(result.interTokenMs)}${estimated("msPerToken", "ms")}`,
      `Throughput      ${throughput}${estimated("outputTokensPerSecond", "tokens/s")}`,
      typeof estimate === "string"
        ? `There is no estimate of speed, as ${estimate}.`
        : "The estimated times are means for requests that arrive together, as the first ones here do.",
    );
  }
  if (result.firstFailure) lines.push(`First failure   ${result.firstFailure}`);
  return lines;
}

function chooseGraph(stacks: RunningStack[]): { graph: GraphPlan; model: string } {
  const graphs = stacks.flatMap((stack) => stack.graphs);
  if (graphs.length > 1) throw new UserError(`The stack has several graphs. ${howToChoose(stacks, graphs)}`);
  const [graph] = graphs;
  const remedy = "so it has no tokens to time. Choose another with --graph.";
  if (!graph?.servedName) throw new UserError(`Graph ${graph?.name} serves no model, ${remedy}`);
  if (poolingOf(graph)) throw new UserError(`Graph ${graph.name} writes no text, ${remedy}`);
  return { graph, model: graph.servedName };
}

export const command = stackCommand("bench", "the graph, where the stack has several")
  .description("measure a running graph's first-token time, inter-token time and throughput, beside the estimates")
  .option("--url <url>", "the graph's address (default: a port-forward, which adds its own delay)")
  .option("-c, --concurrency <n>", "requests in flight", positive, 8)
  .option("--requests <n>", "requests in all (default: 8 for each in flight)", positive)
  .option("--prompt-tokens <n>", "the length of each prompt, roughly", positive, 512)
  .option("--answer-tokens <n>", "the length of each answer", positive, 128)
  .option("--json", "print JSON")
  .action(async (file: string | undefined, options: Options) => {
    const stacks = await findStacks(file, options);
    const { graph, model } = chooseGraph(stacks);
    const stack = stackOf(stacks, graph);
    const { url, concurrency, requests = 8 * concurrency, promptTokens, answerTokens, json } = options;

    const endpoint = url
      ? { url: url.replace(/(\/v1)?\/*$/, ""), apiKey: process.env.TANDEM_API_KEY ?? (await stack.apiKey(graph)) }
      : await stack.front(graph);
    const result = await measure({
      ...endpoint,
      model,
      concurrency,
      requests,
      maxTokens: answerTokens,
      prompt: () => randomText(promptTokens),
    });
    const notes = graph.engine.simulated ? ["These are a simulator's times, not a card's."] : [];
    const load = { prompt: promptTokens, answer: answerTokens, concurrency: Math.min(concurrency, requests) };
    const estimate = estimateOf(graph, stack.plan.cost, load);
    console.log(
      json
        ? JSON.stringify({ ...result, estimate: estimateJson(estimate) }, null, 2)
        : printable([...describe(result, estimate), ...notes].join("\n")),
    );
    if (result.failed > 0) process.exitCode = 1;
  });
