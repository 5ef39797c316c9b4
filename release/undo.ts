// Gives back what a failed release took, and says what then runs.
import type { Workload } from "./cluster.ts";
import { patienceOf } from "./contract.ts";
import { reclaimSurplus } from "./neighbours.ts";
import { unpin } from "./pins.ts";
import { claimPools, isFreeing, settleSeconds, unplacedRoles, waitForLaterToYield } from "./placement.ts";
import {
  isDropped,
  type Members,
  ofRole,
  resize,
  type Situation,
  sizeIn,
  type Step,
  takesTraffic,
} from "./situation.ts";

/** The size at which a live workload last served: the autoscaler's, or else the one that passed the gate. */
function provenSize({ spec, seen, progress }: Situation, workload: Workload): number | undefined {
  if (!takesTraffic(seen, workload)) return undefined;
  const { graph, role } = workload;
  const isScaled = graph === spec.graph && spec.scaling?.most[role];
  const scaled = isScaled ? sizeIn(progress.scaledTo ?? {}, role) : undefined;
  return scaled ?? sizeIn(seen.routes.get(graph)?.replicas ?? {}, role);
}

/** Workloads that are older than their Service lost their route with it. Stopping them would only cost another start. */
const keepsWorkers = ({ route, next, isLive }: Situation): boolean =>
  isLive || (!route.generation && next.workloads.some(({ created }) => created < route.created));

/** The neighbours stay paused until the workers that gave up their cards have them again. */
function waitForCards(situation: Situation, restored: Workload[]): Step | undefined {
  const { spec, progress, lasted } = situation;
  const unplaced = progress.claimed ? unplacedRoles(situation, restored) : [];
  if (unplaced.length === 0) return undefined;
  const pools = unplaced.flatMap((each) => each.pools);
  const wait: Step = { do: "wait", for: "the earlier workers to get their cards back" };
  if (isFreeing(situation, pools)) return wait;
  if (lasted("cards are not back", patienceOf(spec))) return undefined;
  const isShort = unplaced.every((each) => each.isShort) && lasted("short of cards", settleSeconds);
  return (isShort && (claimPools(situation, pools) ?? reclaimSurplus(situation, pools))) || wait;
}

/** Every generation that has a route returns to the size that was proven. */
export function undo(situation: Situation): Step | undefined {
  const { spec, seen, progress, next, isLive, old } = situation;
  const proven = (workload: Workload) => provenSize(situation, workload);
  const evicted = seen.workloads.filter((each) => isDropped(situation, each) && progress.evicted?.includes(each.graph));
  const restored = [...(old?.workloads ?? []), ...evicted];
  const keeps = keepsWorkers(situation);

  const shrink = resize(next.workloads, keeps ? proven : () => 0);
  if (shrink) {
    // Added workers take traffic before the gate, so they are the ones to go.
    const removeFirst = isLive ? next.pods.filter(({ created }) => created >= Math.floor(progress.passedAt)) : [];
    const isOwed = resize(restored, proven) !== undefined;
    return (isOwed && waitForLaterToYield(situation, progress.claimed ?? [])) || { ...shrink, removeFirst };
  }
  return (
    resize(restored, proven) ??
    (keeps ? undefined : unpin(seen, spec.graph, next.id)) ??
    waitForCards(situation, restored)
  );
}

interface Readiness {
  state: "whole" | "reduced" | "down" | "asleep";
  /** The roles that lack ready pods, as in "decode has 1 of 2 pods ready". */
  lacking: string;
}

function readinessOf({ spec, route }: Situation, { workloads, pods }: Members): Readiness {
  const roles = Object.entries(route.replicas).map(([role, proven]) => {
    const asked = ofRole(workloads, role).reduce((sum, { replicas }) => sum + replicas, 0);
    const ready = ofRole(pods, role).filter((pod) => pod.ready).length;
    return { role, asked, wanted: asked || proven, ready };
  });
  const short = roles.filter(({ wanted, ready }) => ready < wanted);
  const lacking = short.map(({ role, wanted, ready }) => `${role} has ${ready} of ${wanted} pods ready`).join(", ");
  const isScaledAway = ({ role, replicas }: Workload) => replicas === 0 && spec.scaling?.most[role];
  if (spec.scaling?.sleeps && workloads.some(isScaledAway)) return { state: "asleep", lacking };
  if (workloads.length === 0 || short.some(({ ready }) => ready === 0)) return { state: "down", lacking };
  return { state: short.length > 0 ? "reduced" : "whole", lacking };
}

/** What a failed release has left, from the pods that are ready now. */
export function describeOutcome(situation: Situation): string {
  const { route, next, isLive, old } = situation;
  const { state, lacking } = readinessOf(situation, isLive ? next : (old ?? { ...next, workloads: [], pods: [] }));
  const down = `has the graph's traffic, and is down: ${lacking}.`;
  if (isLive) {
    const outcomes = {
      whole: `keeps the traffic, with the workers that it had: ${JSON.stringify(route.replicas)}.`,
      reduced: `keeps the traffic, with fewer workers than it had: ${lacking}.`,
      asleep: "keeps the traffic, and is asleep again.",
      down,
    };
    return `Generation ${next.id} ${outcomes[state]}`;
  }
  const cards = keepsWorkers(situation) ? "keeps its workers" : "has given its cards back";
  const failed = `Generation ${next.id} got no traffic, and ${cards}.`;
  if (!route.generation) return failed;
  const outcomes = {
    whole: "stays live.",
    reduced: `stays live, below its size for now: ${lacking}.`,
    asleep: "stays live, and is asleep.",
    down,
  };
  return `${failed} Generation ${route.generation} ${outcomes[state]}`;
}
