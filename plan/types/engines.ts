// What an engine declares about itself. Code outside an engine's file reads these, and never its name.
import type { Family } from "../../catalog/accelerators.ts";
import type { flagTables } from "../../catalog/flags.ts";
import type { PoolingTask } from "../../catalog/pooling.ts";
import type { GraphSettings } from "../../settings/graphs/schema.ts";
import type { RoleName } from "../../settings/graphs/topology.ts";
import type { Env, Probe } from "./pods.ts";
import type { PoolPlan } from "./pools.ts";

export interface EngineTraits {
  name: string;
  /** Runs under Dynamo: with discovery and NATS, behind a frontend. Otherwise its pods take requests themselves. */
  dynamo: boolean;
  /** Its image holds vLLM, so the catalog's tables of vLLM apply. */
  runsVllm?: boolean;
  /** It compiles kernels with PyTorch or Triton, which a cache can keep. */
  compiles?: boolean;
  /** It loads models long after it has started, from a list that cannot name a commit which is resolved later. */
  loadsOnDemand?: boolean;
  /** Unless it is given a name, it serves a model under the path that it loads it from. */
  servesByPath?: boolean;
  /** Holds its cards without opening them, and loads no weights. */
  simulated?: boolean;
  /** Runs the user's `components` instead of a topology, and knows nothing of what they do. */
  userPrograms?: boolean;
  families: readonly Family[];
  roles: readonly RoleName[];
  /** Why it cannot have a second worker. */
  soleWorker?: string;
  /** Those of `optionalFeatures` that it acts on. */
  features: readonly Feature[];
  /** Routes to expose besides the inference routes. */
  routes?: readonly string[];
  defaultImage?(pool: PoolPlan): string | undefined;
  /** How it serves a model that embeds or scores. Absent where Tandem cannot set that up. */
  pooling?: {
    /** Under Dynamo, each task has a flag for the worker, from some release on. */
    tasks: Partial<Record<PoolingTask, { flag?: string; since?: string }>>;
    /** What the variables that stand for those flags start with. */
    envPrefix?: string;
  };
  /** How `tandem import` knows it in the manifests of Dynamo's operator. */
  imported?: {
    /** The Python module of its worker, under `dynamo.`. */
    module: string;
    /** The command of its own server, where that runs beside a sidecar. */
    server?: RegExp;
    /** For an engine with no default image: the name of a placeholder, and what to build instead. */
    placeholder?: { name: string; build: string };
  };
}

/** vLLM inside Dynamo's worker, which moves the KV cache with NIXL. */
export const isVllmWorker = ({ runsVllm, dynamo }: EngineTraits): boolean => runsVllm === true && dynamo;

/** Settings that only some engines act on. The others refuse them, rather than ignore them in silence. */
export const optionalFeatures = [
  ...["tensorParallel", "maxModelLen", "maxNumSeqs", "memoryUtilization", "dtype", "quantization", "kvCacheDtype"],
  ...["prefixCaching", "blockSize", "warmup", "calibrationFile", "kvOffloadGiB", "ngramSpeculation", "nodesPerWorker"],
  ...["pipelineParallel", "dataParallel", "expertParallel"],
  ...["multimodal", "toolCallParser", "reasoningParser", "lora", "loraRank", "swapModels", "components"],
  "stallTimeout",
] as const satisfies readonly (keyof GraphSettings)[];
export type Feature = (typeof optionalFeatures)[number];

export const featuresBut = (...left: Feature[]): Feature[] => optionalFeatures.filter((each) => !left.includes(each));

/** How to see from outside an engine that it works. A series is named by a regular expression for the start of its line. */
export interface ProgressSigns {
  port: number;
  /** The series that change while the engine works. */
  progress: string;
  /** The series that change as requests come or end, whatever the engine does. */
  arrivals: string;
  /** The gauge of open requests; or else the route of vLLM's server that counts them. */
  open?: string;
  loadPath?: string;
  /** Requests that only a living engine answers. The first whose route exists is used. */
  pings: { path: string; body: string }[];
}

/** How to start one role's container. Every string is literal: the pod builder escapes it for Kubernetes. */
export interface Launch {
  command: string[];
  args: string[];
  /** The tables of flags that its parser takes, and how many words come before the flags. Absent where not known. */
  parser?: { title: string; tables: (keyof typeof flagTables)[]; positionals?: number };
  /** What must hold; a stack that contradicts it is refused. */
  env?: Env;
  /** Defaults that a stack's `env` may override. */
  tunables?: Env;
  /** Variables that are built from the stack's own values of them, and so replace those. */
  overrides?: Env;
  /** Text files by name, which appear in each folder of `filesAt`. */
  files?: Record<string, string>;
  /** Default: `filesFolder`. */
  filesAt?: string[];
  /** Passes while the server can work. Absent where the user gives the probes. */
  health?: Probe;
  /** Passes once the server has started, where that takes more than `health`. */
  started?: Probe;
  /** Present where a probe can find the engine hung, and restart it when a round asks. */
  progress?: ProgressSigns;
  /** The port that serves Prometheus metrics. */
  metricsPort?: number;
  privileged?: boolean;
}
