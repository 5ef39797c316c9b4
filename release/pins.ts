// Fixes what a generation runs where its pod templates leave that open: a model's branch and an image's tag can move.
import type { Observation, Pins, Pod } from "./cluster.ts";
import { nameOf } from "./diagnosis.ts";
import { type Members, membersOf, ofRole, type Rule, type Step } from "./situation.ts";

export const pinsOf = (seen: Observation, graph: string, generation: string): Pins =>
  seen.pins.get(graph)?.[generation] ?? {};

const hasOtherCommit = (pod: Pod, { commit }: Pins): boolean =>
  commit !== undefined && pod.commit !== undefined && pod.commit !== commit;

const hasOtherImage = ({ role, imageDigest }: Pod, { images }: Pins): boolean =>
  images !== undefined && imageDigest !== undefined && !images[role]?.includes(imageDigest);

/** How a pod differs from what its generation is pinned to, as the rest of a sentence about the pod. */
export function describeDifference(pod: Pod, pins: Pins): string | undefined {
  if (hasOtherCommit(pod, pins)) return `has commit ${pod.commit} of the model, and its generation has ${pins.commit}`;
  if (!hasOtherImage(pod, pins)) return undefined;
  const gated = pins.images?.[pod.role]?.join(" or ") ?? "another";
  return `runs the image ${pod.imageDigest}, and ${gated} passed the gate`;
}

/**
 * The first pod to download the model resolves its branch, as only pods are sure to reach the Hub or its cache. Every
 * later pod reads the commit from the pins. A pod that started beside the first, as the branch moved, is replaced.
 */
export const pinCommit: Rule = ({ spec, seen, next }) => {
  if (!seen.pins.has(spec.graph)) return undefined;
  const pins = pinsOf(seen, spec.graph, next.id);
  const downloaded = next.pods.filter(({ commit }) => commit).sort((a, b) => a.created - b.created);
  const [oldest] = downloaded;
  if (!oldest) return undefined;
  if (!pins.commit) {
    const waiting = downloaded.filter(({ running }) => !running);
    const why = "its model's commit is not recorded";
    const lister = oldest.listsFiles ? oldest : undefined;
    const commit = (spec.proven?.adoptsCommit && spec.proven.commit) || oldest.commit;
    return { do: "pin", generation: next.id, pins: { ...pins, commit }, waiting, lister, why };
  }
  const pods = downloaded.filter((pod) => hasOtherCommit(pod, pins));
  const [first] = pods;
  return first && { do: "delete pods", pods, why: `the ${nameOf(first)} ${describeDifference(first, pins)}` };
};

/** Under `provenBy`, a tag that was pushed again or weights that were replaced end the release. */
export const requireProven: Rule = ({ spec: { proven }, next }) => {
  if (!proven) return undefined;
  const images = Object.fromEntries(Object.entries(proven.digests).filter(([, digests]) => digests.length > 0));
  const pinsFor = ({ role }: Pod): Pins => ({ commit: proven.commit, images: images[role] && images });
  const pod = next.pods.find((each) => describeDifference(each, pinsFor(each)));
  if (!pod) return undefined;
  const difference = hasOtherCommit(pod, proven)
    ? `has version ${pod.commit} of the model, and ${proven.commit} was verified. Put those weights back, or verify the new ones`
    : `runs the image ${pod.imageDigest}, and ${images[pod.role]?.join(" or ")} was verified. Name that digest in image, or verify the new one`;
  return {
    do: "diagnose",
    fault: { kind: "other", explanation: `The ${nameOf(pod)} ${difference} in the stack that provenBy names.` },
  };
};

function imagesOf({ workloads, pods }: Members): NonNullable<Pins["images"]> {
  const digestsOf = (role: string) => new Set(ofRole(pods, role).flatMap(({ imageDigest }) => imageDigest ?? []));
  return Object.fromEntries(workloads.map(({ role }) => [role, [...digestsOf(role)].sort()]));
}

/** Follows the gate, so that it records only images that have answered. */
export const pinImages: Rule = ({ spec, seen, next }) => {
  if (!seen.pins.has(spec.graph)) return undefined;
  const pins = pinsOf(seen, spec.graph, next.id);
  const other = next.pods.find((pod) => hasOtherImage(pod, pins));
  if (pins.images && !other) return undefined;
  const why = other ? `the ${nameOf(other)} ${describeDifference(other, pins)}` : "its images are not recorded";
  return { do: "pin", generation: next.id, pins: { ...pins, images: imagesOf(next) }, why };
};

/** Times a generation before any traffic can slow it, and keeps the figures for the next one to be held to. */
export const pinSpeed: Rule = ({ spec, seen, next, old, isLive, progress: { speed } }) => {
  if (isLive || spec.gate?.kind !== "model" || !spec.gate.speed) return undefined;
  if (speed === undefined)
    return { do: "measure", pods: next.pods, last: old && pinsOf(seen, spec.graph, old.id).speed };
  const pins = pinsOf(seen, spec.graph, next.id);
  if (!speed || pins.speed || !seen.pins.has(spec.graph)) return undefined;
  return { do: "pin", generation: next.id, pins: { ...pins, speed }, why: "its speed is not recorded" };
};

/** A generation that has failed or gone resolves its model afresh, should it be released again. */
export function unpin(seen: Observation, graph: string, generation: string): Step | undefined {
  const isPinned = Object.hasOwn(seen.pins.get(graph) ?? {}, generation);
  return isPinned ? { do: "pin", generation, pins: {}, why: `the pins of ${generation} are left over` } : undefined;
}

export const unpinRemoved: Rule = ({ spec, seen }) => {
  const removed = Object.keys(seen.pins.get(spec.graph) ?? {}).find(
    (generation) => membersOf(seen, spec.graph, generation).workloads.length === 0,
  );
  return removed === undefined ? undefined : unpin(seen, spec.graph, removed);
};
