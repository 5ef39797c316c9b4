// The one function that decides a release, a repair, and whether either is needed. It is pure.
import { isDeepStrictEqual } from "node:util";
import { needlesslyPaused, pauseAutoscalers, resumeAutoscalers, retireAutoscalers } from "./autoscaler.ts";
import type { Observation, Progress, Replicas, Workload } from "./cluster.ts";
import { liveServiceName, type ReleaseSpec } from "./contract.ts";
import { checkHealth, waitForLostLeases } from "./health.ts";
import { dropUnwellPods, retireMovedPods, startReplacements, waitForMovedPods, withdrawReplacements } from "./moves.ts";
import { restoreNeighbours, withdrawPendingPods } from "./neighbours.ts";
import { pinCommit, pinImages, pinSpeed, requireProven, unpinRemoved } from "./pins.ts";
import { askForPods, findRoom, waitForTurn } from "./placement.ts";
import {
  type Action,
  drain,
  fingerprint,
  firstStep,
  isDropped,
  membersOf,
  ofRole,
  placedReplicas,
  type Rule,
  type Situation,
  sizeIn,
  type Step,
  takesTraffic,
  type Task,
} from "./situation.ts";
import { describeOutcome, undo } from "./undo.ts";
import { askAfresh } from "./verdict.ts";

const again = "Run pulumi up again, which restores it.";

const cardsIn = (workloads: Workload[], replicas: Replicas) =>
  workloads.reduce((sum, { role, cards }) => sum + cards * (sizeIn(replicas, role) ?? 0), 0);

/** A graph that scales is released at the size that it has, within its bounds. One that sleeps wakes at its smallest. */
function withSize(spec: ReleaseSpec, { scaledTo = {} }: Progress): ReleaseSpec {
  const replicas = { ...spec.replicas };
  for (const [role, most] of Object.entries(spec.scaling?.most ?? {})) {
    const least = sizeIn(spec.replicas, role) ?? 0;
    replicas[role] = Math.min(most, Math.max(least, sizeIn(scaledTo, role) ?? 0));
  }
  return { ...spec, replicas };
}

function begin({ spec, job }: Task, seen: Observation): Progress {
  const route = seen.routes.get(spec.graph);
  const next = membersOf(seen, spec.graph, spec.generation);
  const live = membersOf(seen, spec.graph, route?.generation ?? "");
  const grows = cardsIn(next.workloads, spec.replicas) > cardsIn(live.workloads, route?.replicas ?? {});
  const withCards = [...next.workloads, ...live.workloads].filter(({ pool }) => pool);
  // Pods that have been serving are not judged by their past, such as an outage of etcd.
  const hasServed = live.id === next.id || live.workloads.length === 0;
  const restarted = hasServed ? next.pods.filter(({ restarts }) => restarts > 0) : [];
  return {
    job: job.id,
    // Releases that give cards back go first, as one that grows may need them.
    rank: `${Number(grows)} ${new Date(job.created * 1000).toISOString()} ${spec.graph}`,
    pools: [...new Set(withCards.flatMap(({ poolKeys }) => poolKeys))],
    goal: "half",
    since: {},
    restartBaseline: Object.fromEntries(restarted.map(({ name, restarts }) => [name, restarts])),
    passedAt: job.created,
    scaledTo: spec.scaling && placedReplicas(live),
    // A Job that was stopped half way leaves its cards and its debts to this one.
    claimed: route?.progress?.claimed,
    withdrawn: route?.progress?.withdrawn,
    evicted: route?.progress?.ended ? undefined : route?.progress?.evicted,
    // Its replacements may be most of the way through their start.
    surge: route?.progress?.ended || !job.moves || live.id !== next.id ? undefined : route?.progress?.surge,
  };
}

const requireWorkloads: Rule = ({ spec, next }) => {
  const gone = Object.keys(spec.replicas).find((role) => !next.workloads.some((each) => each.role === role));
  const explanation = `The ${gone} workload of generation ${next.id} has been deleted. ${again}`;
  return gone === undefined ? undefined : { do: "diagnose", fault: { kind: "other", explanation } };
};

/** What a release has replaced, and what a failed or killed `up` has left, whether Pulumi knows of it or not. */
function straysOf(task: Task, seen: Observation): Workload[] {
  const { spec, job } = task;
  const isUnwanted = (workload: Workload) =>
    workload.graph === spec.graph ? workload.generation !== spec.generation : isDropped(task, workload);
  // A workload that is younger than the Job belongs to the next `up`.
  return seen.workloads.filter((each) => isUnwanted(each) && !takesTraffic(seen, each) && each.created <= job.created);
}

const retireStrays: Rule = (situation) => {
  const { seen } = situation;
  const steps = straysOf(situation, seen).map(({ graph, generation }) => drain(membersOf(seen, graph, generation)));
  return steps.find((step) => step !== undefined);
};

/** A smaller size needs no gate, and a later failure must not go back to the larger. */
const recordShrinking: Rule = ({ spec, route, isLive }) => {
  const replicas = Object.fromEntries(
    Object.entries(route.replicas).map(([role, size]) => [role, Math.min(size, sizeIn(spec.replicas, role) ?? 0)]),
  );
  const isRecorded = route.exact && isDeepStrictEqual(replicas, route.replicas);
  return isLive && !isRecorded ? { do: "route", replicas } : undefined;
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
  const workloads = straysOf(situation, situation.seen);
  return workloads.length > 0 ? { do: "remove", workloads } : undefined;
};

/** The steps of a release, or of a repair. The first rule that has something to do decides. */
const rules: Rule[] = [
  requireWorkloads,
  retireStrays,
  recordShrinking,
  waitForTurn,
  askForPods,
  dropUnwellPods,
  pinCommit,
  requireProven,
  checkHealth,
  waitForLostLeases,
  withdrawReplacements,
  findRoom,
  waitForMovedPods,
  startReplacements,
  passGate,
  pinImages,
  pinSpeed,
  retireMovedPods,
  askAfresh,
  moveTraffic,
  askProxy,
  removeStrays,
  unpinRemoved,
];

const handBack: Rule = ({ seen, progress }) => restoreNeighbours(seen, progress) ?? resumeAutoscalers(seen);

/** The rules, or their undoing, with the autoscalers and the neighbours held still for as long as that takes. */
function nextStep(situation: Situation): Step {
  const { spec, seen, progress } = situation;
  const { failure, ended } = progress;
  const end: Step = { do: "save", progress: { ended: true, claimed: undefined } };
  if (!ended) {
    const hold = firstStep([pauseAutoscalers, withdrawPendingPods, handBack], situation);
    return hold ?? (failure === undefined ? firstStep(rules, situation) : undo(situation)) ?? end;
  }
  if (failure === undefined) return retireAutoscalers(spec, seen) ?? handBack(situation) ?? { do: "finish" };
  return handBack(situation) ?? { do: "fail", report: `${describeOutcome(situation)}\n${failure}` };
}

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

/** Takes one step by a rule, and keeps the timers of the troubles that the rule asked about. */
function applyRule(rule: (situation: Situation) => Step, task: Task, seen: Observation, progress: Progress): Decision {
  const { graph, generation } = task.spec;
  const route = seen.routes.get(graph);
  if (!route) return { action: { do: "fail", report: `Service ${liveServiceName(graph)} has been deleted. ${again}` } };
  const live = membersOf(seen, graph, route.generation ?? "");
  const isLive = live.id === generation;
  const since: Progress["since"] = {};
  const lasted = (trouble: string, seconds: number) => {
    const began = progress.since[trouble] ?? seen.now;
    since[trouble] = began;
    return seen.now - began >= seconds;
  };
  const { progress: changes, ...action } = rule({
    ...task,
    spec: withSize(task.spec, progress),
    declared: task.spec.replicas,
    seen,
    route,
    progress,
    next: membersOf(seen, graph, generation),
    isLive,
    old: isLive || live.workloads.length === 0 ? undefined : live,
    lasted,
  });
  return { action, progress: { ...progress, since, ...changes } };
}

export function decide(task: Task, seen: Observation): Decision {
  const action = settleSuccession(task, seen);
  if (action) return { action };
  const saved = seen.routes.get(task.spec.graph)?.progress;
  return applyRule(nextStep, task, seen, saved?.job === task.job.id ? saved : begin(task, seen));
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
  const isRouted = route?.generation === spec.generation && route.exact;
  if (!spec.scaling || !isRouted || straysOf(task, seen).length > 0) return false;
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

/** An autoscaler that was paused by hand, or by a Job that has gone, would never wake or grow its graph. */
const resumeOwnAutoscalers: Rule = ({ spec, seen }) => {
  const autoscalers = needlesslyPaused(seen).filter(
    ({ graph, role }) => graph === spec.graph && spec.scaling?.most[role],
  );
  return autoscalers.length > 0 ? { do: "resume", autoscalers } : undefined;
};

/** What a release would do first, were the pods that run taken as proven. A graph that is as declared gets `finish`. */
export function pendingWork(task: Omit<Task, "job">, seen: Observation): Action {
  const onlooker = { ...task, job: { id: "", created: seen.now } };
  const checks = [
    ...(isWithinBounds(onlooker, seen) ? [pinCommit, pinImages, askAfresh] : rules),
    resumeOwnAutoscalers,
  ];
  const passed = fingerprint(membersOf(seen, task.spec.graph, task.spec.generation).pods);
  const progress = { ...begin(onlooker, seen), passed, speed: null, surge: undefined, answeredThroughProxy: true };
  return applyRule((situation) => firstStep(checks, situation) ?? { do: "finish" }, onlooker, seen, progress).action;
}
