// Reads Kubernetes' objects as the facts that a release acts on.
import { isDeepStrictEqual } from "node:util";
import type { Pod, Progress, ReleaseJob, Replicas, Route, Workload } from "./cluster.ts";
import { formerPoolsNote, label } from "./contract.ts";

export const replicasNote = "tandem/replicas";
export const progressNote = "tandem/progress";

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

export interface WorkloadObject {
  metadata: Metadata;
  spec: {
    replicas: number;
    template: { spec: { nodeSelector?: object; containers: { resources?: { limits?: object } }[] } };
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

interface Ended {
  exitCode: number;
  reason: string;
  startedAt: string;
  finishedAt: string;
}

interface ContainerStatus {
  name: string;
  restartCount: number;
  state: { running?: { startedAt?: string }; waiting?: { reason?: string; message?: string }; terminated?: Ended };
  lastState?: { terminated?: Ended };
}

export interface PodObject {
  metadata: Metadata;
  spec: {
    nodeName?: string;
    containers?: { env?: { name: string; value?: string }[] }[];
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

function roomsOf({ metadata: { labels, annotations }, spec }: WorkloadObject): string[] {
  const pool = labels?.[label.pool];
  if (!pool) return ["no cards"];
  const { nodeSelector, containers } = spec.template.spec;
  const devices = containers.flatMap(({ resources }) => Object.keys(resources?.limits ?? {}));
  const sameNodes = JSON.stringify([nodeSelector, devices.filter((name) => name.includes("/")).sort()]);
  return [pool, ...(annotations?.[formerPoolsNote]?.split(",") ?? []), sameNodes];
}

export const toWorkload = (kind: Workload["kind"], object: WorkloadObject): Workload => ({
  ...identityOf(object.metadata),
  kind,
  owner: object.metadata.labels?.[label.owner],
  replicas: object.spec.replicas,
  pool: object.metadata.labels?.[label.pool],
  cards: Number(object.metadata.labels?.[label.cards] ?? 0),
  rooms: roomsOf(object),
  refusal: conditionOf(object.status?.conditions, "ReplicaFailure", "True")?.message,
});

/** A note that somebody has spoilt counts as absent, and is written again. */
function noteOf<Value>({ annotations }: Metadata, key: string): Value | undefined {
  try {
    return (JSON.parse(annotations?.[key] ?? "") as Value | null) ?? undefined;
  } catch {
    return undefined;
  }
}

export const toRoute = ({ metadata, spec }: ServiceObject): Route => ({
  created: identityOf(metadata).created,
  generation: spec.selector?.[label.generation],
  exact: isDeepStrictEqual(
    spec.selector,
    entriesOf(identityOf(metadata).graph, spec.selector?.[label.generation] ?? ""),
  ),
  replicas: noteOf<Replicas>(metadata, replicasNote) ?? {},
  progress: noteOf<Progress>(metadata, progressNote),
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
  };
}

const usualWaits = ["ContainerCreating", "PodInitializing", "CrashLoopBackOff"];

function deathsOf(containers: ContainerStatus[]): Pick<Pod, "deaths" | "death"> {
  let deaths = 0;
  let death: Pod["death"];
  for (const { name, restartCount, state, lastState } of containers) {
    // An init container is meant to end; an engine never is.
    const ended =
      state.terminated && (state.terminated.exitCode !== 0 || name === "main") ? state.terminated : undefined;
    const down = ended !== undefined || (state.waiting !== undefined && lastState?.terminated !== undefined);
    const last = ended ?? lastState?.terminated;
    deaths += restartCount + (down ? 1 : 0);
    if (!last) continue;
    const ranSeconds =
      last.reason === "StartError" ? 0 : (Date.parse(last.finishedAt) - Date.parse(last.startedAt)) / 1000;
    death = { container: name, exitCode: last.exitCode, reason: last.reason, ranSeconds, restarted: !down };
  }
  return { deaths, death };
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
  const engine = containers.find(({ name }) => name === "main")?.state.running;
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
    unschedulable: conditionOf(status.conditions, "PodScheduled", "False")?.message,
    blocked: waiting && `${waiting.reason}: ${waiting.message}`,
    ...deathsOf(containers),
  };
}
