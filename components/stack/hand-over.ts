// Pulumi deletes what a program no longer declares. Reading such an object under the same name makes it forget it instead.
import * as k8s from "@pulumi/kubernetes";
import type * as pulumi from "@pulumi/pulumi";
import { droppedOldNamespaces, mayBeInState } from "../../plan/reconcile/hand-over.ts";
import { isLabelled, mark } from "../../plan/reconcile/marks.ts";
import { annotationOf, type KubernetesObject, pathOf } from "../../plan/reconcile/objects.ts";
import { existing } from "../../plan/reconcile/snapshot.ts";
import type { Plan } from "../../plan/types/stack.ts";
import { label } from "../../release/contract.ts";
import { type Scope, stackName } from "../scope.ts";
import { whenFinished } from "../sdk/resources.ts";
import { hasEngine, isPreview } from "../sdk/run.ts";

/** For an object that the settings now call somebody else's. If the stack made it, it also loses Tandem's marks. */
export async function handOver(
  { declarations }: Scope,
  object: KubernetesObject,
  read: () => pulumi.CustomResource,
  { keepsMarks = false } = {},
): Promise<void> {
  await declarations.accepted.promise;
  const { api, snapshot } = declarations.cluster;
  // Where only the provider can see the cluster, the object may be the stack's.
  if (!api && hasEngine() && !isPreview()) read();
  if (!api || !mayBeInState(snapshot, object)) return;
  await whenFinished(read());

  const found = existing(snapshot, object) as KubernetesObject;
  const isOwn = isLabelled(found) && (annotationOf(found, mark.owner) ?? stackName()) === stackName();
  if (isPreview() || !isOwn || keepsMarks) return;
  const metadata = {
    labels: { [label.partOf]: null, "app.kubernetes.io/managed-by": null },
    annotations: { [mark.owner]: null, [mark.handedOver]: stackName() },
  };
  await api("PATCH", pathOf(object), { metadata });
}

/** Keeps a namespace that an upgrade drops. A plugins' namespace is under the stack, and any other under `foundation`. */
export async function spareOldNamespaces(stack: Scope, foundation: Scope, plan: Plan): Promise<void> {
  const { accepted, cluster } = stack.declarations;
  await accepted.promise;
  for (const namespace of droppedOldNamespaces(plan, stackName(), cluster.snapshot)) {
    const { parent } = (namespace.endsWith("-plugins") ? stack : foundation).options;
    k8s.core.v1.Namespace.get(`${stack.name}-${namespace}`, namespace, { parent });
  }
}
