// Holds the plan of one point against what vLLM does with the command line that the plan renders.
import type { Judge, Question, Verdict } from "../../dev/sandbox/oracle/index.ts";
import { gaudiProfileGiB } from "../../plan/fit/cache-memory.ts";
import { planStack } from "../../plan/index.ts";
import { GiB, sum } from "../../plan/model/block.ts";
import type { MemoryFit } from "../../plan/types/graphs.ts";
import type { Container } from "../../plan/types/pods.ts";
import type { Finding } from "../../settings/finding.ts";
import { loadValues } from "../../settings/load.ts";
import { processOf } from "../support/planned.ts";
import type { Point } from "./grid.ts";

export interface Planned extends Point {
  judge: Judge;
  errors: Finding[];
  warnings: Finding[];
  memory?: MemoryFit;
  question: Question;
}

const imageOf = ({ family, vllm }: Judge) =>
  family === "xpu"
    ? `docker.io/vllm/vllm-openai-xpu:v${vllm}`
    : `vault.habana.ai/gaudi-docker/1.24.1/ubuntu24.04/habanalabs/vllm-${vllm}-ptupstream-2.11.0:latest`;

export function planned(judge: Judge, point: Point): Planned {
  const accelerator = judge.family === "xpu" ? "b70" : "gaudi3";
  const memoryGiB = point.cardGiB ?? 10_000;
  const pool = { accelerator, nodes: ["a"], cardsPerNode: 256, memoryGiB };
  const graph = { engine: "vllm-serve", model: "a/b", image: imageOf(judge), maxModelLen: 2048, ...point.settings };
  const spec = loadValues({ pools: { cards: pool }, graphs: { chat: graph } }, "oracle");
  spec.models.set("chat", { config: point.config });
  const { findings, graphs } = planStack(spec);
  const { argv, env } = processOf(graphs[0]?.workloads[0]?.template.spec.containers[0] as Container);
  const [errors = [], warnings = []] = ["error", "warning"].map((kind) =>
    findings.filter(({ level }) => level === kind),
  );
  const forVllm = Object.fromEntries(Object.entries(env).filter(([name]) => name.startsWith("VLLM_")));
  const memory = graphs[0]?.roles[0]?.memory;
  // Only a card could measure these, so vLLM is given the plan's own figures. It chooses another batch from 160 GiB on.
  const measured = {
    cardBytes: Math.min(memoryGiB, 80) * GiB,
    freeBytes: Math.floor((memoryGiB - (memory?.weightsGiB ?? 0) - gaudiProfileGiB) * GiB),
    cacheBytes: Math.floor((memory?.kvGiB ?? memoryGiB) * GiB),
  };
  const question = { file: point.file, changes: point.changes, args: argv.slice(3), env: forVllm, memory: measured };
  return { ...point, judge, errors, warnings, memory, question };
}

export interface Outcome {
  kind:
    | "both refuse"
    | "both accept"
    | "only vLLM refuses"
    | "only the plan refuses"
    | "weights differ"
    | "KV tokens differ";
  /** The refusal, or the two sizes. */
  detail: string;
  /** Of the plan's weights or tokens, where both give them. */
  error?: number;
}

/** Tables of each input's group are dropped after loading, unless the checkpoint reorders its inputs. */
const bytesOf = (stage: Record<string, number>) =>
  sum(Object.entries(stage).map(([name, bytes]) => (name.includes("g_idx") ? 0 : bytes)));

export function compare({ errors, memory }: Planned, verdict: Verdict): Outcome {
  if ("refusal" in verdict)
    return { kind: errors.length > 0 ? "both refuse" : "only vLLM refuses", detail: verdict.refusal };
  if (errors[0]) return { kind: "only the plan refuses", detail: `[${errors[0].rule}] ${errors[0].message}` };
  if (!memory) return { kind: "both accept", detail: "" };
  const { weightsGiB, kvTokens } = memory;
  const tokenError = Math.abs(kvTokens / verdict.kvTokens - 1);
  if (tokenError > 0.01)
    return { kind: "KV tokens differ", detail: `${kvTokens} planned, ${verdict.kvTokens} logged`, error: tokenError };
  const built = Math.max(...verdict.stages.map((stage) => bytesOf(stage))) / GiB;
  const error = Math.abs(weightsGiB / built - 1);
  const detail = `${weightsGiB.toFixed(3)} GiB planned, ${built.toFixed(3)} built`;
  return { kind: error > 0.01 ? "weights differ" : "both accept", detail, error };
}

export const titleOf = ({ model, format, settings }: Point): string =>
  [
    model,
    format,
    ...Object.entries(settings).map(([key, value]) => value && value !== 1 && `${key}=${JSON.stringify(value)}`),
  ]
    .filter(Boolean)
    .join(" ");
