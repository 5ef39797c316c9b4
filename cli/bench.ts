import { measure, type Measurement, randomText } from "../operations/measure.ts";
import { RunningStack, type TargetOptions } from "../operations/running-stack.ts";
import { printable } from "../spec/finding.ts";
import { UserError } from "../spec/user-error.ts";
import { positive, stackCommand } from "./arguments.ts";

interface Options extends TargetOptions {
  url?: string;
  concurrency: number;
  requests?: number;
  promptTokens: number;
  answerTokens: number;
  json?: boolean;
}

function describe(result: Measurement): string[] {
  const times = ({ p50, p95 }: Measurement["firstTokenMs"]) =>
    `${p50.toFixed(1)} ms median, ${p95.toFixed(1)} ms at the 95th percentile`;
  const counts = `Requests        ${result.requests} sent, ${result.failed} failed, in ${result.seconds.toFixed(1)} s`;
  const figures = [
    `First token     ${times(result.firstTokenMs)}`,
    `Between tokens  ${times(result.interTokenMs)}`,
    `Throughput      ${result.tokensPerSecond.toFixed(0)} tokens/s, ${result.requestsPerSecond.toFixed(2)} requests/s`,
  ];
  return [
    counts,
    ...(result.failed < result.requests ? figures : []),
    ...(result.firstFailure ? [`First failure   ${result.firstFailure}`] : []),
  ];
}

export const command = stackCommand("bench", "the graph, where the stack has several")
  .description("measure a running graph's first-token time, inter-token time and throughput")
  .option("--url <url>", "the graph's address (default: a port-forward, which adds its own delay)")
  .option("-c, --concurrency <n>", "requests in flight", positive, 8)
  .option("--requests <n>", "requests in all (default: 8 for each in flight)", positive)
  .option("--prompt-tokens <n>", "the length of each prompt, roughly", positive, 512)
  .option("--answer-tokens <n>", "the length of each answer", positive, 128)
  .option("--json", "print JSON")
  .action(async (file: string | undefined, options: Options) => {
    const stack = new RunningStack(file, options);
    const [graph, second] = stack.graphs;
    if (second)
      throw new UserError(
        `${stack.file} has several graphs. Pass --graph with one of: ${stack.graphs.map(({ name }) => name).join(", ")}.`,
      );
    if (!graph?.servedName)
      throw new UserError(
        `Graph ${graph?.name} serves no model, so it has no tokens to time. Choose another with --graph.`,
      );
    const { url, concurrency, requests = 8 * concurrency, promptTokens, answerTokens, json } = options;

    const endpoint = url
      ? { url: url.replace(/(\/v1)?\/*$/, ""), apiKey: process.env.TANDEM_API_KEY ?? (await stack.apiKey(graph)) }
      : await stack.front(graph);
    const result = await measure({
      ...endpoint,
      model: graph.servedName,
      concurrency,
      requests,
      maxTokens: answerTokens,
      prompt: () => randomText(promptTokens),
    });
    const notes = graph.engine.simulated ? ["These are a simulator's times, not a card's."] : [];
    console.log(json ? JSON.stringify(result, null, 2) : printable([...describe(result), ...notes].join("\n")));
    if (result.failed > 0) process.exitCode = 1;
  });
