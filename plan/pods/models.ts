// How a pod comes by its model: the Hub, a mirror, a proxy, a cache, or a folder.
import { cacheFolder } from "../engines/launch.ts";
import { envList, literal, secretOf } from "../env.ts";
import { digest, sortedEntries } from "../names.ts";
import type { GraphShape } from "../types/graphs.ts";
import type { Container, Env } from "../types/pods.ts";
import type { PoolPlan } from "../types/pools.ts";
import type { StackShape } from "../types/stack.ts";
import { type Folder, lockedDown, mountsOf, scratch, userId } from "./base.ts";

export const homeFolder = "/home/tandem";
const caFolder = "/etc/tandem-ca";

// Pods, Services and nodes use private addresses, whatever ranges the cluster was given.
const clusterAddresses = [
  "localhost",
  "127.0.0.1",
  ".svc",
  ".cluster.local",
  "10.0.0.0/8",
  "100.64.0.0/10",
  "172.16.0.0/12",
  "192.168.0.0/16",
];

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

// The kubelet makes a host folder for root, and applies no fsGroup to it.
const handOver = `import os; os.chown("${cacheFolder.local}", 0, ${userId}); os.chmod("${cacheFolder.local}", 0o2775)`;

function downloadEnv(stack: StackShape): Env {
  const { huggingFace, httpProxy } = stack.settings;
  const proxy = httpProxy?.urlSecret ? secretOf(stack, httpProxy.urlSecret) : httpProxy?.url;
  const direct = [...clusterAddresses, ...(httpProxy?.noProxy ?? [])].join(",");
  const bundle = `${caFolder}/ca.crt`;
  return {
    ...(huggingFace.token && { HF_TOKEN: secretOf(stack, huggingFace.token) }),
    ...(huggingFace.mirror && { HF_ENDPOINT: huggingFace.mirror }),
    ...(proxy && {
      HTTP_PROXY: proxy,
      HTTPS_PROXY: proxy,
      NO_PROXY: direct,
      http_proxy: proxy,
      https_proxy: proxy,
      no_proxy: direct,
    }),
    ...(stack.caBundle && { SSL_CERT_FILE: bundle, REQUESTS_CA_BUNDLE: bundle }),
  };
}

const compileCacheEnv = (folder: string): Env => ({
  VLLM_CACHE_ROOT: `${folder}/vllm`,
  TRITON_CACHE_DIR: `${folder}/triton`,
  // For what is compiled outside the model, such as the sampler.
  TORCHINDUCTOR_CACHE_DIR: `${folder}/inductor`,
  // PyTorch keeps these in /tmp whatever it is told, and would build them again at each start for kernels that it has.
  TORCHINDUCTOR_CPP_CACHE_PRECOMPILE_HEADERS: "0",
});

const mountedFolders = ({ settings }: GraphShape): Folder[] =>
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
  initContainers: Container[];
}

/** `pool` is absent for Dynamo's frontend, which runs elsewhere and needs at most the tokenizer. */
export function modelAccess(
  stack: StackShape,
  graph: GraphShape,
  image: string,
  pool: PoolPlan | undefined,
): ModelAccess {
  const { cache } = stack.settings;
  const { model } = graph.settings;
  const readsModel = pool !== undefined || !graph.dynamo?.profile.workersServeMetadata;
  const claim = readsModel ? cache?.claim : undefined;
  const hostPath = pool && (cache ? cache.hostPath : pool.localCache);
  const mount = claim ? cacheFolder.shared : cacheFolder.local;
  const root = `${mount}/huggingface`;
  const env = {
    ...downloadEnv(stack),
    HF_HUB_CACHE: graph.revision ? `${root}/pinned/${digest(graph.revision)}` : `${root}/hub`,
  };
  // Non-root images have no home, or one under /root.
  const home = { HOME: homeFolder, HF_HOME: `${homeFolder}/huggingface`, USER: "tandem" };
  // vLLM keys its entries by the model, its settings and its own code, but not by the card.
  const compiled = pool && cache?.compiled && `${mount}/compiled/${digest([image, pool.acceleratorName])}`;
  const tunables = { ...home, ...(compiled && compileCacheEnv(compiled)) };
  const folders: Folder[] = [
    scratch("home", homeFolder),
    hostPath
      ? { volume: { name: "cache", hostPath: { path: hostPath, type: "DirectoryOrCreate" } }, path: cacheFolder.local }
      : scratch("cache", cacheFolder.local),
    ...(claim
      ? [{ volume: { name: "shared-cache", persistentVolumeClaim: { claimName: claim } }, path: cacheFolder.shared }]
      : []),
    ...(stack.caBundle
      ? [{ volume: { name: "ca", configMap: { name: stack.names.caBundle } }, path: caFolder, readOnly: true }]
      : []),
    ...(readsModel ? mountedFolders(graph) : []),
  ];
  const step = (name: string, command: string[], rest: Partial<Container>): Container => ({
    name,
    image,
    command: ["python3", "-c", ...command].map(literal),
    volumeMounts: mountsOf(folders),
    securityContext: lockedDown,
    terminationMessagePolicy: "FallbackToLogsOnError",
    ...rest,
  });
  const asRoot = { ...lockedDown, runAsUser: 0, runAsNonRoot: false };
  const downloads = readsModel && model && !model.startsWith("/") && (claim ?? hostPath ?? graph.revision);
  const wanted = pool && !graph.engine.simulated ? "weights" : "tokenizer";
  return {
    env,
    tunables,
    folders,
    initContainers: [
      ...(hostPath ? [step("own-cache", [handOver], { securityContext: asRoot })] : []),
      ...(downloads
        ? [
            step("download", [download, model, graph.revision ?? "main", wanted], {
              env: envList({ ...home, ...env }),
            }),
          ]
        : []),
    ],
  };
}
