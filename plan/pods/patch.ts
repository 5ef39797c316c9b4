import { isTree, type Tree } from "../../settings/merge.ts";
import { quantityGiB } from "../pools/host-memory.ts";
import type { GraphShape, RolePlan } from "../types/graphs.ts";
import type { Container, PodSpec, PodTemplate } from "../types/pods.ts";
import type { StackShape } from "../types/stack.ts";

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

/** Kubernetes refuses a request above its limit. So where a patch raises only the request, Tandem's limit follows. */
function withRoomForRequests(patched: PodSpec, base: PodSpec): PodSpec {
  const adjusted = (containers: Container[], before: Container[] | undefined) =>
    containers.map((container) => {
      const { requests, limits } = container?.resources ?? {};
      const earlier = before?.find(({ name }) => name === container?.name)?.resources;
      const isOnlyRequestNew =
        limits?.memory === earlier?.limits?.memory && requests?.memory !== earlier?.requests?.memory;
      if (!limits?.memory || !isOnlyRequestNew || quantityGiB(requests?.memory) <= quantityGiB(limits.memory))
        return container;
      return merge(container, { resources: { limits: { memory: requests?.memory } } }) as Container;
    });
  const lists = (["containers", "initContainers"] as const).filter((key) => Array.isArray(patched[key]));
  return { ...patched, ...Object.fromEntries(lists.map((key) => [key, adjusted(patched[key] ?? [], base[key])])) };
}

/** Applies the stack's labels and annotations, and a user's changes to this kind of pod. Tandem's own keys win. */
export function changePod(
  { settings }: StackShape,
  { metadata, spec }: PodTemplate,
  changes: PodChanges = {},
): PodTemplate {
  const annotations = { ...settings.podAnnotations, ...changes.podAnnotations, ...metadata.annotations };
  return {
    metadata: {
      labels: { ...settings.podLabels, ...changes.podLabels, ...metadata.labels },
      ...(Object.keys(annotations).length > 0 && { annotations }),
    },
    spec: changes.pod ? withRoomForRequests(patchPod({ metadata, spec }, changes.pod).spec, spec) : spec,
  };
}
