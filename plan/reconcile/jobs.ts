// The two kinds of Job, a graph's release and the endpoint's check, run again whenever their verdict may no longer hold.
import { label, movesAnnotation } from "../../release/contract.ts";
import { jobHas, type JobObject } from "../../release/objects.ts";
import { endpointName } from "../endpoint/contract.ts";
import { runningGraphs } from "../graphs/release-spec.ts";
import { autoscalerOutage } from "./autoscaler.ts";
import { podsToMove, type Tenant } from "./maintenance.ts";
import { appliedMark, earlierMarks, fieldManagerOf, mark } from "./marks.ts";
import {
  annotationOf,
  type KubernetesObject,
  labelOf,
  reference,
  replicasOf,
  titleOf,
  withAnnotations,
} from "./objects.ts";
import { chooseJob, chooseRelease, type JobChoice, type JobHistory, specOf } from "./release.ts";
import { existing, objectsOfKind, type Snapshot } from "./snapshot.ts";
import type { Comparison, Repair } from "./types.ts";

// The provider only creates the Job, and the program waits for it. A Job that failed in the provider would cancel
// every step that had not begun, such as another graph's release or the revoking of a key.
const waitFor = "pulumi.com/waitFor";
const untilCreated = "jsonpath={.metadata.uid}";

export const isRelease = (job: KubernetesObject): boolean => labelOf(job, label.component) === "release";

function historyOf(snapshot: Snapshot, declared: KubernetesObject): JobHistory {
  const hasSamePurpose = (job: KubernetesObject) =>
    [label.component, label.graph].every((key) => labelOf(job, key) === labelOf(declared, key));
  const jobs = objectsOfKind(snapshot, "Job", declared.metadata.namespace)
    .filter(hasSamePurpose)
    .map((job) => ({
      name: job.metadata.name,
      complete: !job.metadata.deletionTimestamp && jobHas(job as JobObject, "Complete"),
    }));
  return { name: declared.metadata.name, jobs };
}

/** The first of these workloads that lacks a ready pod. */
function describeUnready(snapshot: Snapshot, workloads: KubernetesObject[]): string | undefined {
  for (const workload of workloads) {
    const { ready, wanted } = replicasOf(existing(snapshot, workload) ?? workload);
    if (ready < wanted) return `${titleOf(workload)} has ${ready} of ${wanted} pods ready`;
  }
  return undefined;
}

function describeRestored(repairs: Repair[], matters: (object: KubernetesObject) => boolean): string | undefined {
  const restored = repairs.find(({ state, object }) => (state === "missing" || state === "edited") && matters(object));
  return restored && `${titleOf(restored.object)} is being restored`;
}

/** What stands between a graph's workers and its clients, and is not whole. */
function brokenSupport({ plan, snapshot }: Comparison, name: string, repairs: Repair[]): string | undefined {
  const graph = plan.graphs.find((each) => each.name === name);
  const backing = graph?.dynamo ? [plan.etcdName, plan.natsName] : [];
  const isSupport = (object: KubernetesObject) =>
    labelOf(object, label.graph) === name || backing.includes(object.metadata.name);
  const workloads = [
    reference("apps/v1", "Deployment", `${name}-proxy`, plan.namespace),
    ...backing.map((each) => reference("apps/v1", "StatefulSet", each, plan.namespace)),
  ];
  const cannotScale = graph?.settings.scale && autoscalerOutage(plan, snapshot);
  return (
    describeRestored(repairs, isSupport) ??
    describeUnready(snapshot, workloads) ??
    (cannotScale ? "its autoscaler is down" : undefined)
  );
}

function brokenEndpoint({ plan, snapshot }: Comparison, repairs: Repair[]): string | undefined {
  const isPart = ({ metadata }: KubernetesObject) => metadata.name.startsWith(endpointName);
  const deployment = reference("apps/v1", "Deployment", endpointName, plan.namespace);
  const hasChanged = repairs.some(
    ({ state, object }) => state === "changed" && titleOf(object) === titleOf(deployment),
  );
  return (
    describeRestored(repairs, isPart) ??
    describeUnready(snapshot, [deployment]) ??
    (hasChanged ? "its pods have other settings" : undefined)
  );
}

function applyChoice(comparison: Comparison, declared: KubernetesObject, choice: JobChoice, subject: string): Repair {
  const { stack, snapshot } = comparison;
  const job = { ...declared, metadata: { ...declared.metadata, name: choice.name } };
  const passed = choice.run ? undefined : existing(snapshot, job);
  if (passed) {
    const moves = annotationOf(passed, movesAnnotation);
    const marks = {
      ...earlierMarks(passed, stack),
      ...(annotationOf(passed, waitFor) && { [waitFor]: untilCreated }),
      ...(moves && { [movesAnnotation]: moves }),
    };
    return { object: withAnnotations(job, marks), state: "intact" };
  }
  const object = withAnnotations(job, {
    [mark.fieldManager]: fieldManagerOf(stack),
    [waitFor]: untilCreated,
    ...appliedMark(comparison, choice.drift ? "repairs drift" : "is due"),
  });
  const warning = choice.drift && `${subject} is not as declared: ${choice.drift}. Its Job runs again.`;
  return { object, state: "missing", replace: true, warning };
}

/** `repairs` are those of the stack's other objects. */
export function repairJob(
  comparison: Comparison,
  declared: KubernetesObject,
  repairs: Repair[],
  tenants: Tenant[],
): Repair {
  const { plan, snapshot } = comparison;
  if (!snapshot.observation) return { object: declared, state: "unseen" };
  const history = historyOf(snapshot, declared);
  if (!isRelease(declared)) {
    const choice = chooseJob(history, brokenEndpoint(comparison, repairs));
    return applyChoice(comparison, declared, choice, "The endpoint");
  }
  const spec = specOf(declared);
  const moves = podsToMove(tenants, "graph", spec.graph);
  const mustMove = moves.length > 0 ? `${moves.join(", ")} must move to another node` : undefined;
  const broken = brokenSupport(comparison, spec.graph, repairs) ?? mustMove;
  const stackGraphs = runningGraphs(plan);
  const choice = chooseRelease({ ...history, spec, stackGraphs, seen: snapshot.observation, broken });
  const job = withAnnotations(declared, mustMove ? { [movesAnnotation]: moves.join() } : {});
  return applyChoice(comparison, job, choice, `Graph ${spec.graph}`);
}
