// The package's `./eks` entry point.
export type { ClusterInputs } from "../inputs/types.ts";
export { Cluster, createEksCluster, type EksCluster, type EksClusterArgs } from "./cluster.ts";
