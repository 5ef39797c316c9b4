// Lays wrong answers on a worker, where they leave no doubt. A restart of the wrong one would cost a model's start.
import type { Pod } from "./cluster.ts";

/** One answer, and the workers that are known to have taken part in it. */
export interface Trace {
  fault?: string;
  workers: Pod[];
}

const leastFailures = 2;

/**
 * A worker that answers alone is guilty if most of its answers are wrong. One that works with others must have no right
 * answer, and each of its partners must have given one without it. With one prefill P and two decodes:
 *
 *   P + D1 wrong, P + D1 wrong, P + D2 right   D1 is guilty, as D2's answer clears P.
 *   P + D1 wrong, P + D2 wrong                 Nobody is: it could be P, or both decodes, or the network.
 */
export function guiltyWorkers(workers: Pod[], traces: Trace[]): Pod[] {
  const countOf = (pod: Pod, wrong: boolean) =>
    traces.filter((each) => each.workers.includes(pod) && (each.fault !== undefined) === wrong).length;
  return workers.filter((pod) => {
    const failures = countOf(pod, true);
    const successes = countOf(pod, false);
    const failed = traces.filter((each) => each.fault !== undefined && each.workers.includes(pod));
    const partners = failed.flatMap((each) => each.workers).filter((each) => each !== pod);
    if (failures < leastFailures) return false;
    if (partners.length === 0) return failures >= successes;
    return successes === 0 && partners.every((partner) => countOf(partner, false) > 0);
  });
}
