import { isTree, type Tree } from "../../settings/merge.ts";
import type { GraphShape, RolePlan } from "../types/graphs.ts";
import type { PodSpec, PodTemplate } from "../types/pods.ts";

// A container can mount one volume twice, so mounts are told apart by their path.
const mergeKeyOf = (item: unknown) => (isTree(item) ? (item.mountPath ?? item.name) : undefined);

// A probe or a hook has one action, so the one that a patch names takes the place of Tandem's.
const actions = ["exec", "httpGet", "tcpSocket", "grpc", "sleep"];

function mergeMaps(base: Tree, patch: Tree): Tree {
  const namesAction = actions.some((action) => isTree(patch[action]));
  const kept = Object.entries(base).filter(([key]) => !namesAction || !actions.includes(key));
  const patched = Object.entries(patch).map(([key, value]) => [key, merge(base[key], value)]);
  return Object.fromEntries([...kept, ...patched]);
}

/** Patches the items that the base has, in their places, and appends the new ones. */
function mergeNamedLists(base: unknown[], patch: unknown[]): unknown[] {
  const patchesByKey = new Map(patch.map((item) => [mergeKeyOf(item), item]));
  const baseKeys = new Set(base.map(mergeKeyOf));
  const patched = base.map((item) => {
    const itemPatch = patchesByKey.get(mergeKeyOf(item));
    return itemPatch ? merge(item, itemPatch) : item;
  });
  const added = patch.filter((item) => !baseKeys.has(mergeKeyOf(item)));
  return [...patched, ...added];
}

function merge(base: unknown, patch: unknown): unknown {
  if (isTree(base) && isTree(patch)) return mergeMaps(base, patch);
  const isNamedList = Array.isArray(patch) && patch.length > 0 && patch.every(mergeKeyOf);
  return isNamedList && Array.isArray(base) ? mergeNamedLists(base, patch) : patch;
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
