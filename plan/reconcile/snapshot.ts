// What one look at a cluster has shown. `operations/snapshot.ts` takes it.
import type { Observation } from "../../release/cluster.ts";
import { type KubernetesObject, pathOf } from "./objects.ts";

export interface Snapshot {
  /** When it was taken, in ISO 8601. */
  time: string;
  /** The namespace as a release Job sees it. Absent where there is no way or no right to ask. */
  observation?: Observation;
  /** By API path. An object that does not exist is `null`, and one that could not be asked about has no entry. */
  objects: Map<string, KubernetesObject | null>;
}

/** Of a cluster that cannot be asked: under mocks, in a preview with no credentials, or before it exists. */
export const emptySnapshot = (): Snapshot => ({ time: "", objects: new Map() });

/** The object in the cluster that has this one's kind and name. */
export function lookUp(snapshot: Snapshot, object: KubernetesObject): KubernetesObject | "missing" | "unseen" {
  const found = snapshot.objects.get(pathOf(object));
  if (found === undefined) return "unseen";
  return found ?? "missing";
}

/** The same, for a caller to whom an unseen object is as good as a missing one. */
export const existing = (snapshot: Snapshot, object: KubernetesObject): KubernetesObject | undefined =>
  snapshot.objects.get(pathOf(object)) ?? undefined;

/** Oldest first. Without a namespace, those that belong to none. */
export function objectsOfKind(snapshot: Snapshot, kind: string, namespace?: string): KubernetesObject[] {
  const createdAt = ({ metadata }: KubernetesObject) => metadata.creationTimestamp ?? "";
  return [...snapshot.objects.values()]
    .filter((object): object is KubernetesObject => object?.kind === kind && object.metadata.namespace === namespace)
    .sort((a, b) => createdAt(a).localeCompare(createdAt(b)));
}
