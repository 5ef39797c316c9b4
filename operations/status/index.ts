// What each graph of a stack is doing. A graph serves only where a release would find nothing to do.
import { shareOf } from "../../plan/endpoint/index.ts";
import { releaseSpecOf, runningGraphs } from "../../plan/graphs/release-spec.ts";
import type { GraphPlan } from "../../plan/types/graphs.ts";
import type { Plan } from "../../plan/types/stack.ts";
import type { Speed } from "../../release/cluster.ts";
import { isAsleep } from "../../release/decide.ts";
import { pinsOf } from "../../release/pins.ts";
import { type Members, membersOf, ofRole } from "../../release/situation.ts";
import { lastRoundOf } from "../../release/verdict.ts";
import { withDeployedSecrets } from "./generations.ts";
import { type NodeStatus, nodeStatuses } from "./nodes.ts";
import {
  backingProblems,
  frontProblems,
  graphProblems,
  pauseProblems,
  proxyName,
  roleProblems,
  wantedReplicas,
} from "./problems.ts";
import type { Count, Survey } from "./survey.ts";
import { activityOf } from "./waiting.ts";

export interface GraphStatus {
  state: "serving" | "degraded" | "down" | "releasing" | "asleep";
  /** The generation that takes the traffic. */
  generation?: string;
  /** Its share of its served name's requests at the endpoint, from 0 to 1. */
  share?: number;
  /** The commit of that generation's model, where the settings name a branch. */
  commit?: string;
  /** That generation's replicas, by role. */
  roles: Record<string, Count>;
  /** The generation that is being released, what the release is doing, and how old it is. */
  release?: { generation: string; activity: string; seconds: number };
  /** What that generation gave before it had traffic. */
  speed?: Speed;
  /** The last round that had a verdict, and how many seconds ago that was. */
  round?: { passed: boolean; seconds: number };
  problems: string[];
}

export interface StackStatus {
  ok: boolean;
  graphs: Record<string, GraphStatus>;
  /** By name, the nodes of which there is something to say. */
  nodes: Record<string, NodeStatus>;
}

/** A replica that spans nodes has one pod in each of its role's StatefulSets, all with one ordinal. */
function readyReplicas({ workloads, pods }: Members, role: string): number {
  const ready = ofRole(pods, role).filter((pod) => pod.ready);
  const ranks = ofRole(workloads, role).length;
  if (ranks <= 1) return ready.length;
  const ordinals = ready.map(({ name }) => name.split("-").at(-1));
  return [...new Set(ordinals)].filter((one) => ordinals.filter((other) => other === one).length === ranks).length;
}

async function releaseOf({ seen, releases, cluster }: Survey, plan: Plan, graph: GraphPlan) {
  const job = seen.jobs
    .filter((each) => each.graph === graph.name && !each.finished)
    .sort((a, b) => a.created - b.created)
    .at(-1);
  const spec = job && releases.get(job.name);
  if (!spec) return undefined;
  const activity = await activityOf(cluster, { spec, stackGraphs: runningGraphs(plan), job }, seen);
  return { generation: spec.generation, activity, seconds: Math.max(0, Math.round(seen.now - job.created)) };
}

async function graphStatus(survey: Survey, plan: Plan, graph: GraphPlan): Promise<GraphStatus> {
  const { seen, support, services } = survey;
  const route = seen.routes.get(graph.name);
  const generation = route?.generation;
  const live = membersOf(seen, graph.name, generation ?? graph.generation);
  const roles = Object.fromEntries(
    Object.entries(wantedReplicas(survey, plan, graph)).map(([role, wanted]) => [
      role,
      { wanted: graph.parked && !route ? 0 : wanted, ready: readyReplicas(live, role) },
    ]),
  );
  // The live generation may be on an earlier etcd than the file's.
  const backing = graph.dynamo && generation === graph.generation ? backingProblems(survey, plan) : [];

  const release = await releaseOf(survey, plan, graph);
  if (release) {
    // A pod that is only starting is no problem.
    const next = membersOf(seen, graph.name, release.generation);
    const faulty = next.pods.filter(({ ready, lastExit, blocked }) => !ready && (lastExit ?? blocked));
    const wanted = Object.fromEntries(faulty.map(({ role }) => [role, 0]));
    const problems = [...(await roleProblems(survey, { ...next, pods: faulty }, wanted)), ...backing];
    return { state: "releasing", generation, roles, release, problems };
  }
  if (graph.parked && !route) return { state: "asleep", roles, problems: [] };

  if (isAsleep(releaseSpecOf(plan, graph), seen)) {
    // Its frontend may wait for a worker, and only the way in and the way to wake it must be whole.
    const problems = [...frontProblems(survey, plan, graph), ...pauseProblems(survey, graph), ...backing];
    return { state: problems.length > 0 ? "down" : "asleep", generation, roles, problems };
  }
  const problems = [...(await graphProblems(survey, plan, graph)), ...backing];
  const hasFront = !graph.gate || (services.has(graph.name) && (support.get(proxyName(graph))?.ready ?? 0) > 0);
  const hasRoles = Object.values(roles).every(({ wanted, ready }) => wanted === 0 || ready > 0);
  const answers = generation !== undefined && live.pods.length > 0 && hasFront && hasRoles;
  return { state: !answers ? "down" : problems.length > 0 ? "degraded" : "serving", generation, roles, problems };
}

/** What the releases and the rounds have recorded of a generation. */
function recordsOf({ seen }: Survey, graph: string, generation = ""): Partial<GraphStatus> {
  const { commit, speed } = pinsOf(seen, graph, generation);
  const last = lastRoundOf(seen, graph);
  const round = last && { passed: last.fault === undefined, seconds: Math.max(0, Math.round(seen.now - last.at)) };
  return { ...(commit && { commit }), ...(speed && { speed }), ...(round && { round }) };
}

export async function statusOf(survey: Survey, plan: Plan, graphs: GraphPlan[]): Promise<StackStatus> {
  const deployed = { ...plan, graphs: withDeployedSecrets(plan, graphs, survey.seen) };
  const entries = await Promise.all(
    deployed.graphs.map(async (graph): Promise<[string, GraphStatus]> => {
      const share = shareOf(plan.endpoint, graph);
      const status = await graphStatus(survey, plan, graph);
      const records = recordsOf(survey, graph.name, status.generation);
      return [graph.name, { ...status, ...records, ...(share !== undefined && { share }) }];
    }),
  );
  const nodes = nodeStatuses(deployed, survey.snapshot);
  const allServe = entries.every(([, { state }]) => state === "serving" || state === "asleep");
  return {
    ok: allServe && Object.values(nodes).every(({ problems }) => problems.length === 0),
    graphs: Object.fromEntries(entries),
    nodes,
  };
}
