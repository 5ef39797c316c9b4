// What `cache.compiled` saves a second start of real vLLM. It runs outside a pod, as the sandbox's image has no compiler.
import { mkdtempSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { cacheFolder } from "../../plan/engines/launch.ts";
import { planStack } from "../../plan/index.ts";
import { loadValues } from "../../settings/load.ts";
import { vllmGraph } from "../sandbox/demo/config.ts";
import { vllmInstall } from "../sandbox/vllm.ts";
import { hubModels } from "../sandbox/model.ts";
import { currentSandbox } from "../sandbox/state.ts";
import { requireProgram, run } from "../sandbox/tools/process.ts";
import { milliseconds, noTarget, type Row } from "./compare.ts";

const firstAnswer = `
import sys, vllm
engine = vllm.LLM(sys.argv[1], dtype="float32", max_model_len=1024, max_num_seqs=4, kv_cache_memory_bytes=2**28)
[answer] = engine.generate("The capital of France is", vllm.SamplingParams(temperature=0))
assert "Paris" in answer.outputs[0].text`;

const newFolder = () => mkdtempSync(join(currentSandbox(), "restart-"));

/** A worker's own variables, with its node's cache in a new folder. */
function workerEnv(): Record<string, string> {
  const cache = { hostPath: "/srv/tandem" };
  const graphs = { chat: { ...vllmGraph, engine: "vllm-serve", topology: "1A" } };
  const plan = planStack(loadValues({ cache, pools: { cpu: { accelerator: "cpu" } }, graphs }, "restart"));
  const variables = plan.graphs[0]?.workloads[0]?.template.spec.containers[0]?.env ?? [];
  const folder = newFolder();
  return Object.fromEntries(variables.map(({ name, value = "" }) => [name, value.replace(cacheFolder.local, folder)]));
}

export async function* restart(): AsyncGenerator<Row> {
  requireProgram("g++", "vLLM compiles with it on a CPU. Install it.");
  const { venv } = await vllmInstall("cpu");
  const [model] = await hubModels(venv, { weights: true });
  const kept = workerEnv();
  const home = newFolder();
  const start = () => {
    // A new pod has nothing else of the last one's.
    for (const name of readdirSync(home)) rmSync(join(home, name), { recursive: true });
    const env = { ...kept, HOME: home, HF_HOME: home, TMPDIR: home, VLLM_RPC_BASE_PATH: "/tmp", HF_HUB_OFFLINE: "1" };
    return milliseconds(() => run([join(venv, "bin/python3"), "-c", firstAnswer, model?.folder ?? ""], { env }));
  };
  const [first, second] = [await start(), await start()];
  const what = "a second start of vLLM on CPU to its first answer, with `cache.compiled`";
  yield { what, against: "its first start", unit: "ms", pairs: [[second, first]], target: noTarget };
}
