import { accelerators, type Family } from "../../catalog/accelerators.ts";
import { efaPlugin, efaResource, hybridNodeLabel, nvmeFolder } from "../../catalog/eks.ts";
import { findInstanceType } from "../../catalog/instance-types.ts";
import * as plugins from "../../catalog/plugins.ts";
import { label } from "../../release/contract.ts";
import { type Finding, refusal } from "../../settings/finding.ts";
import { poolSchema, type PoolSettings } from "../../settings/pools/schema.ts";
import type { Settings } from "../../settings/stack/schema.ts";
import { awaitsServers, onPremises, supportLabels, supportNodeCount } from "../eks/cluster.ts";
import { mirrored, poolLabelValue } from "../names.ts";
import type { Toleration } from "../types/pods.ts";
import type { StackShape } from "../types/stack.ts";
import type { PoolPlan } from "../types/pools.ts";

const mellanox = "15b3";

const pluginsOf: Record<Family, (dra: boolean, pciIds: readonly string[]) => plugins.Plugin[]> = {
  gaudi: (dra) => [dra ? plugins.gaudiDraDriver : plugins.gaudiPlugin, plugins.gaudiExporter],
  xpu: (dra, pciIds) => [dra ? plugins.gpuDraDriver : plugins.gpuPlugin(pciIds)],
  qaic: () => [plugins.qaicPlugin],
  cpu: () => [],
};

function tolerationFor(taint: string): Toleration {
  const [pair = "", effect] = taint.split(":");
  const [key, value] = pair.split("=");
  return { key, operator: value ? "Equal" : "Exists", ...(value && { value }), ...(effect && { effect }) };
}

/** The plugin and resource of a pool's fast network, which on EC2 is EFA. */
function fabricOf({ rdma, instanceType }: PoolSettings): { resource?: string; plugin?: plugins.Plugin } {
  if (!rdma || rdma.resource) return { resource: rdma?.resource };
  if (instanceType) return { resource: efaResource, plugin: efaPlugin };
  const selectors: Record<string, string[]> = rdma.interfaces ? { ifNames: rdma.interfaces } : { vendors: [mellanox] };
  return { resource: plugins.rdmaResource, plugin: plugins.rdmaPlugin(selectors) };
}

type Home = Pick<StackShape, "settings" | "namespace" | "owner">;

function planPool(
  name: string,
  settings: PoolSettings,
  { settings: stack, namespace, owner }: Home,
): PoolPlan | Finding {
  const { nodes, borrow, hybrid, instanceType } = settings;
  const instance = findInstanceType(instanceType);
  const acceleratorName = instance?.accelerator ?? settings.accelerator ?? (instanceType ? "cpu" : undefined);
  if (!acceleratorName) {
    return refusal(
      "required",
      `pools.${name}.accelerator`,
      "This pool does not say what its cards are. Set accelerator, as in gaudi3, b60 or cpu.",
    );
  }
  const accelerator = accelerators[acceleratorName];
  const cardsPerNode = accelerator.resource
    ? (settings.cardsPerNode ?? instance?.cards ?? accelerator.cardsPerNode)
    : 0;
  const nodeCount = Array.isArray(nodes)
    ? new Set(nodes).size
    : (nodes ?? (hybrid ? 0 : Math.ceil((borrow?.cards ?? 0) / cardsPerNode) || 1));
  const labelled = Array.isArray(nodes) || borrow?.from !== undefined || instanceType !== undefined || hybrid;
  const nodeSelector = {
    ...(labelled && { [label.pool]: poolLabelValue(borrow?.from ?? namespace, name) }),
    ...settings.selector,
  };
  // Kubernetes' convention is to taint a node with the name of its extended resource.
  const taints = [...(accelerator.resource ? [accelerator.resource] : []), ...settings.taints];
  const fabric = fabricOf(settings);
  const wanted = [
    ...pluginsOf[accelerator.family](settings.allocation === "dra", accelerator.pciIds ?? []),
    ...(fabric.plugin ? [fabric.plugin] : []),
  ];
  return {
    name,
    objectName: owner ? `${owner}-${name}` : name,
    settings,
    acceleratorName,
    accelerator,
    nodeCount,
    cardsPerNode,
    cards: borrow?.cards ?? nodeCount * cardsPerNode,
    memoryGiB: settings.memoryGiB ?? accelerator.memoryGiB,
    placement: {
      ...(Object.keys(nodeSelector).length > 0 && { nodeSelector }),
      ...(taints.length > 0 && { tolerations: taints.map(tolerationFor) }),
    },
    nodesToLabel: Array.isArray(nodes) && !borrow ? [...new Set(nodes)] : [],
    plugins: (settings.installPlugins && !borrow ? wanted : []).map((plugin) => ({
      ...plugin,
      image:
        settings.pluginImages[plugin.name] ??
        mirrored(instance?.pluginImages?.[plugin.name] ?? plugin.image, stack.registry.mirror),
    })),
    rdmaResource: fabric.resource,
    localCache: instance?.localNvme ? `${nvmeFolder}/tandem` : undefined,
  };
}

export function planPools(home: Home, findings: Finding[]): PoolPlan[] {
  return Object.entries(home.settings.pools).flatMap(([name, pool]) => {
    const planned = planPool(name, pool, home);
    if ("settings" in planned) return [planned];
    findings.push(planned);
    return [];
  });
}

/** Any node of the cluster, for what needs no card and names no pool. */
export function anyNode(stack: StackShape): PoolPlan {
  const { settings, namespace, support, pools } = stack;
  const awaited = awaitsServers(stack) && pools.find((pool) => pool.settings.hybrid);
  const any = planPool("", poolSchema.parse({ accelerator: "cpu" }), { settings, namespace }) as PoolPlan;
  return awaited || { ...any, placement: support.placement };
}

/** The nodes that pods without cards may use, and the pools whose taints they must then tolerate. */
function supportNodes(
  settings: Settings,
  pools: PoolPlan[],
): { selector?: Record<string, string>; among: PoolPlan[]; count?: number } {
  if (!settings.cluster.eks) return { among: pools };
  if (!onPremises(settings)) return { selector: supportLabels, among: [], count: supportNodeCount(settings) };
  // Pods in the cloud cannot dial pods on premises, and etcd's leases do not survive a bad link.
  const among = pools.filter((pool) => pool.settings.hybrid);
  return { selector: { [hybridNodeLabel.key]: hybridNodeLabel.value }, among };
}

/** Pods without cards tolerate the pools' taints, so that a cluster of one tainted server works. */
export function planSupport(settings: Settings, pools: PoolPlan[]): StackShape["support"] {
  const { support } = settings;
  const { selector, among, count } = supportNodes(settings, pools);
  // The user's selector replaces the support nodes, but can only narrow the servers on premises.
  const nodeSelector = onPremises(settings) ? { ...selector, ...support.selector } : (support.selector ?? selector);
  const taints = [...new Set(support.taints ?? among.flatMap((pool) => pool.settings.taints))].sort();
  return {
    placement: {
      ...(nodeSelector && { nodeSelector }),
      ...(taints.length > 0 && { tolerations: taints.map(tolerationFor) }),
    },
    nodeCount: count ?? among.reduce((sum, pool) => sum + pool.nodeCount, 0),
  };
}
