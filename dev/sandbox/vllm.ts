// What the stand-ins for the makers' vLLM images hold, and the wheels that pods add to them.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { hasOwnNixl, requirementOf, wheelsOf, type WorkerFamily, workerImages } from "../../catalog/worker-images.ts";
import { cachedTool } from "./tools/cache.ts";
import { condaPrefix } from "./tools/conda.ts";
import { runOnline } from "./tools/process.ts";
import { pythonEnvironment, type PythonInstall, pythonPrefix, pythonVersion } from "./tools/python.ts";

// NIXL crashes when it is loaded after conda's PyTorch, which no real image has. So every interpreter loads it first.
const loadNixlFirst = [
  "import ctypes, glob, sys",
  '[ctypes.CDLL(path) for folder in sys.path for path in glob.glob(folder + "/.nixl_cu12.mesonpy.libs/libnixl.so")]',
].join("; ");

const condaTorch = ["pytorch=2.13.0=cpu_mkl*", "torchvision=0.28.0=cpu*", "numpy<2.4"];

/** The vLLM release of a family's image, built for CPU, with no Dynamo. Only XPU's has NIXL, as the real one does. */
export async function vllmInstall(family: WorkerFamily): Promise<PythonInstall> {
  const { vllm, nixl } = workerImages[family];
  const locked = readFileSync(join(import.meta.dirname, `python/vllm-cpu-${vllm}.txt`), "utf8");
  const usesCondaTorch = !/^torch==/m.test(locked);
  const system = [`python=${pythonVersion}`, ...(usesCondaTorch ? condaTorch : []), "libnuma", "util-linux"];
  const python = await condaPrefix("vllm-base", system);
  const ownNixl = hasOwnNixl(workerImages[family]) ? `nixl==${nixl}\nnixl-cu12==${nixl}\n` : "";
  const venv = await pythonEnvironment(`vllm-${family}`, {
    base: python,
    requirements: locked + ownNixl,
    exact: true,
    files: {
      // This build has another name than the package in the real images.
      [`vllm-${vllm}+cpu.dist-info/METADATA`]: `Metadata-Version: 2.1\nName: vllm\nVersion: ${vllm}+cpu\n`,
      ...(usesCondaTorch && { "load-nixl.pth": loadNixlFirst }),
    },
    warmUp: "import vllm.entrypoints.openai.api_server, vllm.v1.worker.cpu_worker",
  });
  return { python, venv };
}

/** A folder with every wheel of the catalog, for the sandbox's package index. */
export async function workerWheels(): Promise<string> {
  const python = join(await pythonPrefix(), "bin/python3");
  const lists = Object.values(workerImages).map((image) => wheelsOf(image).map(requirementOf).join("\n"));
  return cachedTool("worker-wheels", lists, async (folder) => {
    const download = [python, "-m", "pip", "download", "--quiet", "--no-deps", "--require-hashes", "--dest=."];
    for (const list of lists) {
      writeFileSync(join(folder, "requirements.txt"), list);
      await runOnline([...download, "--requirement=requirements.txt"], { cwd: folder });
    }
  });
}
