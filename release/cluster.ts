// What a release sees and can do. `kubernetes.ts` implements it; tests simulate it.

export type Replicas = Record<string, number>;

export interface Workload {
  name: string;
  kind: "deployments" | "statefulsets";
  graph: string;
  owner?: string;
  generation: string;
  role: string;
  replicas: number;
  /** Its pods take the generation's HTTP requests. */
  entry: boolean;
  /** The pool whose cards its pods hold, and how many each. */
  pool?: string;
  cards: number;
  /** Every name for the nodes that its pods need, a pool's former names included. Workloads that share one compete. */
  poolKeys: string[];
  /** The keys of Secrets that its pods read. */
  secretKeys: string[];
  /** In seconds since 1970, as are all times here. */
  created: number;
  /** Why the API server refuses to create its pods, as under a full quota. */
  refusal?: string;
}

export interface Pod {
  name: string;
  graph: string;
  generation: string;
  role: string;
  entry: boolean;
  created: number;
  ip?: string;
  node?: string;
  metricsPort?: number;
  /** The init container that runs now. */
  step?: string;
  /** Its engine's process runs. */
  running: boolean;
  /** When that process started. */
  started?: number;
  /** The name of the etcd that it registers with. */
  etcd?: string;
  ready: boolean;
  terminating: boolean;
  /** It is marked as the first to go when its workload shrinks. */
  goesFirst?: boolean;
  /** The scheduler's reason, while it finds no node. */
  unschedulable?: string;
  /** The kubelet's reason, while it cannot create a container. */
  blocked?: string;
  /** How often its containers have restarted. A container that is down counts as if it had restarted already. */
  restarts: number;
  lastExit?: {
    container: string;
    exitCode: number;
    reason: string;
    ranSeconds: number;
    restarted: boolean;
    at?: number;
    /** Why its liveness probe ended it, where that did. */
    verdict?: string;
  };
  /** The commit of the model that it has downloaded. */
  commit?: string;
  /** That commit stands for a list of files, which is in its log. */
  listsFiles?: boolean;
  /** The digest of the image that its engine runs. */
  imageDigest?: string;
}

/** The ScaledObject through which KEDA sizes one role of a generation. */
export interface Autoscaler {
  name: string;
  graph: string;
  generation: string;
  role: string;
  minReplicas: number;
  /** Who has paused it. A release resumes what a release has paused, and leaves a neighbour's other pauses alone. */
  pausedBy?: "release" | "other";
  /** KEDA has acted on the pause. */
  stopped: boolean;
}

/** The best times that a generation gave with no other request open. */
export interface Speed {
  firstTokenMs: number;
  interTokenMs: number;
}

/** What a generation runs, beyond what its pod templates fix. */
export interface Pins {
  /** The model's commit, where the settings name a branch or a tag. */
  commit?: string;
  /** By role, the image digests of the pods that passed the gate. */
  images?: Record<string, string[]>;
  speed?: Speed;
}

/** How far one release Job has come. It is kept in the cluster, so that the Job can be killed at any moment. */
export interface Progress {
  /** The id of the Job that wrote it. */
  job: string;
  /** Its place in the queue for cards, and the pools that it queues for. Pools are named as in `Workload.poolKeys`. */
  rank: string;
  pools: string[];
  /** The pools that it has left to releases ahead of it. */
  yielded?: string[];
  /** The pools in which it is short of cards. Other graphs do not grow there, or they would take the cards that it frees. */
  claimed?: string[];
  /** By workload, the sizes to give back to the neighbours whose Pending pods it has withdrawn. */
  withdrawn?: Replicas;
  /** The removed graphs that it has stopped for their cards. */
  evicted?: string[];
  /** How many workers it asks for while the old generation holds cards; `placed` means those that it got. */
  goal: "half" | "least" | "full" | "placed";
  /** For a graph that scales: the sizes that the autoscaler had given the live generation when the Job began. */
  scaledTo?: Replicas;
  /** When each trouble that it is bearing with began. */
  since: Record<string, number>;
  /** By pod, the restarts that do not count against the release, such as those from before the Job began. */
  restartBaseline: Record<string, number>;
  /** The fingerprint of the pods that passed the gate. */
  passed?: string;
  /** Pods that are younger have not passed it. */
  passedAt: number;
  /** `null` where the generation could not be timed. */
  speed?: Speed | null;
  /** By role, the extra pods that it has asked for, to replace those that move to another node. */
  surge?: Replicas;
  /** The roles whose replacements found no room. */
  immovable?: string[];
  /** What `up` prints once the release has passed. */
  notes?: string[];
  fetched?: boolean;
  answeredThroughProxy?: boolean;
  /** Once set, all that is left is to undo. */
  failure?: string;
  /** The release is over, and all that is left is to resume the autoscalers. */
  ended?: boolean;
}

/** The last verdict on a live generation's answers. */
export interface RoundRecord {
  generation: string;
  at: number;
  /** Absent where the answers were sound. */
  fault?: string;
  /** The pods that gave wrong answers, and were not restarted for it. */
  unmended?: string[];
  /** By pod, when a round restarted it. */
  restarted: Record<string, number>;
}

/** What a graph's live Service says. */
export interface Route {
  created: number;
  /** The generation that takes the traffic, and the size at which it passed the gate. */
  generation?: string;
  replicas: Replicas;
  /** Its selector is as a release wrote it. */
  exact: boolean;
  progress?: Progress;
  round?: RoundRecord;
}

export interface ReleaseJob {
  id: string;
  name: string;
  graph: string;
  created: number;
  finished: boolean;
  /** The pods that it is to move off their nodes. */
  moves?: string[];
}

/** One look at a stack's namespace. What is being deleted is left out, but for pods that still have time to stop. */
export interface Observation {
  now: number;
  workloads: Workload[];
  pods: Pod[];
  /** By graph. */
  routes: Map<string, Route>;
  jobs: ReleaseJob[];
  /** The Jobs, deleted ones too, of which a pod still runs. */
  running: Pick<ReleaseJob, "id" | "graph">[];
  /** By name, when the pod of each etcd was created that has no volume, and so began empty. */
  etcdSince: Map<string, number>;
  /** Empty where the cluster has no KEDA, or the caller may not list its objects. */
  autoscalers: Autoscaler[];
  /** By graph and then by generation. A graph whose ConfigMap cannot be seen has no entry. */
  pins: Map<string, Record<string, Pins>>;
}

/** One graph's view of its namespace. */
export interface Cluster {
  observe(): Promise<Observation>;
  lastLines(pod: Pod): Promise<string>;
  /** Empty where the log cannot be read. */
  logSince(pod: Pod, seconds: number): Promise<string>;
  /** The pod's latest event, if that is a warning. */
  latestWarning(pod: Pod): Promise<string | undefined>;

  scale(workload: Workload, replicas: number): Promise<void>;
  remove(workload: Workload): Promise<void>;
  /** Makes a pod the first to go when its workload shrinks. */
  lowerDeletionCost(pod: Pod): Promise<void>;
  deletePod(pod: Pod): Promise<void>;
  /** With no `pausedBy`, it resumes. */
  setPause(autoscaler: Autoscaler, pausedBy: Autoscaler["pausedBy"]): Promise<void>;
  /** Replaces a generation's pins, and tells the pods that wait for them. `lister` has the files of a new commit. */
  setPins(generation: string, pins: Pins, waiting: Pod[], lister?: Pod): Promise<void>;
  makeLive(generation: string, replicas: Replicas): Promise<void>;
  save(progress: Progress): Promise<void>;
  /** `pods` are the generation's, of which those that take requests show the verdict to Prometheus. */
  recordRound(record: RoundRecord, pods: Pod[]): Promise<void>;
  /** Restarts a worker's engine in its pod. */
  restart(pod: Pod): Promise<void>;
  stop(job: ReleaseJob): Promise<void>;
}

export interface Clock {
  /** In seconds. */
  now(): number;
  sleep(seconds: number): Promise<void>;
}

export const realClock: Clock = {
  now: () => Date.now() / 1000,
  sleep: (seconds) => new Promise((resolve) => setTimeout(resolve, seconds * 1000)),
};

/** The release has failed, for a reason that its message gives in the user's terms. */
export class Verdict extends Error {}
