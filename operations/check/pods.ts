// Judges what a running pod sees.
import { xpuSkipsCollectivesSince } from "../../catalog/dynamo.ts";
import { rdmaOf } from "../../plan/pods/cards.ts";
import { movesKv, podMemoryGiB } from "../../plan/pools/host-memory.ts";
import { workerImageFor } from "../../catalog/worker-images.ts";
import { isVllmWorker } from "../../plan/types/engines.ts";
import type { GraphPlan, RolePlan } from "../../plan/types/graphs.ts";
import { atLeast, gaudiSoftwareOf, minorOf, withoutBuild } from "../../plan/versions.ts";
import { gibibytes } from "../../plan/words.ts";
import type { PodFacts } from "./probe.ts";
import { errorRemark, type Remark, warningRemark } from "./remark.ts";

type Judge = (facts: PodFacts, role: RolePlan, graph: GraphPlan) => Iterable<Remark>;

const xpu: Judge = function* ({ foreignGpus, sharesHandles, versions }, { pool, cardsPerReplica }) {
  const startsOneCcl = cardsPerReplica > 1 || (versions.vllm && !atLeast(versions.vllm, xpuSkipsCollectivesSince));
  if (pool.accelerator.family !== "xpu" || !startsOneCcl || sharesHandles) return;
  if (!foreignGpus)
    yield warningRemark("It has no /dev/dri/by-path, which oneCCL needs. Run the node's GPU plugin with -bypath=all.");
  else if (foreignGpus.length > 0)
    yield warningRemark(
      `It sees GPUs that are not its own (${foreignGpus.join(", ")}), at which oneCCL stops. Set pools.${pool.name}.otherGpus: true.`,
    );
};

// vllm-gaudi's extension/features.py and environment.py.
function defragments({ VLLM_DEFRAG, VLLM_CONTIGUOUS_PA, VLLM_PREFIX_CACHING }: PodFacts["env"]): boolean {
  const on = (value: string) => /^(true|t|1|yes|y|on)$/i.test(value);
  const asked = VLLM_DEFRAG ?? VLLM_CONTIGUOUS_PA;
  return asked === undefined ? !on(VLLM_PREFIX_CACHING ?? "true") : on(asked);
}

const gaudi: Judge = function* ({ gaudiDriver, otherInterfaces, env }, role, graph) {
  const { accelerator, settings, name } = role.pool;
  if (accelerator.family !== "gaudi") return;
  const driver = withoutBuild(gaudiDriver);
  const inImage = gaudiSoftwareOf(role.image, isVllmWorker(graph.engine) ? graph.dynamo?.version : undefined);
  if (driver && inImage && driver !== inImage)
    yield warningRemark(
      `Its node has Gaudi driver ${driver}, and its image is built on ${inImage}. Update the node, or use an image for ${driver}.`,
    );
  if (otherInterfaces.length > 0 && !settings.scaleOutPorts)
    yield warningRemark(
      `Its cards' external ports are up (${otherInterfaces.join(", ")}), which a download step would take from the next worker. Set pools.${name}.scaleOutPorts: true.`,
    );
  if ((movesKv(graph, role) || role.settings.kvOffloadGiB) && defragments(env))
    yield errorRemark(
      "Its defragmenter is on, and moves KV blocks that a transfer may be reading. Set VLLM_DEFRAG: false in the graph's env.",
    );
};

const rdma: Judge = function* ({ rdmaPorts }, role, graph) {
  // EFA is neither InfiniBand nor RoCE.
  if (!rdmaOf(graph, role) || role.pool.settings.instanceType) return;
  const active = rdmaPorts.filter((port) => port.active);
  if (active.length === 0)
    yield warningRemark(
      "It sees no RDMA port that is active. Check the cable and the subnet manager with ibstat on the node.",
    );
  else if (active.every(({ ethernet, addressed }) => ethernet && !addressed))
    yield errorRemark(
      `Its adapter ${active[0]?.name} is RoCE, and has no address in the pod. Name a Multus network on it in pools.${role.pool.name}.rdma.networks.`,
    );
};

const memory: Judge = function* ({ heldGiB }, role, graph) {
  const reserved = podMemoryGiB(graph, role);
  if (heldGiB > reserved)
    yield warningRemark(
      `It holds ${gibibytes(heldGiB)} of host memory and reserves ${gibibytes(reserved)}, so it can be evicted. Set ${role.pathOf("memory")}: ${Math.ceil(heldGiB * 1.1)}Gi.`,
    );
};

const packages: Judge = function* ({ versions: { "ai-dynamo": dynamo, nixl } }, role, graph) {
  if (!graph.dynamo || !dynamo) return;
  if (minorOf(dynamo) !== minorOf(graph.dynamo.version))
    yield warningRemark(
      `Its image holds Dynamo ${dynamo}, and its flags are for ${graph.dynamo.version}. Set ${graph.path}.dynamo: "${dynamo}".`,
    );
  const known = workerImageFor(role.pool.accelerator.family);
  const needed = isVllmWorker(graph.engine) && movesKv(graph, role) && known?.dynamo === dynamo && known.nixl;
  if (needed && !atLeast(nixl ?? "", needed))
    yield warningRemark(
      `Its image holds ${nixl ? `NIXL ${nixl}` : "no NIXL"}, and Dynamo ${dynamo} goes with ${needed}. Remove image, or build it again from images/.`,
    );
};

export const workerRemarks = (facts: PodFacts, role: RolePlan, graph: GraphPlan): Remark[] =>
  [xpu, gaudi, rdma, memory, packages].flatMap((judge) => [...judge(facts, role, graph)]);

export function* frontendRemarks(facts: PodFacts, { path }: GraphPlan): Iterable<Remark> {
  if (facts.gaudiDriver && facts.otherInterfaces.length > 0)
    yield warningRemark(
      `It holds the Gaudi cards' external ports (${facts.otherInterfaces.join(", ")}), so no new worker can start on its node. Set ${path}.frontend.image to one that is not built on Intel's, or support.selector to other nodes.`,
    );
  for (const folder of facts.closedFolders)
    yield warningRemark(
      `Its user cannot read ${folder}, which is on PYTHONPATH, so pip fails there. Leave it out in the image.`,
    );
}
