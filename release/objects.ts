// Reads Kubernetes' objects as the facts that a release acts on.
import { isDeepStrictEqual } from "node:util";
import type { Autoscaler, Pins, Pod, Progress, ReleaseJob, Replicas, RoundRecord, Route, Workload } from "./cluster.ts";
import { commitKey, downloadStep, formerPoolsNote, isCommit, label, movesAnnotation, weightsStep } from "./contract.ts";

export const annotation = {
  /** On the live Service: `Route.replicas`, `Route.progress` and `Route.round`, as JSON. */
  replicas: "tandem/replicas",
  progress: "tandem/progress",
  round: "tandem/round",
  /** On a pod: a ReplicaSet that shrinks removes the cheapest first. */
  deletionCost: "controller.kubernetes.io/pod-deletion-cost",
  /** On a ScaledObject: KEDA's ways to pause it, and the mark of a pause that a release has made. */
  paused: "autoscaling.keda.sh/paused",
  pausedReplicas: "autoscaling.keda.sh/paused-replicas",
  pausedScaleIn: "autoscaling.keda.sh/paused-scale-in",
  pausedScaleOut: "autoscaling.keda.sh/paused-scale-out",
  pausedForRelease: "tandem/paused-for-release",
} as const;

export interface Metadata {
  name: string;
  uid?: string;
  ownerReferences?: { uid: string }[];
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  creationTimestamp?: string;
  deletionTimestamp?: string;
}

interface Condition {
  type: string;
  status: string;
  message?: string;
}

interface Container {
  env?: { name: string; value?: string; valueFrom?: { secretKeyRef?: { key: string } } }[];
  resources?: { limits?: object };
}

export interface WorkloadObject {
  metadata: Metadata;
  spec: {
    replicas: number;
    template: { spec: { nodeSelector?: object; containers: Container[] } };
  };
  status?: { conditions?: Condition[] };
}

export interface ServiceObject {
  metadata: Metadata;
  spec: { selector?: Record<string, string> };
}

export interface JobObject {
  metadata: Metadata;
  status?: { conditions?: Condition[] };
}

export interface ScaledObject {
  metadata: Metadata;
  spec: { minReplicaCount?: number };
  status?: { conditions?: Condition[] };
}

export interface ConfigMapObject {
  metadata: Metadata;
  data?: Record<string, string>;
}

interface Ended {
  exitCode: number;
  reason: string;
  message?: string;
  startedAt: string;
  finishedAt: string;
}

interface ContainerStatus {
  name: string;
  restartCount: number;
  imageID?: string;
  state: { running?: { startedAt?: string }; waiting?: { reason?: string; message?: string }; terminated?: Ended };
  lastState?: { terminated?: Ended };
}

export interface PodObject {
  metadata: Metadata;
  spec: {
    nodeName?: string;
    containers?: Container[];
    volumes?: { persistentVolumeClaim?: object }[];
  };
  status: {
    phase: string;
    podIP?: string;
    conditions?: Condition[];
    initContainerStatuses?: ContainerStatus[];
    containerStatuses?: ContainerStatus[];
  };
}

export const secondsOf = (timestamp = ""): number => Date.parse(timestamp) / 1000;

const identityOf = ({ name, labels = {}, creationTimestamp }: Metadata) => ({
  name,
  created: secondsOf(creationTimestamp),
  graph: labels[label.graph] ?? "",
  generation: labels[label.generation] ?? "",
  role: labels[label.role] ?? "",
  entry: label.entry in labels,
});

const conditionOf = (conditions: Condition[] | undefined, type: string, status: string) =>
  conditions?.find((each) => each.type === type && each.status === status);

function poolKeysOf({ metadata: { labels, annotations }, spec }: WorkloadObject): string[] {
  const pool = labels?.[label.pool];
  if (!pool) return ["no cards"];
  const { nodeSelector, containers } = spec.template.spec;
  const devices = containers.flatMap(({ resources }) => Object.keys(resources?.limits ?? {}));
  const sameNodes = JSON.stringify([nodeSelector, devices.filter((name) => name.includes("/")).sort()]);
  return [pool, ...(annotations?.[formerPoolsNote]?.split(",") ?? []), sameNodes];
}

const secretKeysOf = ({ spec }: WorkloadObject): string[] =>
  spec.template.spec.containers
    .flatMap(({ env = [] }) => env)
    .flatMap(({ valueFrom }) => valueFrom?.secretKeyRef?.key ?? []);

export const toWorkload = (kind: Workload["kind"], object: WorkloadObject): Workload => ({
  ...identityOf(object.metadata),
  kind,
  owner: object.metadata.labels?.[label.owner],
  replicas: object.spec.replicas,
  pool: object.metadata.labels?.[label.pool],
  cards: Number(object.metadata.labels?.[label.cards] ?? 0),
  poolKeys: poolKeysOf(object),
  secretKeys: secretKeysOf(object),
  refusal: conditionOf(object.status?.conditions, "ReplicaFailure", "True")?.message,
});

/** A record that somebody has spoilt counts as absent, and is written again. */
function parseRecord<Value>(text: string | undefined): Value | undefined {
  try {
    return (JSON.parse(text ?? "") as Value | null) ?? undefined;
  } catch {
    return undefined;
  }
}

/** Tandem 0.1 stored two of the fields under other names. */
type StoredProgress = Progress & { rooms?: Progress["pools"]; forgiven?: Progress["restartBaseline"] };

function progressOf({ annotations }: Metadata): Progress | undefined {
  const stored = parseRecord<StoredProgress>(annotations?.[annotation.progress]);
  if (!stored) return undefined;
  const { rooms = [], forgiven = {}, ...progress } = stored;
  return { ...progress, pools: progress.pools ?? rooms, restartBaseline: progress.restartBaseline ?? forgiven };
}

export const toRoute = ({ metadata, spec }: ServiceObject): Route => ({
  created: identityOf(metadata).created,
  generation: spec.selector?.[label.generation],
  exact: isDeepStrictEqual(
    spec.selector,
    entriesOf(identityOf(metadata).graph, spec.selector?.[label.generation] ?? ""),
  ),
  replicas: parseRecord<Replicas>(metadata.annotations?.[annotation.replicas]) ?? {},
  progress: progressOf(metadata),
  round: parseRecord<RoundRecord>(metadata.annotations?.[annotation.round]),
});

/** The selector of the pods that take a generation's requests. */
export const entriesOf = (graph: string, generation: string): Record<string, string> => ({
  [label.graph]: graph,
  [label.generation]: generation,
  [label.entry]: "true",
});

export const jobHas = ({ status }: JobObject, outcome: "Complete" | "Failed"): boolean =>
  conditionOf(status?.conditions, outcome, "True") !== undefined;

export function toJob(job: JobObject): ReleaseJob {
  const { name, graph, created } = identityOf(job.metadata);
  return {
    id: job.metadata.uid ?? "",
    name,
    graph,
    created,
    finished: jobHas(job, "Complete") || jobHas(job, "Failed"),
    moves: job.metadata.annotations?.[movesAnnotation]?.split(","),
  };
}

export function toAutoscaler({ metadata, spec, status }: ScaledObject): Autoscaler {
  const { name, graph, generation, role } = identityOf(metadata);
  const { annotations = {} } = metadata;
  // KEDA pauses for any value but one that Go reads as false.
  const isOn = (key: string) => !/^(0|f|false)$/i.test(annotations[key] ?? "false");
  const isPausedInPart =
    annotation.pausedReplicas in annotations || isOn(annotation.pausedScaleIn) || isOn(annotation.pausedScaleOut);
  const isForRelease = annotation.pausedForRelease in annotations && !isPausedInPart;
  const pausedBy = isForRelease ? "release" : "other";
  return {
    name,
    graph,
    generation,
    role,
    minReplicas: spec.minReplicaCount ?? 1,
    pausedBy: isOn(annotation.paused) || isPausedInPart ? pausedBy : undefined,
    stopped: conditionOf(status?.conditions, "Paused", "True") !== undefined,
  };
}

export const imagesKey = (generation: string): string => `${generation}.images`;
export const speedKey = (generation: string): string => `${generation}.speed`;

export function toPins({ data = {} }: ConfigMapObject): Record<string, Pins> {
  const generations = Object.keys(data).map((key) => /^(.+)\.(commit|files|images|speed)$/.exec(key)?.[1]);
  const pins: Record<string, Pins> = {};
  for (const generation of generations.filter((each) => each !== undefined)) {
    const commit = data[commitKey(generation)];
    pins[generation] = {
      commit: isCommit(commit) ? commit : undefined,
      images: parseRecord(data[imagesKey(generation)]),
      speed: parseRecord(data[speedKey(generation)]),
    };
  }
  return pins;
}

// A hook fails when its container crashes at once, and the crash is the cause to report.
const usualWaits = ["ContainerCreating", "PodInitializing", "CrashLoopBackOff", "PostStartHookError"];

function restartsOf(containers: ContainerStatus[]): Pick<Pod, "restarts" | "lastExit"> {
  let restarts = 0;
  let lastExit: Pod["lastExit"];
  for (const { name, restartCount, state, lastState } of containers) {
    // An init container is meant to end; an engine never is.
    const ended =
      state.terminated && (state.terminated.exitCode !== 0 || name === "main") ? state.terminated : undefined;
    const down = ended !== undefined || (state.waiting !== undefined && lastState?.terminated !== undefined);
    const last = ended ?? lastState?.terminated;
    restarts += restartCount + (down ? 1 : 0);
    if (!last) continue;
    const ranSeconds =
      last.reason === "StartError" ? 0 : (Date.parse(last.finishedAt) - Date.parse(last.startedAt)) / 1000;
    const { exitCode, reason, message = "", finishedAt } = last;
    const verdict = /^Tandem restarted it: .*/.exec(message)?.[0];
    lastExit = { container: name, exitCode, reason, ranSeconds, restarted: !down, at: secondsOf(finishedAt), verdict };
  }
  return { restarts, lastExit };
}

// A member's host is MEMBER.ETCD.NAMESPACE.svc.
const etcdOf = ({ containers = [] }: PodObject["spec"]) =>
  containers
    .flatMap(({ env = [] }) => env)
    .find(({ name }) => name === "ETCD_ENDPOINTS")
    ?.value?.split(".")[1];

export const hasClaim = ({ spec: { volumes = [] } }: PodObject): boolean =>
  volumes.some(({ persistentVolumeClaim }) => persistentVolumeClaim);

export function toPod({ metadata, spec, status }: PodObject): Pod {
  const containers = [...(status.initContainerStatuses ?? []), ...(status.containerStatuses ?? [])];
  const waiting = containers
    .map(({ state }) => state.waiting)
    .find((each) => each?.reason && !usualWaits.includes(each.reason));
  const main = containers.find(({ name }) => name === "main");
  const engine = main?.state.running;
  const reportOf = (step: string) => containers.find(({ name }) => name === step)?.state.terminated?.message;
  const listed = reportOf(weightsStep);
  return {
    ...identityOf(metadata),
    ip: status.podIP,
    node: spec.nodeName,
    metricsPort: Number(metadata.annotations?.["prometheus.io/port"]) || undefined,
    step: status.initContainerStatuses?.find(({ state }) => state.running)?.name,
    running: engine !== undefined,
    started: engine && secondsOf(engine.startedAt),
    etcd: etcdOf(spec),
    ready: conditionOf(status.conditions, "Ready", "True") !== undefined,
    terminating: metadata.deletionTimestamp !== undefined,
    goesFirst: Number(metadata.annotations?.[annotation.deletionCost]) < 0,
    unschedulable: conditionOf(status.conditions, "PodScheduled", "False")?.message,
    blocked: waiting && `${waiting.reason}: ${waiting.message}`,
    ...restartsOf(containers),
    commit: [listed, reportOf(downloadStep)].find(isCommit),
    ...(isCommit(listed) && { listsFiles: true }),
    // Runtimes put the repository before the digest, and a mirror may differ from node to node.
    imageDigest: main?.imageID?.split("@").at(-1) || undefined,
  };
}
