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

function countNodes({ nodes, hybrid, borrow }: PoolSettings, cardsPerNode: number): number {
  if (Array.isArray(nodes)) return new Set(nodes).size;
  if (nodes !== undefined) return nodes;
  // The user's own servers count only once they have joined.
  if (hybrid) return 0;
  return borrow ? Math.ceil(borrow.cards / cardsPerNode) : 1;
}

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
  const statedCards = settings.cardsPerNode ?? instance?.cards ?? accelerator.cardsPerNode;
  const cardsPerNode = accelerator.resource ? statedCards : 0;
  const nodeCount = countNodes(settings, cardsPerNode);
  const hasPoolLabel = Array.isArray(nodes) || borrow?.from !== undefined || instanceType !== undefined || hybrid;
  const nodeSelector = {
    ...(hasPoolLabel && { [label.pool]: poolLabelValue(borrow?.from ?? namespace, name) }),
    ...settings.selector,
  };
  // Kubernetes' convention is to taint a node with the name of its extended resource.
  const taints = [...(accelerator.resource ? [accelerator.resource] : []), ...settings.taints];
  const fabric = fabricOf(settings);
  const neededPlugins = [
    ...pluginsOf[accelerator.family](settings.allocation === "dra", accelerator.pciIds ?? []),
    ...(fabric.plugin ? [fabric.plugin] : []),
  ];
  // A borrowed pool's owner runs its plugins.
  const ownPlugins = settings.installPlugins && !borrow ? neededPlugins : [];
  function imageOf(plugin: plugins.Plugin): string {
    const defaultImage = instance?.pluginImages?.[plugin.name] ?? plugin.image;
    return settings.pluginImages[plugin.name] ?? mirrored(defaultImage, stack.registry.mirror);
  }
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
    plugins: ownPlugins.map((plugin) => ({ ...plugin, image: imageOf(plugin) })),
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
  const hybridPool = pools.find((pool) => pool.settings.hybrid);
  // Until a server joins there is no node at all, which the empty hybrid pool says.
  if (hybridPool && awaitsServers(stack)) return hybridPool;
  const cpuPool = planPool("", poolSchema.parse({ accelerator: "cpu" }), { settings, namespace }) as PoolPlan;
  return { ...cpuPool, placement: support.placement };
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
