// The objects that Pulumi's state may hold, that the program no longer declares, and that must not be deleted.
import type { Plan } from "../types/stack.ts";
import { isLabelled, isPulumi, mark } from "./marks.ts";
import { annotationOf, type KubernetesObject, reference } from "./objects.ts";
import { existing, lookUp, objectsOfKind, type Snapshot } from "./snapshot.ts";

/** What the settings call somebody else's, although the stack may have made it under earlier ones. */
export function borrowedObjects({ namespace, settings }: Plan): KubernetesObject[] {
  const { claim, size } = settings.cache ?? {};
  return [
    ...(settings.existingNamespace ? [reference("v1", "Namespace", namespace)] : []),
    ...(claim && !size ? [reference("v1", "PersistentVolumeClaim", claim, namespace)] : []),
  ];
}

/** Whether a Pulumi program has made it, which may have been this one. */
export function mayBeInState(snapshot: Snapshot, object: KubernetesObject): boolean {
  const found = existing(snapshot, object);
  return found !== undefined && (isLabelled(found) || (found.metadata.managedFields ?? []).some(isPulumi));
}

/** The ConfigMap that every deployment with a graph has, and that so shows whether there is one. */
export const releaseProgramOf = ({ names, namespace }: Plan): KubernetesObject =>
  reference("v1", "ConfigMap", names.release, namespace);

/**
 * The namespaces that this `up` drops, and that Tandem 0.1.0 made. Its state does not mark them as retained, so an
 * upgrade that also renames the namespace, or removes the last plugin, would delete them with all that they hold.
 */
export function droppedOldNamespaces(plan: Plan, stack: string, snapshot: Snapshot): string[] {
  const { pluginNamespace } = plan.names;
  const isMoving = lookUp(snapshot, releaseProgramOf(plan)) === "missing";
  const hasPlugins = plan.pools.some(({ plugins }) => plugins.length > 0);
  const isDropped = (name: string) => (name === pluginNamespace ? !hasPlugins : name !== plan.namespace && isMoving);
  return objectsOfKind(snapshot, "Namespace")
    .filter((each) => annotationOf(each, mark.owner) === stack && !annotationOf(each, mark.declared))
    .filter(({ metadata }) => !metadata.deletionTimestamp)
    .map(({ metadata }) => metadata.name)
    .filter(isDropped);
}
