import type { Family } from "../../catalog/accelerators.ts";
import type { EngineName, GraphSettings } from "../../spec/schema/graph.ts";
import type { RoleName } from "../../spec/topology.ts";
import type { Probe } from "../kubernetes.ts";
import type { Env } from "../pods/env.ts";
import type { GraphShape, RolePlan } from "../types.ts";

/** How to start one role's container. Every string is literal: the pod builder escapes it for Kubernetes. */
export interface Launch {
  command: string[];
  args: string[];
  /** What must hold; a stack that contradicts it is refused. */
  env?: Env;
  /** Defaults that a stack's `env` may override. */
  tunables?: Env;
  /** Text files by name, which appear in `filesFolder`. */
  files?: Record<string, string>;
  /** Passes while the server can work. Absent where the user gives the probes. */
  health?: Probe;
  /** Passes once the server has started, where that takes more than `health`. */
  started?: Probe;
  /** The port that serves Prometheus metrics. */
  metricsPort?: number;
  privileged?: boolean;
}

export const filesFolder = "/etc/tandem";

export interface Engine {
  name: EngineName;
  /** Runs under Dynamo: with discovery and NATS, behind a frontend. Otherwise its pods take requests themselves. */
  dynamo: boolean;
  /** Holds its cards without opening them, and loads no weights. */
  simulated?: boolean;
  families: readonly Family[];
  roles: readonly RoleName[];
  /** Those of `optionalFeatures` that it acts on. */
  features: readonly Feature[];
  /** Routes to expose besides the inference routes. */
  routes?: readonly string[];
  defaultImage?(family: Family): string | undefined;
  /** For an engine that runs several roles in one pod: the roles that become workloads. */
  mergeRoles?(graph: GraphShape): RolePlan[];
  launch(graph: GraphShape, role: RolePlan): Launch;
}

/** Settings that only some engines act on. The others refuse them, rather than ignore them in silence. */
export const optionalFeatures = [
  ...["tensorParallel", "maxModelLen", "maxNumSeqs", "memoryUtilization", "dtype", "quantization", "kvCacheDtype"],
  ...["prefixCaching", "blockSize", "warmup", "calibrationFile", "kvOffloadGiB", "ngramSpeculation", "nodesPerWorker"],
  ...["pipelineParallel", "dataParallel", "expertParallel"],
  ...["multimodal", "toolCallParser", "reasoningParser", "lora", "loraRank", "swapModels", "components"],
] as const satisfies readonly (keyof GraphSettings)[];
export type Feature = (typeof optionalFeatures)[number];

export const featuresBut = (...left: Feature[]): Feature[] => optionalFeatures.filter((each) => !left.includes(each));

/** A flag and its value, or nothing where there is no value. */
export const option = (flag: string, value: string | number | object | undefined): string[] =>
  value === undefined ? [] : [flag, typeof value === "object" ? JSON.stringify(value) : String(value)];

export const toggle = (flag: string, on: boolean | undefined): string[] => (on ? [flag] : []);

export const python = (module: string): string[] => ["python3", "-m", module];
export const httpProbe = (path: string, port: number): Probe => ({ httpGet: { path, port } });
export const pythonProbe = (script: string, ...args: string[]): Probe => ({
  exec: { command: ["python3", "-c", script, ...args] },
});
