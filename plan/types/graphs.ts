import type { DynamoProfile } from "../../catalog/dynamo.ts";
import type { Gate } from "../../release/gate-spec.ts";
import type { Problem } from "../../settings/finding.ts";
import type { ComponentSettings, RoleSettings } from "../../settings/graphs/role.ts";
import type { GraphSettings } from "../../settings/graphs/schema.ts";
import type { Model } from "../model/index.ts";
import type { EngineTraits, Launch } from "./engines.ts";
import type { PodTemplate } from "./pods.ts";
import type { PoolPlan } from "./pools.ts";

/** Memory on each card of a role. */
export interface MemoryFit {
  weightsGiB: number;
  kvGiB: number;
  /** The cache in tokens, as vLLM logs it. */
  kvTokens: number;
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
  /** Those of the settings that Tandem chose, as the stack gives none and the engine's default would not work. */
  chosen?: RoleSettings;
  /** The dotted path of the place that gives, or would give, the role this setting; or this argument or variable of it. */
  pathOf(key: keyof RolePlan["settings"], item?: string): string;
  memory?: MemoryFit;
}

/** What serves a graph: its traits, and how it starts each role. */
export interface Engine extends EngineTraits {
  launch(graph: GraphShape, role: RolePlan): Launch;
  /** For an engine that runs several roles in one pod: the roles that become workloads. */
  mergeRoles?(graph: GraphShape): RolePlan[];
  /** A rule that holds for this engine alone. */
  rule?: { id: string; about: string; check(graph: GraphShape): Iterable<Problem> };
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
  /** Its topology has no worker, or one of its pools has no nodes, so it has no generation that runs. */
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
