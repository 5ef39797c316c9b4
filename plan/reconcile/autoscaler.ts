// Whether the cluster's KEDA can do what the stack's graphs need of it.
import { type Finding, refusal } from "../../settings/finding.ts";
import { planStack } from "../index.ts";
import { kedaNames } from "../pods/keda.ts";
import { isScaled } from "../roles/sizes.ts";
import { installsAutoscaler } from "../scaling/scaled-objects.ts";
import type { Plan } from "../types/stack.ts";
import { atLeast, versionInTag } from "../versions.ts";
import { mark } from "./marks.ts";
import { annotationOf, type KubernetesObject, labelOf, reference, replicasOf } from "./objects.ts";
import { existing, lookUp, type Snapshot } from "./snapshot.ts";

/** The first release with `aggregateFromKubeServiceEndpoints`. An older one takes one pod's load for the total. */
const oldestKeda = "2.19";

interface ApiService {
  spec?: { service?: { namespace?: string } };
  status?: { conditions?: { type: string; status: string; message?: string }[] };
}

const operatorOf = ({ settings }: Plan) =>
  reference("apps/v1", "Deployment", kedaNames.operator, settings.autoscaler.namespace);
const metricsApi = reference("apiregistration.k8s.io/v1", "APIService", "v1beta1.external.metrics.k8s.io");
/** Its path is that of the API group's own description, which any user may read. */
export const kedaApiPath = "/apis/keda.sh/v1alpha1";

/** What a snapshot must hold for the functions below. */
export const autoscalerParts = (plan: Plan): KubernetesObject[] =>
  plan.graphs.some(isScaled) ? [operatorOf(plan), metricsApi] : [];

function versionOf(operator: KubernetesObject): string | undefined {
  const { template } = operator.spec as { template: { spec: { containers: { image: string }[] } } };
  const tagged = versionInTag(template.spec.containers[0]?.image ?? "");
  return tagged ?? labelOf(operator, "app.kubernetes.io/version")?.match(/^v?(\d+\.\d+.*)/)?.[1];
}

/** A rehearsal installs KEDA only on a cluster that has none. */
export function withSharedAutoscaler(plan: Plan, snapshot: Snapshot, stack: string): Plan {
  const { settings, spec } = plan;
  const operator = settings.rehearse && installsAutoscaler(plan) && existing(snapshot, operatorOf(plan));
  if (!operator || annotationOf(operator, mark.owner) === stack) return plan;
  return planStack({ ...spec, settings: { ...settings, autoscaler: { ...settings.autoscaler, install: false } } });
}

/** Refuses a graph with `scale` where somebody else's KEDA is absent or too old. */
export function autoscalerFindings(plan: Plan, snapshot: Snapshot): Finding[] {
  const scaled = plan.graphs.find(isScaled);
  if (!scaled || installsAutoscaler(plan)) return [];
  const path = `${scaled.path}.scale`;
  if (snapshot.objects.get(kedaApiPath) === null) {
    const message =
      "The cluster has no KEDA, which does the scaling. Set autoscaler: { install: true } in one stack, or install KEDA yourself.";
    return [refusal("no-autoscaler", path, message)];
  }
  const operator = existing(snapshot, operatorOf(plan));
  const version = operator && versionOf(operator);
  if (!version || atLeast(version, oldestKeda)) return [];
  const message = `The cluster's KEDA is ${version}, which would take one pod's load for the whole graph's. Upgrade it to ${oldestKeda} or later.`;
  return [refusal("old-autoscaler", path, message)];
}

/** Why KEDA is not scaling, where the stack needs it and the snapshot shows that. */
export function autoscalerOutage(plan: Plan, snapshot: Snapshot): string | undefined {
  if (!plan.graphs.some(isScaled)) return undefined;
  const { namespace } = plan.settings.autoscaler;
  const operator = lookUp(snapshot, operatorOf(plan));
  if (typeof operator === "object" && replicasOf(operator).ready === 0)
    return `Deployment ${kedaNames.operator} in namespace ${namespace} has no ready pod`;
  const api = existing(snapshot, metricsApi) as ApiService | undefined;
  if (operator === "missing" && api?.spec?.service?.namespace === namespace)
    return `Deployment ${kedaNames.operator} in namespace ${namespace} is gone`;
  const unavailable = api?.status?.conditions?.find(({ type, status }) => type === "Available" && status === "False");
  return unavailable && `its metrics API is not available: ${unavailable.message}`;
}
