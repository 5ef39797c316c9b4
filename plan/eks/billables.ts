import { eksVersions } from "../../catalog/eks.ts";
import { etcdHasVolumes } from "../../settings/discovery/schema.ts";
import { gibibytes } from "../../settings/values.ts";
import type { StackShape } from "../types/stack.ts";
import { createdVpc, isEks, kubernetesVersion, onPremises } from "./cluster.ts";
import { nodeGroupsOf } from "./node-groups.ts";

/** What AWS bills by the hour, as quantities. Traffic and load balancers are not in it. */
export interface EksBillables {
  region: string;
  controlPlane: { extendedSupport: boolean };
  /** `pool` is absent for the support nodes. A reservation is billed as on-demand. */
  instances: { pool?: string; type: string; count: number; market: "on-demand" | "spot" }[];
  natGateways: number;
  publicIps: number;
  gp3GiB: number;
  /** `vcpus` is the whole pool's, and absent where it has nodes and no `vcpusPerNode`. */
  hybrid: { pool: string; vcpus?: number }[];
}

/** Nothing for a stack on a cluster that exists. */
export function eksBillables(stack: StackShape): EksBillables | undefined {
  if (!isEks(stack)) return undefined;
  const { cluster, etcd, discovery } = stack.settings;
  const groups = nodeGroupsOf(stack);
  const gateways = createdVpc(cluster.eks) ? 1 : 0;
  const etcdVolumes = discovery === "etcd" && etcdHasVolumes(etcd) && !onPremises(stack.settings) ? etcd.members : 0;
  return {
    region: cluster.eks.region,
    controlPlane: { extendedSupport: eksVersions[kubernetesVersion(cluster.eks)] === "extended" },
    instances: groups.map(({ pool, instanceType, nodes, market }) => ({
      pool: pool?.name,
      type: instanceType,
      count: nodes,
      market,
    })),
    natGateways: gateways,
    publicIps: gateways,
    gp3GiB:
      groups.reduce((sum, { nodes, diskGiB }) => sum + nodes * diskGiB, 0) +
      etcdVolumes * Math.ceil(gibibytes(etcd.size)),
    hybrid: stack.pools
      .filter(({ settings }) => settings.hybrid)
      .map(({ name, nodeCount, settings: { vcpusPerNode } }) => ({
        pool: name,
        vcpus: nodeCount && vcpusPerNode && nodeCount * vcpusPerNode,
      })),
  };
}
