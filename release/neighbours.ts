// Keeps the cards that a release frees for that release. The scheduler gives a free card to any pod that waits for one,
// so while a release claims a pool, no other pod may wait there.
import { autoscalerOf } from "./autoscaler.ts";
import type { Observation, Progress, Workload } from "./cluster.ts";
import {
  membersOf,
  ofRole,
  podsOf,
  releasesUnderWay,
  resize,
  type Rule,
  type Situation,
  sizeIn,
  type Step,
  takesTraffic,
  usesAny,
} from "./situation.ts";

/** Whether a release sizes this workload's graph now. Releases settle their cards by their rank in the queue. */
const isBeingReleased = (seen: Observation, workload: Workload): boolean =>
  releasesUnderWay(seen).some(
    ({ graph, progress }) => progress && (graph === workload.graph || progress.evicted?.includes(workload.graph)),
  );

/** Whether a workload has asked for pods that found no room. */
export const waitsForRoom = (seen: Observation, workload: Workload): boolean => {
  const pods = podsOf(seen, workload);
  const isRefused = workload.refusal !== undefined && pods.length < workload.replicas;
  const isShrinking = pods.filter(({ node }) => node).length >= workload.replicas && workload.kind === "deployments";
  return !isShrinking && (isRefused || pods.some(({ node, unschedulable }) => !node && unschedulable));
};

/** Shrinks the workloads that wait for cards in the claimed pools to the pods that they have. No running pod stops. */
export const withdrawPendingPods: Rule = ({ spec, seen, progress }) => {
  const isRival = (workload: Workload) =>
    workload.graph === spec.graph
      ? workload.generation !== spec.generation && progress.failure === undefined
      : !isBeingReleased(seen, workload);
  // A pod that replaces one that is stopping waits for its own card.
  const isReplacing = ({ graph, generation, role }: Workload) =>
    ofRole(membersOf(seen, graph, generation).stopping, role).some(({ node }) => node);
  const waiting = seen.workloads.filter(
    (each) =>
      usesAny(each, progress.claimed) &&
      // A StatefulSet would give up its last pod, whether that one runs or not.
      each.kind === "deployments" &&
      waitsForRoom(seen, each) &&
      isRival(each) &&
      !isReplacing(each),
  );
  const step = resize(waiting, (each) => podsOf(seen, each).filter(({ node }) => node).length);
  if (!step) return undefined;
  const withdrawn = { ...progress.withdrawn };
  for (const workload of waiting.filter(({ graph }) => graph !== spec.graph)) {
    // Above its smallest size, a neighbour that scales is grown again by its autoscaler.
    const size = Math.min(workload.replicas, autoscalerOf(seen, workload)?.minReplicas ?? Infinity);
    withdrawn[workload.name] = Math.max(size, sizeIn(withdrawn, workload.name) ?? 0);
  }
  return { ...step, progress: { withdrawn } };
};

/** Lets the neighbours ask again for the pods that were withdrawn, once the claim has ended. */
export function restoreNeighbours(seen: Observation, { claimed, withdrawn }: Progress): Step | undefined {
  if (claimed || !withdrawn) return undefined;
  const neighbours = seen.workloads.filter((each) => takesTraffic(seen, each) && !isBeingReleased(seen, each));
  const step = resize(neighbours, ({ name, graph, role, replicas }) => {
    // The neighbour's own release may have made it smaller since.
    const proven = sizeIn(seen.routes.get(graph)?.replicas ?? {}, role) ?? 0;
    return Math.max(replicas, Math.min(proven, sizeIn(withdrawn, name) ?? 0));
  });
  return step ?? { do: "save", progress: { withdrawn: undefined } };
}

/**
 * Takes one worker from the neighbour that has grown furthest above its smallest size. The plan has checked that all
 * graphs fit together at their smallest, so what an autoscaler took beyond that was only lent.
 */
export function reclaimSurplus({ spec, seen }: Situation, pools: string[]): Step | undefined {
  const surplusOf = (workload: Workload) => workload.replicas - (autoscalerOf(seen, workload)?.minReplicas ?? Infinity);
  const [largest] = seen.workloads
    .filter((each) => each.graph !== spec.graph && usesAny(each, pools) && !isBeingReleased(seen, each))
    .filter((each) => surplusOf(each) > 0)
    .sort((a, b) => surplusOf(b) - surplusOf(a));
  if (!largest) return undefined;
  const remark = `graph ${largest.graph} has grown into cards that this graph needs`;
  return { do: "scale", sizes: [[largest, largest.replicas - 1]], remark };
}
