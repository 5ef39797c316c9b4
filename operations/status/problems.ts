// What is wrong with a graph, each with its cause and its remedy.
import { endpointName } from "../../plan/endpoint/contract.ts";
import { shareOf } from "../../plan/endpoint/index.ts";
import { releaseSpecOf, runningGraphs } from "../../plan/graphs/release-spec.ts";
import { describeStranded, tenantsOf } from "../../plan/reconcile/maintenance.ts";
import { describeDrift } from "../../plan/reconcile/release.ts";
import type { GraphPlan } from "../../plan/types/graphs.ts";
import type { Plan } from "../../plan/types/stack.ts";
import { needlesslyPaused } from "../../release/autoscaler.ts";
import type { Pod, Replicas, Workload } from "../../release/cluster.ts";
import { liveServiceName } from "../../release/contract.ts";
import { pendingWork } from "../../release/decide.ts";
import { explainBlocked, explainCrash, explainUnplaced, nameOf } from "../../release/diagnosis.ts";
import { describeDifference, pinsOf } from "../../release/pins.ts";
import { type Members, membersOf, ofRole } from "../../release/situation.ts";
import { lastRoundOf } from "../../release/verdict.ts";
import { remediesFor } from "../check/crashes.ts";
import type { Survey } from "./survey.ts";
import { phaseOf } from "./waiting.ts";

const runUp = "Run pulumi up.";

async function explainUnready({ cluster, seen }: Survey, pod: Pod, workload: Workload): Promise<string> {
  if (pod.unschedulable) return explainUnplaced(seen, workload, pod.unschedulable);
  if (pod.lastExit) {
    const text = await explainCrash(cluster, pod);
    const logs = `See more with: tandem logs --graph ${pod.graph} --role ${pod.role} --previous`;
    return [text, ...remediesFor(text, workload.pool ?? "NAME"), logs].join("\n");
  }
  const reason = pod.running || pod.step ? undefined : (pod.blocked ?? (await cluster.latestWarning(pod)));
  if (reason) return explainBlocked(pod, reason);
  const follow = `tandem logs --graph ${pod.graph} --role ${pod.role} --follow`;
  return `The ${nameOf(pod)} is not ready: it is ${await phaseOf(cluster, pod)}. Wait, or see: ${follow}`;
}

/** One problem at most for each role of a generation. */
export async function roleProblems(survey: Survey, { id, workloads, pods }: Members, wanted: Replicas) {
  const problems = Object.entries(wanted).map(async ([role, replicas]): Promise<string[]> => {
    const own = ofRole(pods, role);
    const parts = ofRole(workloads, role);
    const [first] = parts;
    if (!first) return [`The ${role} workload of generation ${id} is gone. ${runUp}`];
    const unready = own.find(({ ready, lastExit }) => !ready && lastExit) ?? own.find(({ ready }) => !ready);
    if (unready) return [await explainUnready(survey, unready, first)];
    if (first.refusal) return [explainUnplaced(survey.seen, first, first.refusal)];
    const count = replicas * parts.length;
    return own.length < count ? [`Role ${role} has ${own.length} of ${count} pods. ${runUp}`] : [];
  });
  return (await Promise.all(problems)).flat();
}

function workloadProblems({ support }: Survey, { namespace }: Plan, kind: string, name: string): string[] {
  const found = support.get(name);
  if (!found || found.wanted === 0) return [`${kind} ${name} is ${found ? "scaled to zero" : "gone"}. ${runUp}`];
  const describe = `kubectl -n ${namespace} describe ${kind.toLowerCase()} ${name}`;
  return found.ready < found.wanted
    ? [`${name} has ${found.ready} of ${found.wanted} pods ready. See: ${describe}`]
    : [];
}

/** What is wrong with etcd and NATS. */
export function backingProblems(survey: Survey, plan: Plan): string[] {
  const names = [...(plan.needs.etcd ? [plan.etcdName] : []), ...(plan.needs.nats ? [plan.natsName] : [])];
  return names.flatMap((name) => workloadProblems(survey, plan, "StatefulSet", name));
}

export const proxyName = ({ name }: GraphPlan): string => `${name}-proxy`;

/** What is wrong on the way from a client to the live generation. */
export function frontProblems(survey: Survey, plan: Plan, graph: GraphPlan): string[] {
  if (!graph.gate) return [];
  return [
    ...(survey.services.has(graph.name) ? [] : [`Service ${graph.name}, the graph's address, is gone. ${runUp}`]),
    ...workloadProblems(survey, plan, "Deployment", proxyName(graph)),
    ...(shareOf(plan.endpoint, graph) ? workloadProblems(survey, plan, "Deployment", endpointName) : []),
  ];
}

export function pauseProblems({ seen }: Survey, graph: GraphPlan): string[] {
  const paused = needlesslyPaused(seen).filter((each) => each.graph === graph.name);
  return paused.map(
    ({ name }) => `The autoscaler of ${name} is paused, so the graph neither scales nor wakes. ${runUp}`,
  );
}

/** Names each pod that runs something else than what passed the gate. */
function pinProblems({ seen }: Survey, graph: GraphPlan, { id, pods }: Members): string[] {
  const pins = pinsOf(seen, graph.name, id);
  const differences = pods.flatMap((pod) => {
    const difference = describeDifference(pod, pins);
    return difference ? [`The ${nameOf(pod)} ${difference}.`] : [];
  });
  const remedy =
    "Run pulumi up, which puts the pods through the gate. To hold them to one image, name it by its digest.";
  return differences.length > 0 ? [[...differences, remedy].join("\n")] : [];
}

function roundProblems({ seen }: Survey, { name }: GraphPlan): string[] {
  const fault = lastRoundOf(seen, name)?.fault;
  const remedy = "The next round or pulumi up asks again. To replace a worker by hand, delete its pod.";
  return fault === undefined ? [] : [`The last round of the gate failed. ${fault}\n${remedy}`];
}

const strandedProblems = ({ snapshot }: Survey, plan: Plan, graph: GraphPlan): string[] =>
  describeStranded(tenantsOf({ ...plan, graphs: [graph] }, snapshot)).map((text) => `${text} ${runUp}`);

/** The size that the live generation is held to: the autoscaler's or the file's, unless the file describes another generation. */
export function wantedReplicas({ seen }: Survey, plan: Plan, graph: GraphPlan): Replicas {
  const route = seen.routes.get(graph.name);
  const isOther = route?.generation !== undefined && (graph.parked || route.generation !== graph.generation);
  if (isOther) return route.replicas;
  const { replicas, scaling } = releaseSpecOf(plan, graph);
  const scaled = membersOf(seen, graph.name, graph.generation).workloads.filter(({ role }) => scaling?.most[role]);
  return { ...replicas, ...Object.fromEntries(scaled.map((each) => [each.role, each.replicas])) };
}

/** What keeps a graph from being as declared, where no release is under way. etcd and NATS are left out. */
export async function graphProblems(survey: Survey, plan: Plan, graph: GraphPlan): Promise<string[]> {
  const { seen } = survey;
  const route = seen.routes.get(graph.name);
  if (graph.parked) return route ? [`These settings park the graph, and it still runs. ${runUp}`] : [];
  if (!route) {
    const service = `Namespace ${plan.namespace} has no Service ${liveServiceName(graph.name)}`;
    return [`${service}, so the graph is not deployed here. Run pulumi up, or pass --context.`];
  }
  const { generation, progress } = route;
  const failed = progress?.failure === undefined ? [] : [`The last release failed. ${progress.failure}`];
  if (!generation) return failed.length > 0 ? failed : [`No generation has passed the gate yet. ${runUp}`];
  const live = membersOf(seen, graph.name, generation);
  const unready = await roleProblems(survey, live, wantedReplicas(survey, plan, graph));
  const roles = [
    ...unready,
    ...pinProblems(survey, graph, live),
    ...roundProblems(survey, graph),
    ...strandedProblems(survey, plan, graph),
  ];
  const front = frontProblems(survey, plan, graph);
  if (generation !== graph.generation) {
    const remedy =
      failed.length > 0 ? "Mend what failed, or go back to the earlier settings, and run pulumi up." : runUp;
    const differs = `Generation ${generation} is live, and these settings give ${graph.generation}. ${remedy}`;
    return [differs, ...failed, ...roles, ...front];
  }
  const work = pendingWork({ spec: releaseSpecOf(plan, graph), stackGraphs: runningGraphs(plan) }, seen);
  if (work.do === "finish") return [...roles, ...front];
  const causes = roles.length > 0 ? roles : [`The graph is not as declared: ${describeDrift(work)}. ${runUp}`];
  return [...causes, ...failed, ...front];
}
