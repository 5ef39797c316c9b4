// Published runs, each as the stack that would repeat it.
import { readFileSync } from "node:fs";
import type { AcceleratorName, Efficiency } from "../../catalog/accelerators.ts";
import { planStack } from "../../plan/index.ts";
import { type RequestLoad, underLoad, aggregatedEstimate, workerOf } from "../../plan/suggest/estimate.ts";
import type { Worker } from "../../plan/suggest/speed.ts";
import { loadValues } from "../../settings/load.ts";

const columns = {
  outputTokensPerSecond: "output_tokens_per_s",
  firstTokenMs: "first_token_ms",
  msPerToken: "ms_per_token",
} as const;

export interface Run {
  card: AcceleratorName;
  worker: Worker;
  load: RequestLoad;
  measured: [keyof typeof columns, number][];
}

function runOf(row: Record<string, string | undefined>): Run {
  const cards = Number(row.cards);
  const load = {
    prompt: Number(row.prompt_tokens),
    answer: Number(row.answer_tokens || 1),
    concurrency: Number(row.concurrency),
  };
  const chat = {
    engine: "vllm-serve",
    model: row.same_shape_as,
    tensorParallel: cards,
    maxModelLen: load.prompt + load.answer,
    maxNumSeqs: load.concurrency,
    // Intel's FP8 batches fit their cards only with the KV cache in FP8 too.
    ...(row.precision === "fp8" && { quantization: "fp8", kvCacheDtype: "fp8" }),
  };
  const pools = { cards: { accelerator: row.accelerator, nodes: ["node"], cardsPerNode: cards } };
  const { graphs, findings } = planStack(loadValues({ pools, graphs: { chat } }, "run"));
  const [graph] = graphs;
  const worker = graph?.roles[0] ? workerOf(graph, graph.roles[0], load) : String(findings[0]?.message);
  if (typeof worker === "string") throw new Error(`The run of ${row.published_model} cannot be planned: ${worker}`);
  const measured = Object.entries(columns).flatMap(([key, column]) =>
    row[column] ? [[key, Number(row[column])]] : [],
  );
  return { card: row.accelerator as AcceleratorName, worker, load, measured: measured as Run["measured"] };
}

export function readRuns(csvFile: string): Run[] {
  const [head = [], ...rows] = readFileSync(csvFile, "utf8")
    .trim()
    .split(/\r?\n/)
    .map((line) => line.split(","));
  return rows.map((cells) => runOf(Object.fromEntries(head.map((name, at) => [name, cells[at]]))));
}

/** Each estimate over its measurement, with these constants. */
export function ratiosOf({ worker, load, measured }: Run, efficiency: Efficiency | undefined): number[] {
  const pool = { ...worker.pool, accelerator: { ...worker.pool.accelerator, efficiency } };
  const side = underLoad({ ...worker, pool }, 1, load);
  if (typeof side === "string") throw new Error(`There is no estimate, as ${side}.`);
  const estimate = aggregatedEstimate(side, load);
  return measured.map(([key, value]) => estimate[key] / value);
}

export const meanError = (ratios: number[]): number =>
  ratios.reduce((total, ratio) => total + Math.abs(ratio - 1), 0) / ratios.length;
