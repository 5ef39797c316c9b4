import { join } from "node:path";
import { workerImagePins } from "../../../catalog/dynamo.ts";
import { parserEnvironment, vllmEnvironment } from "../parser/environment.ts";
import { cachedTool } from "../tools/cache.ts";
import { run } from "../tools/process.ts";
import { pythonEnvironment, pythonVersion } from "../tools/python.ts";

export interface Judge {
  family: "gaudi" | "xpu";
  vllm: string;
  /** For Gaudi: a clone of vllm-gaudi, with its tags. */
  clone?: string;
}

export interface Question {
  /** The path of a config.json, which JavaScript must not write: it turns 30.0 into 30, and transformers minds. */
  file: string;
  /** Keys to set in it. */
  changes: object;
  args: string[];
  env: Record<string, string>;
  /** What only a card could measure: its size, what the weights leave free on Gaudi, and the KV cache's share on XPU. */
  memory: { cardBytes: number; freeBytes: number; cacheBytes: number };
}

/** `stages` holds, for each stage of a pipeline, the bytes of each kind of tensor on its first card. */
export type Verdict = { refusal: string } | { stages: Record<string, number>[]; kvTokens: number };

// vLLM sets no upper limit on transformers, and its model classes fail on one that is much newer than they are.
const requirements = ["transformers==5.14.1", "huggingface-hub==1.24.0", "tokenizers==0.22.2"];
// It holds the config.json of many public models.
const configs = "aiconfigurator-core==0.12.0";

async function extraPackages(): Promise<string> {
  const venv = await pythonEnvironment("oracle", { requirements: [...requirements, configs].join("\n"), exact: true });
  return join(venv, `lib/python${pythonVersion}/site-packages`);
}

export const publicConfigs = async (): Promise<string> =>
  join(await extraPackages(), "aiconfigurator_core/model_configs");

/** The vllm-gaudi that goes with a vLLM has its number. */
export const gaudiPlugin = (clone: string, version: string): Promise<string> =>
  cachedTool("vllm-gaudi", [version], async (folder) => {
    const archive = join(folder, "source.tar");
    await run(["git", "-C", clone, "archive", `--output=${archive}`, `v${version}`, "setup.py", "vllm_gaudi"]);
    await run(["tar", "--extract", "--file", archive], { cwd: folder });
  });

/** Has vLLM configure and build each model, in one process. */
export async function askVllm({ family, vllm, clone }: Judge, questions: Question[]): Promise<Verdict[]> {
  const environment = await (vllm === workerImagePins.vllm
    ? parserEnvironment(workerImagePins.dynamo)
    : vllmEnvironment(vllm));
  const offline = process.getuid?.() === 0 ? ["unshare", "--net"] : [];
  const command = [...offline, join(environment, "bin/python3"), join(import.meta.dirname, "build.py"), family];
  const output = await run(command, {
    input: JSON.stringify(questions),
    env: {
      PYTHONPATH: await extraPackages(),
      PYTHONDONTWRITEBYTECODE: "",
      GAUDI_PLUGIN: clone ? await gaudiPlugin(clone, vllm) : "",
      HF_HUB_OFFLINE: "1",
      VLLM_HOST_IP: "127.0.0.1",
      VLLM_NO_USAGE_STATS: "1",
      // It remembers what it found in each model class, which differs by release and platform.
      VLLM_CACHE_ROOT: join(environment, `oracle-${family}`),
    },
  });
  return JSON.parse(output) as Verdict[];
}
