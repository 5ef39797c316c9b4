// Kubernetes objects of any kind, as the program declares them and as the cluster holds them.
import type { Metadata } from "../../release/objects.ts";
import type { Tree } from "../../settings/merge.ts";

export interface ManagedFields {
  manager: string;
  subresource?: string;
  fieldsV1?: Tree;
}

export interface KubernetesObject extends Tree {
  apiVersion: string;
  kind: string;
  metadata: Metadata & { namespace?: string; managedFields?: ManagedFields[] };
}

export const reference = (apiVersion: string, kind: string, name: string, namespace?: string): KubernetesObject => ({
  apiVersion,
  kind,
  metadata: { name, namespace },
});

export const titleOf = ({ kind, metadata }: KubernetesObject): string => `${kind} ${metadata.name}`;

export const labelOf = ({ metadata }: KubernetesObject, key: string): string | undefined => metadata.labels?.[key];

export const annotationOf = ({ metadata }: KubernetesObject, key: string): string | undefined =>
  metadata.annotations?.[key];

/** The API path of the objects that have this one's kind and namespace. */
export function collectionPathOf({ apiVersion, kind, metadata: { namespace } }: KubernetesObject): string {
  // English plurals hold for every kind that Tandem makes, and save asking the server.
  const plural = `${kind.toLowerCase().replace(/s$/, "se").replace(/y$/, "ie")}s`;
  const group = apiVersion === "v1" ? "/api/v1" : `/apis/${apiVersion}`;
  return `${group}${namespace ? `/namespaces/${namespace}` : ""}/${plural}`;
}

export const pathOf = (object: KubernetesObject): string => `${collectionPathOf(object)}/${object.metadata.name}`;

export function withAnnotations(object: KubernetesObject, added: Record<string, string>): KubernetesObject {
  if (Object.keys(added).length === 0) return object;
  const annotations = { ...object.metadata.annotations, ...added };
  return { ...object, metadata: { ...object.metadata, annotations } };
}

/** The object as the provider sends it, which encodes a Secret's text. */
export function asApplied(object: KubernetesObject): KubernetesObject {
  const { stringData, ...rest } = object;
  if (typeof stringData !== "object") return object;
  const entries = Object.entries(stringData as Record<string, string>);
  const data = Object.fromEntries(entries.map(([key, value]) => [key, Buffer.from(value).toString("base64")]));
  return { ...(rest as KubernetesObject), data };
}

/** Of a Deployment or a StatefulSet. */
export function replicasOf(workload: KubernetesObject): { wanted: number; ready: number } {
  const { spec, status } = workload as { spec?: { replicas?: number }; status?: { readyReplicas?: number } };
  return { wanted: spec?.replicas ?? 0, ready: status?.readyReplicas ?? 0 };
}
