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

export function pathOf({ apiVersion, kind, metadata: { name, namespace } }: KubernetesObject): string {
  // English plurals hold for every kind that Tandem makes, and save asking the server.
  const plural = `${kind.toLowerCase().replace(/s$/, "se").replace(/y$/, "ie")}s`;
  const group = apiVersion === "v1" ? "/api/v1" : `/apis/${apiVersion}`;
  return `${group}${namespace ? `/namespaces/${namespace}` : ""}/${plural}/${name}`;
}

/** The object as the provider sends it, which encodes a Secret's text. */
export function asApplied({ stringData, ...object }: KubernetesObject): KubernetesObject {
  if (typeof stringData !== "object") return object as KubernetesObject;
  const entries = Object.entries(stringData as Record<string, string>);
  const data = Object.fromEntries(entries.map(([key, value]) => [key, Buffer.from(value).toString("base64")]));
  return { ...(object as KubernetesObject), data };
}
