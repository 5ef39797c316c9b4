import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { dynamoReleases } from "../../../catalog/dynamo.ts";
import { atLeast } from "../../../plan/versions.ts";
import { condaPrefix } from "../tools/conda.ts";
import { SandboxError } from "../tools/process.ts";
import { pythonEnvironment, pythonVersion } from "../tools/python.ts";

/** PyPI's torch needs gigabytes of CUDA libraries. The parsers only import it, so two CPU builds serve every release. */
function torchFor(vllm: string): Promise<string> {
  // From 0.35, vLLM imports modules that PyTorch 2.10 lacks.
  const builds = atLeast(vllm, "0.35")
    ? ["pytorch=2.13=cpu_generic*", "torchvision=0.28=cpu*"]
    : ["pytorch=2.10.0=cpu_generic*", "torchvision=0.25.0=cpu*"];
  return condaPrefix("parser-torch", [`python=${pythonVersion}`, ...builds, "numpy=2.2"]);
}

const fromConda = ["torch", "torchvision", "numpy"];
const neverImported = [
  ...["aisimulate", "ray", "torchaudio", "torchcodec", "triton", "fastsafetensors", "flashinfer-python"],
  ...["flashinfer-cubin", "humming-kernels", "nvidia-cudnn-frontend", "nvidia-cutlass-dsl", "quack-kernels"],
  ...["tilelang", "tokenspeed-mla"],
];

export function pinnedVllm(dynamo: string): string {
  const vllm = dynamoReleases[dynamo.split(".", 2).join(".")];
  if (!vllm) throw new SandboxError(`The catalog does not know which vLLM goes with Dynamo ${dynamo}.`);
  return vllm;
}

/** A virtual environment with the official wheels of a Dynamo release and of the vLLM that it pins. */
export async function parserEnvironment(dynamo: string): Promise<string> {
  // The release that CI checks has its dependencies locked. Others take the newest that fit.
  const lock = join(import.meta.dirname, `../python/parser-${dynamo}.txt`);
  const locked = existsSync(lock);
  return pythonEnvironment(`parser-${dynamo}`, {
    base: await torchFor(pinnedVllm(dynamo)),
    requirements: `ai-dynamo==${dynamo}\nvllm==${pinnedVllm(dynamo)}\n${locked ? readFileSync(lock, "utf8") : ""}`,
    exact: locked,
    without: [...fromConda, ...neverImported],
  });
}

/** A virtual environment with the official wheel of a vLLM release that no Dynamo pins. */
export async function vllmEnvironment(vllm: string): Promise<string> {
  return pythonEnvironment(`parser-vllm-${vllm}`, {
    base: await torchFor(vllm),
    requirements: `vllm==${vllm}\n`,
    without: [...fromConda, ...neverImported],
  });
}
