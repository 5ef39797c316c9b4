// The package's `./eks` entry point.
export type { ClusterInputs } from "../inputs/types.ts";
export { Cluster, type ClusterArgs } from "./cluster.ts";
export { deployPolicy, readPolicy } from "../../plan/eks/policies.ts";
export { Bootstrap, type BootstrapArgs } from "./bootstrap.ts";
