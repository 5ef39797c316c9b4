// The one function that decides a release, a repair, and whether either is needed. It is pure.
import { isDeepStrictEqual } from "node:util";
import type { Observation, Progress, Replicas, Workload } from "./cluster.ts";
import { liveServiceName, type ReleaseSpec } from "./contract.ts";
import { awaitForgotten, checkHealth } from "./health.ts";
import { askForPods, awaitTurn, findRoom } from "./placement.ts";
import {
  type Action,
  drain,
  fingerprint,
  firstStep,
  isDropped,
  membersOf,
  ofRole,
  placedReplicas,
  resize,
  type Rule,
  type Situation,
  sizeIn,
  type Task,
} from "./situation.ts";

const again = "Run pulumi up again, which restores it.";

const cardsIn = (workloads: Workload[], replicas: Replicas) =>
  workloads.reduce((sum, { role, cards }) => sum + cards * (sizeIn(replicas, role) ?? 0), 0);

/** A graph that scales is released at the size that it has, within its bounds. One that sleeps wakes at its smallest. */
function withSize(spec: ReleaseSpec, { scaledTo = {} }: Progress): ReleaseSpec {
  const sized = Object.entries(spec.scaling?.most ?? {}).map(([role, most]) => [
    role,
    Math.min(most, Math.max(sizeIn(scaledTo, role) ?? 0, sizeIn(spec.replicas, role) ?? 0)),
  ]);
  return { ...spec, replicas: { ...spec.replicas, ...(Object.fromEntries(sized) as Replicas) } };
}

function begin({ spec, job }: Task, seen: Observation): Progress {
  const route = seen.routes.get(spec.graph);
  const next = membersOf(seen, spec.graph, spec.generation);
  const live = membersOf(seen, spec.graph, route?.generation ?? "");
  const grows = cardsIn(next.workloads, spec.replicas) > cardsIn(live.workloads, route?.replicas ?? {});
  // Pods that have been running for a while are not judged by their past, such as an outage of etcd.
  const veterans = next.pods.filter(({ deaths }) => deaths > 0 && (live.id === next.id || live.workloads.length === 0));
  return {
    job: job.id,
    // Releases that give cards back go first, as one that grows may need them.
    rank: `${Number(grows)} ${new Date(job.created * 1000).toISOString()} ${spec.graph}`,
    rooms: [...new Set([...next.workloads, ...live.workloads].flatMap(({ pool, rooms }) => (pool ? rooms : [])))],
    goal: "half",
    since: {},
    forgiven: Object.fromEntries(veterans.map(({ name, deaths }) => [name, deaths])),
    passedAt: job.created,
    ...(spec.scaling && { scaledTo: placedReplicas(live) }),
  };
}

/** Gives back what a failed release took: every generation that has a route returns to the size that was proven. */
const undo: Rule = ({
  spec,
  stackGraphs,
  seen,
  route,
  progress: { failure, passedAt, scaledTo },
  next,
  isLive,
  old,
}) => {
  if (failure === undefined) return undefined;
  const proven = ({ graph, generation, role }: Workload) => {
    const its = seen.routes.get(graph);
    if (its?.generation !== generation) return undefined;
    const scaled = graph === spec.graph && spec.scaling?.most[role] ? sizeIn(scaledTo ?? {}, role) : undefined;
    return scaled ?? sizeIn(its.replicas, role);
  };
  const removed = seen.workloads.filter((each) => isDropped({ spec, stackGraphs }, each));
  // One that is older than its Service has lost its route with it. Stopping it would only cost the next try a start.
  const stays = isLive || (!route.generation && next.workloads.some(({ created }) => created < route.created));
  const step =
    resize(next.workloads, stays ? proven : () => 0) ?? resize([...(old?.workloads ?? []), ...removed], proven);
  // Added workers take traffic before the gate, so they are the ones to go.
  if (step) return { ...step, disfavour: isLive ? next.pods.filter(({ created }) => created >= passedAt) : [] };
  const outcome = isLive
    ? `is live, with the workers that it had: ${JSON.stringify(route.replicas)}.`
    : `got no traffic, and ${stays ? "keeps its workers" : "has given its cards back"}.${old ? ` Generation ${old.id} stays live.` : ""}`;
  return { do: "fail", report: `Generation ${spec.generation} ${outcome}\n${failure}` };
};

const requireWorkloads: Rule = ({ spec, next }) => {
  const gone = Object.keys(spec.replicas).find((role) => !next.workloads.some((each) => each.role === role));
  const explanation = `The ${gone} workload of generation ${next.id} has been deleted. ${again}`;
  return gone === undefined ? undefined : { do: "diagnose", fault: { kind: "other", explanation } };
};

/** What a release has replaced, and what a failed or killed `up` has left, whether Pulumi knows of it or not. */
const straysOf = ({ spec, stackGraphs, job, seen }: Task & Pick<Situation, "seen">): Workload[] =>
  seen.workloads.filter(
    (each) =>
      each.generation !== seen.routes.get(each.graph)?.generation &&
      (each.graph === spec.graph ? each.generation !== spec.generation : isDropped({ spec, stackGraphs }, each)) &&
      // A younger one belongs to the next `up`.
      each.created <= job.created,
  );

const retireStrays: Rule = (situation) =>
  firstStep(
    straysOf(situation).map(
      ({ graph, generation }) =>
        () =>
          drain(membersOf(situation.seen, graph, generation)),
    ),
    undefined,
  );

/** A smaller size needs no gate, and a later failure must not go back to the larger. */
const recordShrinking: Rule = ({ spec, route, isLive }) => {
  const replicas = Object.fromEntries(
    Object.entries(route.replicas).map(([role, size]) => [role, Math.min(size, sizeIn(spec.replicas, role) ?? 0)]),
  );
  return isLive && !(route.exact && isDeepStrictEqual(replicas, route.replicas))
    ? { do: "route", replicas }
    : undefined;
};

const passGate: Rule = ({ spec, next: { pods }, progress }) => {
  const passed = progress.passed === fingerprint(pods);
  // A frontend that never gets ready has no model, which the gate finds out sooner and says better.
  const mayAsk = !passed && spec.gate?.kind === "model";
  const late = pods.find(({ role, ready, running }) => !ready && !(mayAsk && role === "frontend" && running));
  if (late) return { do: "wait", for: `${late.role} to be ready` };
  return passed ? undefined : { do: "gate", pods };
};

const moveTraffic: Rule = ({ next, route, isLive }) => {
  const replicas = placedReplicas(next);
  return isLive && isDeepStrictEqual(replicas, route.replicas) ? undefined : { do: "route", replicas };
};

const askProxy: Rule = ({ progress }) => (progress.answeredThroughProxy ? undefined : { do: "ask proxy" });

const removeStrays: Rule = (situation) => {
  const workloads = straysOf(situation);
  return workloads.length > 0 ? { do: "remove", workloads } : undefined;
};

/** The first that has something to do decides. */
const rules: Rule[] = [
  undo,
  requireWorkloads,
  retireStrays,
  recordShrinking,
  awaitTurn,
  askForPods,
  checkHealth,
  awaitForgotten,
  findRoom,
  passGate,
  moveTraffic,
  askProxy,
  removeStrays,
];

export interface Decision {
  action: Action;
  /** To be saved before the action. Absent while this Job may not write. */
  progress?: Progress;
}

/** A killed `up` can leave its Job running. Pulumi waits for the latest, so that one stops the others. */
function settleSuccession({ spec, job }: Task, { jobs, running }: Observation): Action | undefined {
  const isOther = ({ id, graph }: { id: string; graph: string }) => graph === spec.graph && id !== job.id;
  const earlier = jobs.filter((each) => isOther(each) && each.created < job.created);
  if (earlier.length > 0) return { do: "stop jobs", jobs: earlier };
  return running.some(isOther) ? { do: "wait", for: "another release of this graph to stop" } : undefined;
}

function applyRules(task: Task, seen: Observation, progress: Progress): Decision {
  const { graph, generation } = task.spec;
  const route = seen.routes.get(graph);
  if (!route) return { action: { do: "fail", report: `Service ${liveServiceName(graph)} has been deleted. ${again}` } };
  const live = membersOf(seen, graph, route.generation ?? "");
  const isLive = live.id === generation;
  const since: Progress["since"] = {};
  const situation: Situation = {
    ...task,
    spec: withSize(task.spec, progress),
    seen,
    route,
    progress,
    next: membersOf(seen, graph, generation),
    isLive,
    old: isLive || live.workloads.length === 0 ? undefined : live,
    lasted: (trouble, seconds) => seen.now - (since[trouble] ??= progress.since[trouble] ?? seen.now) >= seconds,
  };
  const { note, ...action } = firstStep(rules, situation) ?? { do: "finish" };
  return { action, progress: { ...progress, since, ...note } };
}

export function decide(task: Task, seen: Observation): Decision {
  const action = settleSuccession(task, seen);
  if (action) return { action };
  const saved = seen.routes.get(task.spec.graph)?.progress;
  return applyRules(task, seen, saved?.job === task.job.id ? saved : begin(task, seen));
}

/** Whether a graph that scales has no worker because it sleeps. */
export function isAsleep({ graph, generation, scaling }: ReleaseSpec, seen: Observation): boolean {
  const scaled = membersOf(seen, graph, generation).workloads.filter(({ role }) => scaling?.most[role]);
  return (
    scaling?.sleeps === true &&
    seen.routes.get(graph)?.generation === generation &&
    scaled.some(({ replicas }) => replicas === 0)
  );
}

/** Whether a graph that scales is as the autoscaler may have it, whatever workers are coming or going. */
function isWithinBounds(task: Task, seen: Observation): boolean {
  const { spec } = task;
  const route = seen.routes.get(spec.graph);
  if (!spec.scaling || route?.generation !== spec.generation || !route.exact || straysOf({ ...task, seen }).length > 0)
    return false;
  const { workloads, pods } = membersOf(seen, spec.graph, spec.generation);
  const asleep = isAsleep(spec, seen);
  return Object.entries(spec.replicas).every(([role, least]) => {
    const most = spec.scaling?.most[role];
    const [size] = ofRole(workloads, role).map(({ replicas }) => replicas);
    if (size === undefined || size > (most ?? least)) return false;
    // A frontend that starts with no worker is not ready.
    return asleep
      ? most !== undefined || size === least
      : size >= least && ofRole(pods, role).filter(({ ready }) => ready).length >= least;
  });
}

/** What a release would do first, were the pods that run taken as proven. A graph that is as declared gets `finish`. */
export function pendingWork(task: Omit<Task, "job">, seen: Observation): Action {
  const onlooker = { ...task, job: { id: "", created: seen.now } };
  if (isWithinBounds(onlooker, seen)) return { do: "finish" };
  const passed = fingerprint(membersOf(seen, task.spec.graph, task.spec.generation).pods);
  return applyRules(onlooker, seen, { ...begin(onlooker, seen), passed, answeredThroughProxy: true }).action;
}
