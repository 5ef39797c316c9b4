import * as k8s from "@pulumi/kubernetes";
import { kedaNames } from "../../plan/pods/keda.ts";
import { autoscalerPermissions, releaseAccount } from "../../plan/pods/release.ts";
import { scaledObjectsOf } from "../../plan/scaling/scaled-objects.ts";
import type { GraphPlan } from "../../plan/types/graphs.ts";
import type { Plan } from "../../plan/types/stack.ts";
import { label } from "../../release/contract.ts";
import { grant } from "../access.ts";
import type { AllowedTraffic } from "../policies.ts";
import type { Dependency } from "../deployment/declarations.ts";
import { after, declare, metadata, type Scope } from "../scope.ts";

export const fromAutoscaler = ({ settings }: Plan, port: number): AllowedTraffic => ({
  from: [
    {
      namespaceSelector: { matchLabels: { "kubernetes.io/metadata.name": settings.autoscaler.namespace } },
      podSelector: { matchLabels: { app: kedaNames.operator } },
    },
  ],
  ports: [port],
});

/** A role of its own: Pulumi deletes it last, so the release that ends a graph's scaling still has it. */
export function letReleasePause(scope: Scope, plan: Plan, graph: GraphPlan): Dependency[] {
  const rules = autoscalerPermissions(plan);
  return rules.length > 0 ? [grant(scope, `${graph.name}-scaling`, releaseAccount(graph.name), rules)] : [];
}

/** Each is ready once KEDA has read all its gauges. */
export function createScaledObjects(scope: Scope, plan: Plan, graph: GraphPlan, needs: Dependency[]): void {
  const ready = { "pulumi.com/waitFor": "condition=Ready", "pulumi.com/timeoutSeconds": "300" };
  for (const { name, role, spec } of scaledObjectsOf(plan, graph)) {
    const labels = { [label.graph]: graph.name, [label.generation]: graph.generation, [label.role]: role };
    declare(
      scope,
      k8s.apiextensions.CustomResource,
      `${scope.name}.${name}`,
      { apiVersion: "keda.sh/v1alpha1", kind: "ScaledObject", metadata: metadata(scope, name, labels, ready), spec },
      // Only KEDA can clear its finalizer, so while KEDA is down, a longer wait for its deletion would gain nothing.
      { ...after(scope, ...needs), afterReleases: [graph.name], customTimeouts: { delete: "45s" } },
    );
  }
}
