// An autoscaler and a release would undo each other's sizes. So an autoscaler is paused while its own graph is being
// released, and while any release is short of cards in its pool.
import type { Autoscaler, Observation, Workload } from "./cluster.ts";
import { patienceOf, type ReleaseSpec } from "./contract.ts";
import {
  membersOf,
  ofRole,
  type Release,
  releasesUnderWay,
  type Rule,
  type Step,
  takesTraffic,
  usesAny,
} from "./situation.ts";

export const autoscalerOf = (seen: Observation, { graph, generation, role }: Workload): Autoscaler | undefined =>
  seen.autoscalers.find((each) => each.graph === graph && each.generation === generation && each.role === role);

function needsPaused(seen: Observation, release: Omit<Release, "created">, autoscaler: Autoscaler): boolean {
  if (release.graph === autoscaler.graph) return true;
  const targets = ofRole(membersOf(seen, autoscaler.graph, autoscaler.generation).workloads, autoscaler.role);
  return targets.some((target) => usesAny(target, release.progress?.claimed));
}

export const pauseAutoscalers: Rule = ({ spec, seen, progress, lasted }) => {
  const needed = seen.autoscalers.filter((each) => needsPaused(seen, { graph: spec.graph, progress }, each));
  // A pause of the graph's own autoscaler is taken over, so that it ends with the release.
  const autoscalers = needed.filter(
    ({ graph, pausedBy }) => !pausedBy || (graph === spec.graph && pausedBy !== "release"),
  );
  if (autoscalers.length > 0) return { do: "pause", autoscalers, by: "release" };
  if (needed.every(({ stopped }) => stopped)) return undefined;
  // A KEDA that does not answer scales nothing either.
  return lasted("KEDA has not paused", patienceOf(spec)) ? undefined : { do: "wait", for: "KEDA to pause" };
};

/** The paused autoscalers of live generations that no release under way needs paused. */
export function needlesslyPaused(seen: Observation): Autoscaler[] {
  const releases = releasesUnderWay(seen);
  return seen.autoscalers.filter(
    (each) =>
      each.pausedBy && takesTraffic(seen, each) && !releases.some((release) => needsPaused(seen, release, each)),
  );
}

/** Any release may do this, so that a pause ends with the last one that needs it, also after a Job was deleted. */
export function resumeAutoscalers(seen: Observation): Step | undefined {
  const autoscalers = needlesslyPaused(seen).filter(({ pausedBy }) => pausedBy === "release");
  return autoscalers.length > 0 ? { do: "resume", autoscalers } : undefined;
}

/** Pulumi deletes the autoscaler of a role that no longer scales only after the release. It stays paused until then. */
export function retireAutoscalers({ graph, scaling }: ReleaseSpec, seen: Observation): Step | undefined {
  const autoscalers = seen.autoscalers.filter(
    (each) => each.graph === graph && each.pausedBy === "release" && !scaling?.most[each.role],
  );
  return autoscalers.length > 0 ? { do: "pause", autoscalers, by: "other" } : undefined;
}
