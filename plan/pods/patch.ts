import { isTree, type Tree } from "../../settings/merge.ts";
import type { GraphShape, RolePlan } from "../types/graphs.ts";
import type { PodSpec, PodTemplate } from "../types/pods.ts";

// A container can mount one volume twice, so mounts are told apart by their path.
const identity = (item: unknown) => (isTree(item) ? (item.mountPath ?? item.name) : undefined);

function merge(under: unknown, over: unknown): unknown {
  if (isTree(under) && isTree(over)) {
    return {
      ...under,
      ...Object.fromEntries(Object.entries(over).map(([key, value]) => [key, merge(under[key], value)])),
    };
  }
  if (!Array.isArray(under) || !Array.isArray(over) || over.length === 0 || !over.every(identity)) return over;
  const patches = new Map(over.map((item) => [identity(item), item]));
  const kept = under.map((item) => (patches.has(identity(item)) ? merge(item, patches.get(identity(item))) : item));
  return [...kept, ...over.filter((item) => !under.some((each) => identity(each) === identity(item)))];
}

/** Applies a user's `pod` setting: maps merge, lists of named items merge by name, and the rest replaces. */
export const patchPod = (template: PodTemplate, patch: Tree | undefined): PodTemplate =>
  patch ? { ...template, spec: merge(template.spec, patch) as PodSpec } : template;

/** What a user may lay over a pod. */
export interface PodChanges {
  pod?: Tree;
  podLabels?: Record<string, string>;
  podAnnotations?: Record<string, string>;
}

/** A role's labels and annotations add to the graph's. */
export const changesOfRole = ({ settings: common }: GraphShape, { settings }: RolePlan): PodChanges => ({
  pod: settings.pod,
  podLabels: { ...common.podLabels, ...settings.podLabels },
  podAnnotations: { ...common.podAnnotations, ...settings.podAnnotations },
});

/** Applies all of a user's changes. Tandem's own labels and annotations win. */
export function changePod({ metadata, spec }: PodTemplate, changes: PodChanges): PodTemplate {
  const annotations = { ...changes.podAnnotations, ...metadata.annotations };
  return {
    metadata: {
      labels: { ...changes.podLabels, ...metadata.labels },
      ...(Object.keys(annotations).length > 0 && { annotations }),
    },
    spec: patchPod({ metadata, spec }, changes.pod).spec,
  };
}
