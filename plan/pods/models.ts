// How a pod comes by its model: the Hub, a mirror, a proxy, a cache, or a folder.
import { homeFolder } from "../engines/launch.ts";
import { secretOf } from "../env.ts";
import { digest, sortedEntries } from "../names.ts";
import type { GraphShape } from "../types/graphs.ts";
import type { Env } from "../types/pods.ts";
import type { PoolPlan } from "../types/pools.ts";
import type { StackShape } from "../types/stack.ts";
import { type Folder, scratch } from "./base.ts";
import { nodeCache, scratchCache, sharedCache } from "./cache.ts";
import { networkEnv, networkFolders } from "./network.ts";
import type { Step } from "./steps.ts";

// Non-root images have no home, or one under /root.
export const homeEnv = { HOME: homeFolder, HF_HOME: `${homeFolder}/huggingface`, USER: "tandem" };

// The lock makes pods that share the cache download once. Dynamo's own loader always asks for the main branch, so
// a pinned revision gets a cache folder of its own, in which main is that revision.
const download = `
import fcntl, os, pathlib, sys
from huggingface_hub import snapshot_download
model, revision, weights = sys.argv[1:]
os.umask(0o002)
cache = pathlib.Path(os.environ["HF_HUB_CACHE"])
repo = cache / ("models--" + model.replace("/", "--"))
repo.mkdir(parents=True, exist_ok=True)
with open(repo / "tandem.lock", "w") as lock:
    fcntl.flock(lock, fcntl.LOCK_EX)
    done = repo / f"tandem-{weights}.done"
    if not done.exists():
        skip = ["original/*", "metal/*", "onnx/*", "*.gguf", "*.h5", "*.msgpack"]
        if weights == "tokenizer":
            skip += ["*.safetensors", "*.bin", "*.pt", "*.pth"]
        snapshot = pathlib.Path(snapshot_download(model, revision=revision, ignore_patterns=skip))
        (repo / "refs").mkdir(exist_ok=True)
        (repo / "refs" / "main").write_text(snapshot.name)
        done.touch()
`;

function hubEnv(stack: StackShape): Env {
  const { token, mirror } = stack.settings.huggingFace;
  return { ...(token && { HF_TOKEN: secretOf(stack, token) }), ...(mirror && { HF_ENDPOINT: mirror }) };
}

/** By default, for the engines that are known to compile with PyTorch. */
function keepsCompiled({ settings: { cache } }: StackShape, { engine }: GraphShape): boolean {
  return cache !== undefined && (cache.compiled ?? engine.compiles === true);
}

const compileCacheEnv = (folder: string): Env => ({
  VLLM_CACHE_ROOT: `${folder}/vllm`,
  TRITON_CACHE_DIR: `${folder}/triton`,
  // For what is compiled outside the model, such as the sampler.
  TORCHINDUCTOR_CACHE_DIR: `${folder}/inductor`,
  // PyTorch keeps these in /tmp whatever it is told, and would build them again at each start for kernels that it has.
  TORCHINDUCTOR_CPP_CACHE_PRECOMPILE_HEADERS: "0",
});

export const mountedFolders = ({ settings }: GraphShape): Folder[] =>
  sortedEntries(settings.mounts).map(([path, { claim, hostPath, configMap }]) => ({
    path,
    readOnly: true,
    volume: {
      name: `mount-${digest(path)}`,
      ...(claim && { persistentVolumeClaim: { claimName: claim } }),
      ...(hostPath && { hostPath: { path: hostPath, type: "Directory" } }),
      ...(configMap && { configMap: { name: configMap } }),
    },
  }));

export interface ModelAccess {
  env: Env;
  tunables: Env;
  folders: Folder[];
  steps: Step[];
}

/** `pool` is absent for Dynamo's frontend, which runs elsewhere and needs at most the tokenizer. */
export function modelAccess(
  stack: StackShape,
  graph: GraphShape,
  image: string,
  pool: PoolPlan | undefined,
): ModelAccess {
  const { model } = graph.settings;
  const readsModel = pool !== undefined || !graph.dynamo?.profile.workersServeMetadata;
  const shared = readsModel ? sharedCache(stack) : undefined;
  const onNode = pool && nodeCache(stack, pool);
  const mount = (shared ?? scratchCache).path;
  const root = `${mount}/huggingface`;
  const env = {
    ...hubEnv(stack),
    ...networkEnv(stack),
    HF_HUB_CACHE: graph.revision ? `${root}/pinned/${digest(graph.revision)}` : `${root}/hub`,
  };
  // vLLM keys its entries by the model, its settings and its own code, but not by the card.
  const compiled = pool && keepsCompiled(stack, graph) && `${mount}/compiled/${digest([image, pool.acceleratorName])}`;
  const folders: Folder[] = [
    scratch("home", homeFolder),
    onNode ?? scratchCache,
    ...(shared ? [shared] : []),
    ...networkFolders(stack),
    ...(readsModel ? mountedFolders(graph) : []),
  ];
  const downloads = readsModel && model && !model.startsWith("/") && (shared ?? onNode ?? graph.revision);
  const wanted = pool && !graph.engine.simulated ? "weights" : "tokenizer";
  const python = [download, model ?? "", graph.revision ?? "main", wanted];
  return {
    env,
    tunables: { ...homeEnv, ...(compiled && compileCacheEnv(compiled)) },
    folders,
    steps: downloads ? [{ name: "download", python, folders, env: { ...homeEnv, ...env } }] : [],
  };
}
