import type { NodeSystem } from "../../catalog/eks.ts";
import { findInstanceType, type InstanceType } from "../../catalog/instance-types.ts";
import { gibibytes } from "../../settings/values.ts";
import type { PoolPlan } from "../types/pools.ts";
import { withoutBuild } from "../versions.ts";
import { type EksStack, supportLabels, supportNodeCount } from "./cluster.ts";

export interface Taint {
  key: string;
  value: string;
  effect: string;
}

export interface NodeGroupPlan {
  /** Absent for the support nodes. */
  pool?: PoolPlan;
  /** The dotted path of its settings. */
  path: string;
  instanceType: string;
  /** Absent for a type that the catalog lacks. */
  instance?: InstanceType;
  nodes: number;
  hasCards: boolean;
  market: "on-demand" | "spot";
  reservation?: string;
  zone?: string;
  os: NodeSystem;
  ami?: string;
  diskGiB: number;
  efaCards: number;
  /** The name of the user's own placement group, or true to create one. */
  placementGroup?: string | true;
  installsMdadm?: boolean;
  /** The Gaudi software to install at boot. */
  gaudiSoftware?: string;
  labels: Record<string, string>;
  taints: Taint[];
}

/** A taint as kubectl writes it, with the effect that a node needs where it names none. */
export function parseTaint(taint: string): Taint {
  const [pair = "", effect = "NoSchedule"] = taint.split(":");
  const [key = "", value = ""] = pair.split("=");
  return { key, value, effect };
}

const plain = (path: string, instanceType: string, nodes: number): NodeGroupPlan => ({
  path,
  instanceType,
  instance: findInstanceType(instanceType),
  nodes,
  hasCards: false,
  market: "on-demand",
  os: "al2023",
  diskGiB: 50,
  efaCards: 0,
  labels: supportLabels,
  taints: [],
});

function poolGroup(pool: PoolPlan, instanceType: string): NodeGroupPlan {
  const base = plain(`pools.${pool.name}`, instanceType, pool.nodeCount);
  const { capacity, reservation, placementGroup, zone, os, ami, diskSize, rdma, taints, gaudiSoftware } = pool.settings;
  const { resource } = pool.accelerator;
  const { instance } = base;
  const system = os ?? instance?.os ?? base.os;
  const installs = !ami && system === instance?.os && instance.gaudiSoftware;
  return {
    ...base,
    pool,
    hasCards: resource !== undefined,
    market: capacity ?? base.market,
    reservation,
    zone,
    os: system,
    ami,
    // Engines' images are tens of gigabytes, and models are more.
    diskGiB: diskSize ? Math.ceil(gibibytes(diskSize)) : resource ? 500 : base.diskGiB,
    efaCards: rdma ? (instance?.efaCards ?? 1) : 0,
    // Reserved capacity is where AWS put it, which a new group may not be.
    placementGroup: placementGroup ?? (rdma && !reservation ? true : undefined),
    installsMdadm: system === "ubuntu" && instance?.localNvme,
    gaudiSoftware: installs ? (withoutBuild(gaudiSoftware) ?? installs) : undefined,
    labels: pool.placement.nodeSelector ?? {},
    taints: [...(resource ? [`${resource}=true`] : []), ...taints].map(parseTaint),
  };
}

/** The support nodes, then a group for each pool that names an instance type. */
export function nodeGroupsOf({ settings, pools }: EksStack): NodeGroupPlan[] {
  return [
    plain("cluster.eks.supportNodes", settings.cluster.eks.supportNodes.instanceType, supportNodeCount(settings)),
    ...pools.flatMap((pool) => (pool.settings.instanceType ? [poolGroup(pool, pool.settings.instanceType)] : [])),
  ];
}

/** The vCPUs that these groups take of each quota that a new account lacks. */
export function quotaNeeds(groups: NodeGroupPlan[]) {
  const counted = groups.flatMap(({ instance, market, nodes, path }) => {
    const quota = instance?.quotas?.[market];
    return quota && nodes > 0 ? [{ quota, path, vcpus: nodes * instance.vcpus }] : [];
  });
  return [...new Map(counted.map((each) => [each.quota, each])).values()].map(({ quota, path }) => ({
    quota,
    path,
    vcpus: counted.filter((each) => each.quota === quota).reduce((sum, each) => sum + each.vcpus, 0),
  }));
}
