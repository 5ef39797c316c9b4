// One graph of one model on one pool, and what its rules say.
import assert from "node:assert/strict";
import { planStack } from "../../plan/index.ts";
import type { Container } from "../../plan/types/pods.ts";
import { loadValues } from "../../settings/load.ts";
import type { Tree } from "../../settings/merge.ts";
import { formats } from "../oracle/formats.ts";
import { processOf } from "./planned.ts";

export const stored = (config: Tree, format: string): Tree => ({ ...config, quantization_config: formats[format] });
export const xpu = (version: string) => ({ image: `vllm/vllm-openai-xpu:v${version}` });
export const dynamo = (version: string, topology = "1P1D") => ({
  engine: "vllm",
  image: `example.com/d:${version}`,
  topology,
});

export function planOf(accelerator: string, graph: Tree, config?: Tree, weightBytes?: number) {
  const pools = { cards: { accelerator, nodes: ["a"], cardsPerNode: 64 } };
  const chat = { engine: "vllm-serve", model: "a/b", maxModelLen: 4096, ...graph };
  const spec = loadValues({ pools, graphs: { chat } }, "models");
  if (config) spec.models.set("chat", { config, weightBytes });
  const { ok, findings, graphs } = planStack(spec);
  const workloads = graphs[0]?.workloads ?? [];
  const worker = workloads.findLast(({ cards }) => cards) ?? workloads.at(-1);
  const main = worker?.template.spec.containers[0] as Container;
  const said = (id: string) =>
    findings.flatMap(({ rule, level, message }) => (rule === id ? `${level} ${message}` : [])).join("\n");
  const [memory, generation] = [graphs[0]?.roles[0]?.memory, graphs[0]?.generation];
  return { ok, said, memory, generation, request: main.resources?.requests?.memory, ...processOf(main) };
}

type Case = [expected: RegExp | "", ...Parameters<typeof planOf>];
/** Each case is what the rule must say, and the arguments of `planOf`. */
export function check(rule: string, cases: Case[]): void {
  for (const [expected, ...stack] of cases) {
    const [said, title] = [planOf(...stack).said(rule), JSON.stringify(stack.slice(0, 2))];
    if (expected === "") assert.equal(said, "", title);
    else assert.match(said, expected, title);
  }
}
