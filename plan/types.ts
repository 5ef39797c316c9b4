import type { Accelerator, AcceleratorName } from "../catalog/accelerators.ts";
import type { DynamoProfile } from "../catalog/dynamo.ts";
import type { Plugin } from "../catalog/plugins.ts";
import type { Gate } from "../release/gate-spec.ts";
import type { Finding } from "../spec/finding.ts";
import type { Spec } from "../spec/load.ts";
import type { GraphSettings } from "../spec/schema/graph.ts";
import type { PoolSettings } from "../spec/schema/pool.ts";
import type { ComponentSettings, RoleSettings } from "../spec/schema/role.ts";
import type { Settings } from "../spec/schema/stack.ts";
import type { Cost } from "./cost.ts";
import type { Engine } from "./engines/engine.ts";
import type { MemoryFit, Model } from "./fit/index.ts";
import type { Placement, PodTemplate } from "./kubernetes.ts";

export interface PoolPlan {
  name: string;
  settings: PoolSettings;
  acceleratorName: AcceleratorName;
  accelerator: Accelerator;
  nodeCount: number;
  cardsPerNode: number;
  /** What this stack may use: every card, or its quota of a borrowed pool. */
  cards: number;
  /** Usable memory of one card. */
  memoryGiB: number;
  placement: Placement;
  /** Nodes that exist and get the pool's label. */
  nodesToLabel: string[];
  plugins: Plugin[];
  /** The resource that gives a pod the node's fast network, where there is one. */
  rdmaResource?: string;
  /** Where the pool's workers keep models, if the stack names no cache. */
  localCache?: string;
}

export interface RolePlan {
  /** `prefill`, `decode`, `encode` or `worker`; or the name of a custom component. */
  name: string;
  /** The value of `app.kubernetes.io/component`. */
  component: string;
  replicas: number;
  pool: PoolPlan;
  image: string;
  cardsPerReplica: number;
  /** Pods that make up one replica, each on a node of its own. */
  nodesPerReplica: number;
  /** The graph's engine settings with the role's own laid over them. */
  settings: RoleSettings & Partial<ComponentSettings>;
  /** The dotted path of the place that gives, or would give, the role this setting; or this argument or variable of it. */
  pathOf(key: keyof RolePlan["settings"], item?: string): string;
  memory?: MemoryFit;
  /** What the host's memory is reserved for. A finer `memory` must not change a pod, so this one is never refined. */
  reservedFor?: MemoryFit;
}

/** A graph with its defaults filled in, before it becomes pods. */
export interface GraphShape {
  name: string;
  /** `graphs.NAME`. */
  path: string;
  settings: GraphSettings;
  engine: Engine;
  /** Absent for an engine that runs without Dynamo. */
  dynamo?: { version: string; profile: DynamoProfile };
  /** The architecture, where the catalog or the stack's files know it. */
  model?: Model;
  revision?: string;
  servedName?: string;
  roles: RolePlan[];
  disaggregated: boolean;
  multimodal: boolean;
  startupSeconds: number;
  drainSeconds: number;
  /** One of its pools has no nodes, so it is not deployed. */
  parked: boolean;
}

export interface Workload {
  name: string;
  /** A StatefulSet gives the pods of a multi-node worker names by which to find each other. */
  kind: "Deployment" | "StatefulSet";
  role: string;
  component: string;
  replicas: number;
  /** The cards that each pod holds. */
  cards?: { pool: PoolPlan; count: number };
  template: PodTemplate;
}

/** What a release does to a graph's service: nothing, half the capacity for two model starts, or an outage. */
export type UpdateEffect = "seamless" | "reduced" | "downtime";

export interface GraphPlan extends GraphShape {
  /** A hash of everything that the graph's pods must agree on. */
  generation: string;
  workloads: Workload[];
  /** Absent where the graph takes no requests, and so has no proxy. */
  gate?: Gate;
  /** The routes that the proxy exposes. */
  routes: string[];
  update: UpdateEffect;
}

/** What all of a stack's graphs share. */
export interface StackShape {
  stack: string;
  namespace: string;
  settings: Settings;
  pools: PoolPlan[];
  /** Where pods without cards run, and how many nodes are known to be there. */
  support: { placement: Placement; nodeCount: number };
  /** Named after their shape: another shape is another cluster, which a release moves to. */
  etcdName: string;
  natsName: string;
  caBundle?: string;
  /** The entries of `tandem:secrets`, where they can be known. */
  secretNames?: string[];
}

export interface Plan extends StackShape {
  /** What it was planned from. */
  spec: Spec;
  ok: boolean;
  findings: Finding[];
  graphs: GraphPlan[];
  /** Cards that the graphs take, by pool name. */
  cardsUsed: Map<string, number>;
  needs: { etcd: boolean; nats: boolean; kubernetesDiscovery: boolean };
  /** The strictest Pod Security level that all the graphs' pods meet. */
  podSecurity: "restricted" | "baseline" | "privileged";
  cost: Cost;
}
