// What the API server says of a pool's nodes, against what the plan counts on.
import type { V1Node } from "@kubernetes/client-node";
import { formatTaint } from "../../plan/diff/support-taints.ts";
import { fullestNode, quantityGiB } from "../../plan/pools/host-memory.ts";
import { keepsOff } from "../../plan/reconcile/nodes.ts";
import type { PoolPlan } from "../../plan/types/pools.ts";
import type { Plan } from "../../plan/types/stack.ts";
import { atLeast } from "../../plan/versions.ts";
import { gibibytes } from "../../plan/words.ts";
import { suggestion } from "../../settings/nearest.ts";
import { errorRemark, type Remark, warningRemark } from "./remark.ts";

const leastKubernetes = { "device-plugin": "1.30", dra: "1.34" };

const nameOf = (node: V1Node) => node.metadata?.name ?? "";
const allocatable = (node: V1Node, resource: string) => node.status?.allocatable?.[resource] ?? "0";

function belongsTo({ nodesToLabel, placement: { nodeSelector } }: PoolPlan, node: V1Node): boolean {
  if (nodesToLabel.includes(nameOf(node))) return true;
  if (!nodeSelector) return false;
  return Object.entries(nodeSelector).every(([key, value]) => node.metadata?.labels?.[key] === value);
}

function* schedulingRemarks(node: V1Node, pool: PoolPlan): Iterable<Remark> {
  const name = nameOf(node);
  if (node.spec?.unschedulable) yield warningRemark(`Node ${name} takes no new pods. Run: kubectl uncordon ${name}`);
  for (const taint of node.spec?.taints ?? []) {
    // Kubernetes' own taints follow from a node's state, which other remarks report.
    if (taint.key.startsWith("node.kubernetes.io/") || !keepsOff(taint, pool.placement.tolerations)) continue;
    const remedy = `Add ${formatTaint(taint)} to pools.${pool.name}.taints.`;
    yield warningRemark(`Node ${name} has a taint that keeps workers off. ${remedy}`);
  }
  const version = node.status?.nodeInfo?.kubeletVersion ?? "";
  const needed = leastKubernetes[pool.settings.allocation];
  // A kubelet that was built from source calls itself 0.0.0.
  if (atLeast(version, "1.0") && !atLeast(version, needed)) {
    yield warningRemark(`Node ${name} runs Kubernetes ${version}. Upgrade it to ${needed} or later.`);
  }
}

function* cardRemarks(node: V1Node, pool: PoolPlan, resource: string, whereToLook: string): Iterable<Remark> {
  const name = nameOf(node);
  const present = Number(node.status?.capacity?.[resource] ?? 0);
  const healthy = Number(allocatable(node, resource));
  if (present === 0) {
    yield errorRemark(`Node ${name} advertises no ${resource}. Load the cards' driver there, and check ${whereToLook}`);
  } else if (healthy < present) {
    yield warningRemark(
      `Node ${name} has ${present} cards, of which only ${healthy} are healthy. See dmesg on the node.`,
    );
  } else if (healthy !== pool.cardsPerNode && !pool.settings.borrow) {
    yield warningRemark(
      `Node ${name} advertises ${healthy} ${resource}, and the plan counts on ${pool.cardsPerNode}. Set pools.${pool.name}.cardsPerNode: ${healthy}.`,
    );
  }
}

/** Compares a node's extended resources with those that the pool's workers ask for. */
function* resourceRemarks(node: V1Node, pool: PoolPlan, plan: Plan): Iterable<Remark> {
  const name = nameOf(node);
  const workloads = plan.graphs.flatMap((graph) => graph.workloads).filter(({ cards }) => cards?.pool === pool);
  const containers = workloads.flatMap(({ template }) => template.spec.containers);
  const isRequested = (resource: string) => containers.some(({ resources }) => resources?.limits?.[resource]);
  const whereToLook =
    pool.plugins.length > 0
      ? `kubectl -n ${plan.names.pluginNamespace} get pods -o wide`
      : "the plugin that the cluster runs for it";

  const { resource } = pool.accelerator;
  if (resource && isRequested(resource)) yield* cardRemarks(node, pool, resource, whereToLook);
  if (pool.rdmaResource && isRequested(pool.rdmaResource) && allocatable(node, pool.rdmaResource) === "0") {
    yield errorRemark(
      `Node ${name} advertises no ${pool.rdmaResource}. Load the adapters' driver, name them in pools.${pool.name}.rdma.interfaces, and check ${whereToLook}`,
    );
  }
  if (isRequested("hugepages-2Mi") && quantityGiB(allocatable(node, "hugepages-2Mi")) === 0) {
    yield errorRemark(
      `Node ${name} has no huge pages. Set vm.nr_hugepages there and restart its kubelet, or remove hugePages.`,
    );
  }
}

function nodeRemarks(node: V1Node, pool: PoolPlan, plan: Plan): Remark[] {
  const name = nameOf(node);
  const isReady = node.status?.conditions?.some(({ type, status }) => type === "Ready" && status === "True");
  if (!isReady) return [warningRemark(`Node ${name} is not ready. See: kubectl describe node ${name}`)];
  return [...schedulingRemarks(node, pool), ...resourceRemarks(node, pool, plan)];
}

function* memoryRemarks(nodes: V1Node[], pool: PoolPlan, { graphs }: Plan): Iterable<Remark> {
  const sizeOf = (node: V1Node) =>
    quantityGiB(allocatable(node, "memory")) + quantityGiB(allocatable(node, "hugepages-2Mi"));
  const size = Math.max(...nodes.map(sizeOf));
  const load = fullestNode(pool, graphs);
  if (load && size > 0 && load.gibibytes > size)
    yield warningRemark(
      `Its pods ask ${gibibytes(load.gibibytes)} of host memory of one node, and its largest has ${gibibytes(size)}. Set pools.${pool.name}.nodeMemoryGiB: ${Math.floor(size)}, and plan says what to change.`,
    );
}

/** `nodes` are all of the cluster's. */
export function* poolRemarks(pool: PoolPlan, plan: Plan, nodes: V1Node[]): Iterable<Remark> {
  const path = `pools.${pool.name}`;
  const names = nodes.map(nameOf);
  for (const name of pool.nodesToLabel.filter((each) => !names.includes(each)))
    yield errorRemark(`The cluster has no node ${name}, which ${path}.nodes names. ${suggestion(name, names)}`);
  // Such a pool's pods run anywhere, so no node is known to be one of its own.
  if (!pool.placement.nodeSelector) return;
  const own = nodes.filter((node) => belongsTo(pool, node));
  if (pool.nodesToLabel.length === 0 && !pool.settings.borrow && own.length < pool.nodeCount) {
    const labels = Object.entries(pool.placement.nodeSelector).map((pair) => pair.join("="));
    const report = own.length === 0 ? errorRemark : warningRemark;
    yield report(
      `${own.length} of its ${pool.nodeCount} nodes have the labels ${labels.join(",")}. Join or label the others, or change ${path}.nodes.`,
    );
  }
  for (const node of own) yield* nodeRemarks(node, pool, plan);
  yield* memoryRemarks(own, pool, plan);
}
