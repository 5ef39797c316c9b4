// The cluster's nodes, as a plan sees them.
import { label } from "../../release/contract.ts";
import { type Finding, refusal } from "../../settings/finding.ts";
import { poolLabelValue } from "../names.ts";
import type { PodSpec } from "../types/pods.ts";
import type { PoolPlan } from "../types/pools.ts";
import type { Plan } from "../types/stack.ts";
import { type KubernetesObject, labelOf } from "./objects.ts";
import { objectsOfKind, type Snapshot } from "./snapshot.ts";

export interface Taint {
  key: string;
  value?: string;
  effect: string;
}

export interface NodeObject extends KubernetesObject {
  spec?: { unschedulable?: boolean; podCIDR?: string; taints?: Taint[] };
  status?: {
    conditions?: { type: string; status: string }[];
    nodeInfo?: { kubeletVersion?: string; containerRuntimeVersion?: string };
    addresses?: { type: string; address: string }[];
    capacity?: Record<string, string>;
    allocatable?: Record<string, string>;
  };
}

/** Empty where the user may not list nodes. */
export const nodesIn = (snapshot: Snapshot): NodeObject[] => objectsOfKind(snapshot, "Node") as NodeObject[];

/** Whether a node meets a selector, once the plan's pools have labelled their nodes and no others. */
export function isSelected(plan: Plan, { metadata }: NodeObject, selector: PodSpec["nodeSelector"] = {}): boolean {
  return Object.entries(selector).every(([key, value]) => {
    const pool = key === label.pool ? poolWithNamedNodes(plan, value) : undefined;
    return pool ? pool.nodesToLabel.includes(metadata.name) : metadata.labels?.[key] === value;
  });
}

function poolWithNamedNodes({ pools, namespace }: Plan, labelValue: string | undefined): PoolPlan | undefined {
  return pools.find(
    ({ name, nodesToLabel }) => nodesToLabel.length > 0 && poolLabelValue(namespace, name) === labelValue,
  );
}

/** Whether a node still has the label of one of the plan's pools, and is named by none. */
export const isLeaving = (plan: Plan, node: NodeObject): boolean =>
  poolWithNamedNodes(plan, labelOf(node, label.pool)) !== undefined &&
  !plan.pools.some(({ nodesToLabel }) => nodesToLabel.includes(node.metadata.name));

export function keepsOff({ key, value, effect }: Taint, tolerations: PodSpec["tolerations"] = []): boolean {
  const isTolerated = tolerations.some(
    (each) => (each.key ?? key) === key && (each.value ?? value) === value && (each.effect ?? effect) === effect,
  );
  return effect !== "PreferNoSchedule" && !isTolerated;
}

/** Whether the scheduler could put a new pod here, if the node had room. Kubernetes taints a node that is not ready. */
export function takes(plan: Plan, node: NodeObject, { nodeSelector, tolerations }: PodSpec): boolean {
  const { unschedulable, taints = [] } = node.spec ?? {};
  const isOpen = !unschedulable && !taints.some((taint) => keepsOff(taint, tolerations));
  return isOpen && !isLeaving(plan, node) && isSelected(plan, node, nodeSelector);
}

/** The proxy, the endpoint and KEDA's scaler speak only IPv4, and Kubernetes probes a pod at its first address. */
export function addressFindings({ graphs }: Plan, snapshot: Snapshot): Finding[] {
  const firstAddressOf = ({ spec, status }: NodeObject) =>
    spec?.podCIDR ?? status?.addresses?.find(({ type }) => type === "InternalIP")?.address;
  const node = nodesIn(snapshot).find((each) => firstAddressOf(each)?.includes(":"));
  if (!node || graphs.length === 0) return [];
  const message = `Pods on node ${node.metadata.name} get an IPv6 address first, and Tandem's serve only on IPv4. Use a cluster whose first family is IPv4.`;
  return [refusal("ipv4-only", "cluster", message)];
}
