import type { Proven } from "../../release/contract.ts";
import type { Finding } from "../../settings/finding.ts";
import type { Spec } from "../../settings/load.ts";
import type { Settings } from "../../settings/stack/schema.ts";
import type { SharedNames } from "../names.ts";
import type { Cost } from "./cost.ts";
import type { EndpointPlan } from "./endpoint.ts";
import type { GraphPlan } from "./graphs.ts";
import type { Placement } from "./pods.ts";
import type { PoolPlan } from "./pools.ts";

/** What all of a stack's graphs share. */
export interface StackShape {
  stack: string;
  namespace: string;
  /** The name of a component that is used alone. */
  owner?: string;
  names: SharedNames;
  settings: Settings;
  pools: PoolPlan[];
  /** Where pods without cards run, and how many nodes are known to be there. */
  support: { placement: Placement; nodeCount: number };
  /** Named after their shape: another shape is another cluster, which a release moves to. */
  etcdName: string;
  natsName: string;
  authorities: Spec["authorities"];
  /** The entries of `tandem:secrets`, where they can be known. */
  secretNames?: string[];
  secretVersions?: Spec["secretVersions"];
}

export interface Plan extends StackShape {
  /** What it was planned from. */
  spec: Spec;
  ok: boolean;
  findings: Finding[];
  graphs: GraphPlan[];
  endpoint?: EndpointPlan;
  /** Cards that the graphs take, by pool name. */
  cardsUsed: Map<string, number>;
  needs: { etcd: boolean; nats: boolean; kubernetesDiscovery: boolean };
  /** The strictest Pod Security level that all the graphs' pods meet. */
  podSecurity: "restricted" | "baseline" | "privileged";
  cost: Cost;
  /** By graph, what `provenBy` holds its release to. Only a deployment knows. */
  proven?: Map<string, Proven>;
}
