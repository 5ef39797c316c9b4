// What an `up` has achieved, once its Jobs have ended.
import { endpointName } from "../endpoint/contract.ts";
import { awaitsServers } from "../eks/cluster.ts";
import type { GraphPlan } from "../types/graphs.ts";
import type { Plan } from "../types/stack.ts";
import { autoscalerOutage } from "./autoscaler.ts";
import { isEndpoint } from "./endpoint.ts";
import { describeStranded, tenantsOf } from "./maintenance.ts";
import { mark } from "./marks.ts";
import { annotationOf, reference, replicasOf } from "./objects.ts";
import { existing, type Snapshot } from "./snapshot.ts";
import type { Repair } from "./types.ts";

/** `skipped` is a Job that Pulumi did not create, as under `--target`. */
export type JobResult = { state: "passed" | "skipped" } | { state: "failed"; report: string };

export interface GraphOutcome {
  /** The generation that takes the traffic; or the declared one, while none does. */
  generation: string;
  verified: boolean;
}

export interface Outcome {
  graphs: Map<string, GraphOutcome>;
  /** Whether every Job has passed, so that the settings are what runs. */
  isComplete: boolean;
  /** Why the `up` must fail, with what did take effect and what did not. */
  failure?: string;
}

export interface Ending {
  plan: Plan;
  repairs: Repair[];
  /** By graph. */
  releases: Map<string, JobResult>;
  endpointCheck?: JobResult;
  /** The titles of the objects that Pulumi could not apply. */
  unapplied?: string[];
  /** Taken after the Jobs had ended. */
  snapshot: Snapshot;
}

const endpointIn = (snapshot: Snapshot, { namespace }: Plan) =>
  existing(snapshot, reference("apps/v1", "Deployment", endpointName, namespace));

/** What is down although all its objects may be as declared, so that applying them again would mend nothing. */
export function outagesOf(plan: Plan, snapshot: Snapshot): string[] {
  const outages: string[] = [];
  const endpoint = plan.endpoint && !awaitsServers(plan) ? endpointIn(snapshot, plan) : undefined;
  const { ready = 0, wanted = 0 } = endpoint ? replicasOf(endpoint) : {};
  if (ready < wanted) {
    const describe = `kubectl -n ${plan.namespace} describe pods -l app.kubernetes.io/component=endpoint`;
    outages.push(`The endpoint has ${ready} of ${wanted} pods ready. See why with: ${describe}`);
  }
  const cause = autoscalerOutage(plan, snapshot);
  if (cause) outages.push(`KEDA is down, so no graph scales or wakes, and a destroy cannot finish: ${cause}.`);
  return outages;
}

function graphOutcome({ releases, snapshot }: Ending, { name, generation, gate }: GraphPlan): GraphOutcome {
  const result = releases.get(name);
  if (!result || result.state === "passed") return { generation, verified: Boolean(gate && result) };
  const live = snapshot.observation?.routes.get(name)?.generation;
  if (!live) return { generation, verified: false };
  // An older generation is live because it passed its own gate.
  const hasJustFailed = live === generation && result.state === "failed";
  return { generation: live, verified: gate !== undefined && !hasJustFailed };
}

function describeEffects(ending: Ending): string {
  const { plan, repairs, releases, snapshot, unapplied = [] } = ending;
  const applied: string[] = [];
  const notApplied: string[] = [];

  const declaredEndpoint = repairs.find(({ object }) => isEndpoint(object))?.object;
  const endpoint = endpointIn(snapshot, plan);
  // Pulumi's own errors then say more than can be known here.
  const isSure = unapplied.length === 0;
  if (declaredEndpoint && endpoint && isSure) {
    if (annotationOf(endpoint, mark.declared) === annotationOf(declaredEndpoint, mark.declared)) {
      applied.push("The endpoint's keys, limits and weights.");
    } else {
      applied.push("The revoking of the endpoint's keys.");
      notApplied.push("The endpoint's new models, teams, limits and weights: they need a graph that is not live.");
    }
  }
  if (isSure && plan.graphs.some(({ gate }) => gate)) applied.push("Each graph's own keys and address.");

  for (const { name, generation } of plan.graphs) {
    const result = releases.get(name);
    const live = snapshot.observation?.routes.get(name)?.generation;
    if (result?.state === "passed") applied.push(`Graph ${name}: generation ${generation} is live.`);
    else if (result)
      notApplied.push(`Graph ${name}: ${live ? `generation ${live} keeps` : "no generation has"} the traffic.`);
  }

  const workloads = snapshot.observation?.workloads.filter(({ owner }) => owner === plan.owner) ?? [];
  for (const name of new Set(workloads.map(({ graph }) => graph))) {
    if (!releases.has(name)) notApplied.push(`Graph ${name} is not taken down yet, and keeps its address and keys.`);
  }
  if (endpoint && !plan.endpoint && !plan.owner) notApplied.push("The endpoint is not removed, and its keys work.");
  notApplied.push("Deletions: Pulumi makes none in an up that fails.");

  const list = (title: string, lines: string[]) =>
    lines.length > 0 ? [title, ...lines.map((each) => `  ${each}`)] : [];
  return [...list("In effect:", applied), ...list("Not in effect:", notApplied)].join("\n");
}

export function conclude(ending: Ending): Outcome {
  const { plan, releases, endpointCheck, snapshot, unapplied = [] } = ending;
  const results = [...releases.values(), ...(endpointCheck ? [endpointCheck] : [])];
  const reports = results.flatMap((result) => (result.state === "failed" ? [result.report.trim()] : []));
  if (unapplied.length > 0) reports.push(`Pulumi could not apply ${unapplied.join(", ")}.`);
  const stranded = describeStranded(tenantsOf(plan, snapshot));
  if (stranded.length > 0)
    reports.push(`${stranded.join("\n")}\nMake room on another node, or put the node back. Then run up again.`);
  const faults = [...reports, ...outagesOf(plan, snapshot)];
  return {
    graphs: new Map(plan.graphs.map((graph) => [graph.name, graphOutcome(ending, graph)])),
    isComplete: faults.length === 0 && results.every(({ state }) => state === "passed"),
    failure: faults.length > 0 ? [...faults, describeEffects(ending)].join("\n\n") : undefined,
  };
}
