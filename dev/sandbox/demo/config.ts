import { stringify } from "yaml";
import { model } from "../model.ts";

export const stack = "dev";
export const graphName = "chat";
export const demoEngines = ["mocker", "vllm"] as const;
export type DemoEngine = (typeof demoEngines)[number];

/** Real vLLM, small enough that a prefill and a decode worker share two cores. It names no image. */
export const vllmGraph = {
  engine: "vllm",
  model: model.id,
  topology: "1P1D",
  dtype: "float32",
  maxModelLen: 1024,
  maxNumSeqs: 4,
  startupTimeout: "15m",
  args: ["--enforce-eager", "--kv-cache-memory-bytes", "268435456"],
  env: { VLLM_CPU_OMP_THREADS_BIND: "nobind", OMP_NUM_THREADS: "1" },
};

/** The stack's config file. The mocker needs none of its own: a project's `dev` runs it. */
export function demoConfig(engine: DemoEngine): string | undefined {
  if (engine === "mocker") return undefined;
  const pools = { cpu: { accelerator: "cpu" } };
  return stringify({ config: { "tandem:pools": pools, "tandem:graphs": { [graphName]: vllmGraph } } });
}
