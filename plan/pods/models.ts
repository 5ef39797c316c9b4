// How a pod comes by its model: from the Hub or a mirror, through a proxy and a cache, or from a folder.
import { commitKey, downloadStep, pinsName } from "../../release/contract.ts";
import { homeFolder } from "../engines/launch.ts";
import { commitVariable, isFromHub, pinsCommit } from "../engines/revision.ts";
import { isOwnWeights, loadPathOf } from "../engines/weights.ts";
import { secretOf } from "../env.ts";
import { digest, sortedEntries } from "../names.ts";
import type { GraphShape } from "../types/graphs.ts";
import type { Env, Volume } from "../types/pods.ts";
import type { PoolPlan } from "../types/pools.ts";
import type { StackShape } from "../types/stack.ts";
import { type Folder, scratch } from "./base.ts";
import { nodeCache, scratchCache, sharedCache } from "./cache.ts";
import { downloadScript } from "./download.ts";
import { networkEnv, networkFolders, offlineEnv } from "./network.ts";
import type { Step } from "./steps.ts";
import { imageFolders, weightsSteps } from "./weights.ts";

// Non-root images have no home, or one under /root.
export const homeEnv = { HOME: homeFolder, HF_HOME: `${homeFolder}/huggingface`, USER: "tandem" };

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

function shareOf(address: string): Volume["nfs"] {
  const end = address.indexOf(":/");
  return { server: address.slice(0, end).replace(/^\[|\]$/g, ""), path: address.slice(end + 1), readOnly: true };
}

export const mountedFolders = ({ settings }: GraphShape): Folder[] =>
  sortedEntries(settings.mounts).map(([path, { claim, hostPath, configMap, nfs }]) => ({
    path,
    readOnly: true,
    volume: {
      name: `mount-${digest(path)}`,
      ...(claim && { persistentVolumeClaim: { claimName: claim } }),
      ...(hostPath && { hostPath: { path: hostPath, type: "Directory" } }),
      ...(configMap && { configMap: { name: configMap } }),
      ...(nfs && { nfs: shareOf(nfs) }),
    },
  }));

/** Where the generation's pinned commit comes from. The first pods start before there is one. */
export const commitEnv = (graph: GraphShape, generation: string, optional: boolean): Env => ({
  [commitVariable]: { configMap: pinsName(graph.name), key: commitKey(generation), optional },
});

/** The arguments of the download's script. `root` is the folder for the Hub's files. */
function downloadArgs(graph: GraphShape, root: string, wanted: "weights" | "tokenizer"): string[] {
  const { revision, settings } = graph;
  // Tandem 0.1 gave each revision a cache of its own, whose files are still used.
  const earlierCache = revision ? `${root}/pinned/${digest(revision)}` : `${root}/hub`;
  const report = pinsCommit(graph) ? "/dev/termination-log" : "/dev/null";
  return [settings.model ?? "", revision ?? "main", wanted, root, earlierCache, report];
}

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
  generation: string,
  image: string,
  pool: PoolPlan | undefined,
): ModelAccess {
  const { engine } = graph;
  const { model = "" } = graph.settings;
  const readsModel = pool !== undefined || !graph.dynamo?.profile.workersServeMetadata;
  const shared = readsModel ? sharedCache(stack) : undefined;
  const onNode = pool && nodeCache(stack, pool);
  const mount = (shared ?? scratchCache).path;
  const root = `${mount}/huggingface`;
  const folders: Folder[] = [
    scratch("home", homeFolder),
    onNode ?? scratchCache,
    ...(shared ? [shared] : []),
    ...networkFolders(stack),
    ...(readsModel ? [...mountedFolders(graph), ...imageFolders(graph)] : []),
  ];
  // vLLM keys its entries by the model, its settings and its own code, but not by the card.
  const compiled = pool && keepsCompiled(stack, graph) && `${mount}/compiled/${digest([image, pool.acceleratorName])}`;
  const tunables = {
    ...homeEnv,
    ...offlineEnv(stack),
    ...(compiled && compileCacheEnv(compiled)),
    ...(engine.userPrograms && isOwnWeights(graph, model) && { TANDEM_MODEL_PATH: loadPathOf(graph) }),
  };
  const needed = pool && !engine.simulated ? "weights" : "tokenizer";
  const steps = readsModel ? weightsSteps(stack, graph, { generation, wanted: needed, cache: mount, folders }) : [];

  const isCached = shared !== undefined || onNode !== undefined;
  const downloads = readsModel && isFromHub(graph) && (isCached || graph.revision !== undefined || pinsCommit(graph));
  const env = { ...hubEnv(stack), ...networkEnv(stack), HF_HUB_CACHE: downloads ? `${homeFolder}/hub` : `${root}/hub` };
  if (!downloads) return { env, tunables, folders, steps };

  // vLLM's own server is told the commit, and picks the files that it needs where a model has several formats.
  const fetchesOwnWeights = !isCached && engine.runsVllm && !engine.dynamo;
  const wanted = fetchesOwnWeights ? "tokenizer" : needed;
  const step = {
    name: downloadStep,
    python: [downloadScript, ...downloadArgs(graph, root, wanted)],
    folders,
    env: { ...homeEnv, ...env, ...(pinsCommit(graph) && commitEnv(graph, generation, true)) },
  };
  return { env, tunables, folders, steps: [...steps, step] };
}
