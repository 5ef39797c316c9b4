// XPU cards work together through oneCCL. It shares memory by pidfd_getfd, which containerd allows only with SYS_PTRACE.
// Without that call it opens every link in /dev/dri/by-path, and stops at a GPU that the pod was not given.
// Sources: oneCCL's comm.cpp and ze_fd_manager.cpp; containerd's seccomp_default.go.
import { xpuSkipsCollectivesSince } from "../../catalog/dynamo.ts";
import { cardsPerPod } from "../pools/capacity.ts";
import { vllmOf } from "../roles/vllm-release.ts";
import type { GraphShape, RolePlan } from "../types/graphs.ts";
import type { PoolPlan } from "../types/pools.ts";
import { atLeast } from "../versions.ts";

/** Whether a pod has links to GPUs that are not its own; undefined where only the user can know. */
function seesOtherGpus({ settings }: PoolPlan, cards: number): boolean | undefined {
  const { otherGpus, allocation, borrow, installPlugins, cardsPerNode = Infinity } = settings;
  // Tandem's GPU plugin mounts every link, and the DRA driver only a pod's own.
  const mountsAll = borrow ? borrow.from !== undefined : installPlugins;
  return otherGpus ?? (allocation === "dra" ? false : (mountsAll && cardsPerNode > cards) || undefined);
}

const mendedByPatch = ({ pod }: RolePlan["settings"]) =>
  /"SYS_PTRACE"|"privileged":true|"seccompProfile":{"type":"Unconfined"/.test(JSON.stringify(pod ?? {}));

/** Whether a worker starts oneCCL; undefined where its image does not say. */
function startsOneCcl(graph: GraphShape, role: RolePlan): boolean | undefined {
  // A component that counts its own cards runs a program of the user's.
  if (role.pool.accelerator.family !== "xpu" || graph.engine.simulated || role.settings.cards !== undefined)
    return false;
  if (role.cardsPerReplica > 1) return true;
  const vllm = vllmOf(graph, role);
  return vllm ? (vllm.version ? !atLeast(vllm.version, xpuSkipsCollectivesSince) : undefined) : false;
}

/** Whether a worker would stop at start without SYS_PTRACE; undefined where it might. */
export function needsPtrace(graph: GraphShape, role: RolePlan): boolean | undefined {
  const starts = startsOneCcl(graph, role);
  if (starts === false || mendedByPatch(role.settings)) return false;
  const sees = seesOtherGpus(role.pool, cardsPerPod(role));
  return role.pool.settings.otherGpus ?? (sees && starts);
}
