// What the API server says of a pool's nodes, against what the plan counts on.
import type { V1Node, V1Taint } from "@kubernetes/client-node";
import { fullestNode, quantityGiB } from "../../plan/pools/host-memory.ts";
import type { PoolPlan } from "../../plan/types/pools.ts";
import type { Plan } from "../../plan/types/stack.ts";
import { atLeast } from "../../plan/versions.ts";
import { gibibytes } from "../../plan/words.ts";
import { suggestion } from "../../settings/nearest.ts";
import { errorRemark, type Remark, warningRemark } from "./remark.ts";

const leastKubernetes = { "device-plugin": "1.30", dra: "1.34" };

const nameOf = (node: V1Node) => node.metadata?.name ?? "";
const allocatable = (node: V1Node, resource: string) => node.status?.allocatable?.[resource] ?? "0";

const isIn = ({ nodesToLabel, placement }: PoolPlan, node: V1Node) =>
  nodesToLabel.includes(nameOf(node)) ||
  (placement.nodeSelector !== undefined &&
    Object.entries(placement.nodeSelector).every(([key, value]) => node.metadata?.labels?.[key] === value));

const tolerates = ({ placement: { tolerations = [] } }: PoolPlan, { key, value, effect }: V1Taint) =>
  effect === "PreferNoSchedule" ||
  // Kubernetes' own taints follow from a node's state.
  key.startsWith("node.kubernetes.io/") ||
  tolerations.some((each) => each.key === key && (each.value ?? value) === value && (each.effect ?? effect) === effect);

function* nodeRemarks(node: V1Node, pool: PoolPlan, plan: Plan): Iterable<Remark> {
  const [name, path] = [nameOf(node), `pools.${pool.name}`];
  const { allocation } = pool.settings;
  if (!node.status?.conditions?.some(({ type, status }) => type === "Ready" && status === "True"))
    return yield warningRemark(`Node ${name} is not ready. See: kubectl describe node ${name}`);
  if (node.spec?.unschedulable) yield warningRemark(`Node ${name} takes no new pods. Run: kubectl uncordon ${name}`);
  for (const { key, value, effect } of node.spec?.taints?.filter((taint) => !tolerates(pool, taint)) ?? [])
    yield warningRemark(
      `Node ${name} has a taint that keeps workers off. Add ${key}${value ? `=${value}` : ""}:${effect} to ${path}.taints.`,
    );
  const version = node.status.nodeInfo?.kubeletVersion ?? "";
  // A kubelet that was built from source calls itself 0.0.0.
  if (atLeast(version, "1.0") && !atLeast(version, leastKubernetes[allocation]))
    yield warningRemark(
      `Node ${name} runs Kubernetes ${version}. Upgrade it to ${leastKubernetes[allocation]} or later.`,
    );

  const workloads = plan.graphs.flatMap(({ workloads }) => workloads.filter(({ cards }) => cards?.pool === pool));
  const asks = (resource: string) =>
    workloads.some(({ template }) => template.spec.containers.some((each) => each.resources?.limits?.[resource]));
  const plugins =
    pool.plugins.length > 0
      ? `kubectl -n ${plan.names.pluginNamespace} get pods -o wide`
      : "the plugin that the cluster runs for it";
  const { resource } = pool.accelerator;
  if (resource && asks(resource)) {
    const cards = Number(allocatable(node, resource));
    const present = Number(node.status.capacity?.[resource] ?? 0);
    if (present === 0)
      yield errorRemark(`Node ${name} advertises no ${resource}. Load the cards' driver there, and check ${plugins}`);
    else if (cards < present)
      yield warningRemark(
        `Node ${name} has ${present} cards, of which only ${cards} are healthy. See dmesg on the node.`,
      );
    else if (cards !== pool.cardsPerNode && !pool.settings.borrow)
      yield warningRemark(
        `Node ${name} advertises ${cards} ${resource}, and the plan counts on ${pool.cardsPerNode}. Set ${path}.cardsPerNode: ${cards}.`,
      );
  }
  if (pool.rdmaResource && asks(pool.rdmaResource) && allocatable(node, pool.rdmaResource) === "0")
    yield errorRemark(
      `Node ${name} advertises no ${pool.rdmaResource}. Load the adapters' driver, name them in ${path}.rdma.interfaces, and check ${plugins}`,
    );
  if (asks("hugepages-2Mi") && quantityGiB(allocatable(node, "hugepages-2Mi")) === 0)
    yield errorRemark(
      `Node ${name} has no huge pages. Set vm.nr_hugepages there and restart its kubelet, or remove hugePages.`,
    );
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
  const own = nodes.filter((node) => isIn(pool, node));
  if (pool.nodesToLabel.length === 0 && !pool.settings.borrow && own.length < pool.nodeCount) {
    const labels = Object.entries(pool.placement.nodeSelector).map((pair) => pair.join("="));
    yield (own.length === 0 ? errorRemark : warningRemark)(
      `${own.length} of its ${pool.nodeCount} nodes have the labels ${labels.join(",")}. Join or label the others, or change ${path}.nodes.`,
    );
  }
  for (const node of own) yield* nodeRemarks(node, pool, plan);
  yield* memoryRemarks(own, pool, plan);
}
