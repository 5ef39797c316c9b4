// What Pulumi and the release Job agree on.
import type { Gate, ModelGate } from "./gate-spec.ts";

export const label = {
  graph: "app.kubernetes.io/instance",
  component: "app.kubernetes.io/component",
  generation: "tandem/generation",
  /** The key of `ReleaseSpec.replicas` that scales this workload. */
  role: "tandem/role",
  /** On the pods that take a generation's HTTP requests. */
  entry: "tandem/entry",
  /** On nodes, the pool that they belong to; on workloads, the pool whose cards they hold. */
  pool: "tandem/pool",
  /** Cards in each pod of a workload. */
  cards: "tandem/cards",
  /** On the workloads of a graph that is a component by itself, and shares its namespace with others. */
  owner: "tandem/owner",
  /** On the members of etcd and NATS: the name of their cluster. */
  memberOf: "tandem/member-of",
  /** On every object that Tandem makes, with the value `tandem`. */
  partOf: "app.kubernetes.io/part-of",
} as const;

/** On a workload, the earlier names of its pool, under which an older generation may still hold the cards. */
export const formerPoolsNote = "tandem/former-pools";

/** On a worker's pod. A new value makes its liveness probe fail, so the engine restarts and keeps its cards and files. */
export const restartAnnotation = "tandem/restart";

/** On the pods that take a graph's requests, while its last round has failed. Prometheus makes a label of it. */
export const failedRoundAnnotation = "tandem/failed-round";

/** On a release Job: the names of the pods that it is to move off their nodes, with commas between. */
export const movesAnnotation = "tandem/moves";

export const httpPort = 8000;
export const systemPort = 9090;

/** The Service behind the proxy. The Job owns its selector. */
export const liveServiceName = (graph: string): string => `${graph}-live`;

/** The ConfigMap in which the Job records what each generation of a graph runs. The Job owns its data. */
export const pinsName = (graph: string): string => `${graph}-pins`;
export const pinsComponent = "pins";

/** The key, in that ConfigMap, of the commit of a generation's model. The generation's pods read it as they start. */
export const commitKey = (generation: string): string => `${generation}.commit`;

export const isCommit = (text: string | undefined): boolean => /^[0-9a-f]{40}$/.test(text ?? "");

/** The init container that downloads the model. Its termination message is the commit that it took. */
export const downloadStep = "download";

/**
 * The init container that gives a pod weights of the user's own. It prints the list of their files as the value of this
 * variable, in which later pods get it from the pins. Its termination message stands for a commit.
 */
export const weightsStep = "weights";
export const filesVariable = "TANDEM_MODEL_FILES";
export const filesKey = (generation: string): string => `${generation}.files`;

/** What has been verified elsewhere, or here before. A generation that runs anything else gets no traffic. */
export interface Proven {
  commit?: string;
  /** Whether the pods can be told to load that commit, where their model's branch has moved on. */
  adoptsCommit: boolean;
  /** By role. A role with none is held to its image's name alone. */
  digests: Record<string, string[]>;
}

/** What a release Job is told. It is part of the Job's pod, so a change to it runs the Job again. */
export interface ReleaseSpec {
  namespace: string;
  graph: string;
  /** The value of `label.owner` on its workloads. */
  owner?: string;
  generation: string;
  /** Replicas by role. */
  replicas: Record<string, number>;
  /** The most that the autoscaler gives each role that it sizes, and whether it may take them all away. */
  scaling?: { most: Record<string, number>; sleeps: boolean };
  startupSeconds: number;
  drainSeconds: number;
  /** Whether the old generation may be stopped altogether, where the new one has no room beside it. */
  mayStop: boolean;
  /** Whether a pod that moves to another node may stop first, where a quota has no room for its replacement. */
  mayStopToMove?: true;
  /** Whether to fetch the image and weights before the old generation gives up a card. */
  fetchesAhead?: true;
  /** Absent where the graph takes no requests. */
  gate?: Gate;
  proven?: Proven;
  /** The proxy, as clients reach it. */
  url: string;
}

/** The longest that a release can take: three rounds of starts, a fetch, and a drain for every pod and for the undoing. */
export function releaseSeconds({ startupSeconds, drainSeconds, replicas, scaling, fetchesAhead }: ReleaseSpec): number {
  const starts = fetchesAhead ? 4 : 3;
  const pods = Object.values({ ...replicas, ...scaling?.most }).reduce((sum, count) => sum + count, 0);
  return starts * startupSeconds + (4 + pods) * (drainSeconds + 30);
}

/** How often to look at a release. Each look reads the whole namespace, so many releases at once look less often. */
export const pollingSeconds = (releases: number): number => Math.max(0.5, releases / 10);

/** How long to bear with what usually mends itself: a plugin that is still starting, or a registry that stutters. */
export const patienceOf = ({ startupSeconds }: ReleaseSpec): number => Math.min(180, startupSeconds / 4);

/** What the CronJob of a graph's rounds is told. */
export interface RoundSpec {
  namespace: string;
  graph: string;
  generation: string;
  gate: ModelGate;
  /** Whether the workers' probes act on `restartAnnotation`. */
  mayRestart: boolean;
  /** For a graph that can sleep: how long to wait for a client's request, which a round must follow. */
  waitSeconds?: number;
}

/** What is asked through the endpoint, once every graph has been released. */
export interface EndpointCheck {
  url: string;
  patienceSeconds: number;
  graphs: { name: string; generation: string; gate: Gate }[];
}

/** The key with which the gate asks one graph through the endpoint. */
export const gateKeyFor = (secret: string, graph: string): string => `${secret}.${graph}`;

/** With the gate's key, it makes the endpoint wake a graph that sleeps. */
export const wakeHeader = "x-tandem-wake";

/** The code of the endpoint's answer to the gate, where a graph sleeps. */
export const asleepCode = "model_asleep";
