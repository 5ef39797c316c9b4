// What the rules of a release read, and what they may answer.
import { createHash } from "node:crypto";
import type {
  Autoscaler,
  Observation,
  Pins,
  Pod,
  Progress,
  ReleaseJob,
  Replicas,
  Route,
  Speed,
  Workload,
} from "./cluster.ts";
import type { ReleaseSpec } from "./contract.ts";

/** What is asked of a release, and by whom. */
export interface Task {
  spec: ReleaseSpec;
  /** The graphs that the stack runs. Pulumi deletes any other after the release. */
  stackGraphs: string[];
  job: Pick<ReleaseJob, "id" | "created" | "moves">;
}

/** Whether a workload is of a graph that the stack has dropped, rather than of a neighbour in its namespace. */
export const isDropped = ({ spec, stackGraphs }: Omit<Task, "job">, { graph, owner }: Workload): boolean =>
  owner === spec.owner && graph !== spec.graph && !stackGraphs.includes(graph);

/** The workloads and pods of one generation of one graph. */
export interface Members {
  id: string;
  workloads: Workload[];
  pods: Pod[];
  stopping: Pod[];
}

export interface Situation extends Task {
  /** The sizes in the settings. `spec.replicas` is larger where the autoscaler had grown the graph. */
  declared: Replicas;
  seen: Observation;
  route: Route;
  progress: Progress;
  /** The generation that is to be live, and whether it is. */
  next: Members;
  isLive: boolean;
  /** The live generation, where that is another. */
  old?: Members;
  /** Whether a trouble has gone on this long. The first question starts its timer, and a step with none ends it. */
  lasted(trouble: string, seconds: number): boolean;
}

/** What waiting will not mend. The controller adds what only the pod's log or events can say. */
export type Fault =
  { kind: "crashed" | "late" | "stalled"; pod: Pod } | { kind: "other"; explanation: string; pod?: undefined };

export type Action =
  | { do: "wait"; for: string }
  | { do: "scale"; sizes: [Workload, number][]; removeFirst?: Pod[]; remark?: string }
  | { do: "pause"; autoscalers: Autoscaler[]; by: NonNullable<Autoscaler["pausedBy"]> }
  | { do: "resume"; autoscalers: Autoscaler[] }
  | { do: "pin"; generation: string; pins: Pins; waiting?: Pod[]; lister?: Pod; why: string }
  | { do: "delete pods"; pods: Pod[]; why: string }
  | { do: "fetch"; workloads: Workload[]; nodes: string[] }
  | { do: "gate"; pods: Pod[] }
  | { do: "round"; pods: Pod[] }
  | { do: "measure"; pods: Pod[]; last?: Speed }
  | { do: "route"; replicas: Replicas }
  | { do: "ask proxy" }
  | { do: "remove"; workloads: Workload[] }
  | { do: "stop jobs"; jobs: ReleaseJob[] }
  | { do: "diagnose"; fault: Fault }
  /** Only the progress changes. */
  | { do: "save" }
  | { do: "fail"; report: string }
  | { do: "finish" };

/** An action, and the changes to the progress that are saved before it. */
export type Step = Action & { progress?: Partial<Progress> };

/** Gives the next step where it has one. */
export type Rule = (situation: Situation) => Step | undefined;

export function firstStep<Input>(rules: ((input: Input) => Step | undefined)[], input: Input): Step | undefined {
  for (const rule of rules) {
    const step = rule(input);
    if (step) return step;
  }
  return undefined;
}

export function membersOf({ workloads, pods }: Observation, graph: string, id: string): Members {
  const belongs = (each: Workload | Pod) => each.graph === graph && each.generation === id;
  const own = pods.filter(belongs);
  return {
    id,
    workloads: workloads.filter(belongs),
    pods: own.filter(({ terminating }) => !terminating),
    stopping: own.filter(({ terminating }) => terminating),
  };
}

export const ofRole = <Item extends { role: string }>(items: Item[], role: string): Item[] =>
  items.filter((each) => each.role === role);

/** The pods that take requests now. */
export const readyEntries = (pods: Pod[]): Pod[] => pods.filter(({ entry, ready }) => entry && ready);

export const podsOf = (seen: Observation, { graph, generation, role }: Workload): Pod[] =>
  ofRole(membersOf(seen, graph, generation).pods, role);

export const takesTraffic = (seen: Observation, { graph, generation }: Pick<Pod, "graph" | "generation">): boolean =>
  seen.routes.get(graph)?.generation === generation;

export const usesAny = ({ poolKeys }: Workload, pools: string[] = []): boolean =>
  poolKeys.some((key) => pools.includes(key));

/** A release that is under way. It has no progress until its Job's pod has started. */
export interface Release {
  graph: string;
  created: number;
  progress?: Progress;
}

export function releasesUnderWay({ jobs, routes }: Observation): Release[] {
  return jobs.flatMap(({ id, graph, created, finished }) => {
    const saved = routes.get(graph)?.progress;
    const progress = saved?.job === id ? saved : undefined;
    return finished || progress?.ended ? [] : [{ graph, created, progress }];
  });
}

/** Whole replicas that have nodes, by role. A replica that spans nodes has a workload for each. */
export const placedReplicas = ({ workloads, pods }: Members): Replicas =>
  Object.fromEntries(
    workloads.map(({ role, replicas }) => {
      const placed = ofRole(pods, role).filter(({ node }) => node);
      return [role, Math.min(replicas, Math.floor(placed.length / ofRole(workloads, role).length))];
    }),
  );

export const sizeIn = (replicas: Replicas, role: string): number | undefined =>
  Object.hasOwn(replicas, role) ? replicas[role] : undefined;

/** The step that gives workloads these sizes, unless they have them. A workload that gets no size keeps its own. */
export function resize(
  workloads: Workload[],
  sizeOf: (workload: Workload) => number | undefined,
): Extract<Action, { do: "scale" }> | undefined {
  const sizes = workloads
    .map((each): [Workload, number] => [each, sizeOf(each) ?? each.replicas])
    .filter(([{ replicas }, size]) => size !== replicas);
  return sizes.length > 0 ? { do: "scale", sizes } : undefined;
}

/** Stops a generation, its entry first, so that the answers that are open still have workers. */
export function drain({ id, workloads, pods, stopping }: Members): Step | undefined {
  const stopEntry = resize(workloads, ({ entry }) => (entry ? 0 : undefined));
  if (stopEntry) return stopEntry;
  const stopWorkers = resize(workloads, () => 0);
  const hasOpenAnswers = [...pods, ...stopping].some(({ entry }) => entry);
  return stopWorkers && hasOpenAnswers ? { do: "wait", for: `the open answers of generation ${id}` } : stopWorkers;
}

/** Changes whenever a pod comes, goes or restarts. */
export const fingerprint = (pods: Pod[]): string =>
  createHash("sha256")
    .update(JSON.stringify(pods.map(({ name, restarts }) => `${name} ${restarts}`).sort()))
    .digest("hex")
    .slice(0, 16);
