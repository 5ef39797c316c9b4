// Finds cards for a generation. The scheduler says whether there is room, never arithmetic.
import type { Progress, Workload } from "./cluster.ts";
import { patienceOf } from "./contract.ts";
import { explainUnplaced, isShortage } from "./diagnosis.ts";
import { reclaimSurplus, waitsForRoom } from "./neighbours.ts";
import {
  drain,
  firstStep,
  isDropped,
  membersOf,
  ofRole,
  placedReplicas,
  releasesUnderWay,
  resize,
  type Rule,
  type Situation,
  sizeIn,
  type Step,
  usesAny,
} from "./situation.ts";

// The scheduler and the quota learn of a freed card a moment after its pod is gone.
export const settleSeconds = 2;

interface Shortage extends Situation {
  /** The pools in which pods find no room. */
  pools: string[];
  explanation: string;
}

type Remedy = (shortage: Shortage) => Step | undefined;

/** Whether another graph's release in these pools passes a test. A Job that has only just been made counts as passing. */
function hasRival({ spec, seen }: Situation, pools: string[], test: (rival: Progress) => boolean): boolean {
  return releasesUnderWay(seen).some(({ graph, created, progress }) => {
    if (graph === spec.graph) return false;
    if (!progress) return seen.now - created < patienceOf(spec);
    return progress.pools.some((pool) => pools.includes(pool)) && test(progress);
  });
}

const isBehind = (situation: Situation, pools: string[]) =>
  hasRival(situation, pools, ({ rank }) => rank < situation.progress.rank);

/** Withdraws the new generation's pods that have no node. */
function keepPlaced({ next }: Situation): Step {
  const placed = placedReplicas(next);
  return resize(next.workloads, ({ role }) => placed[role]) ?? { do: "save" };
}

/** Comes before any card is freed: see neighbours.ts. */
export function claimPools({ progress: { claimed = [] } }: Situation, pools: string[]): Step | undefined {
  if (pools.every((pool) => claimed.includes(pool))) return undefined;
  return { do: "save", progress: { claimed: [...new Set([...claimed, ...pools])] } };
}

/** The rest of the workers start once the old generation has gone. */
const goLiveWithPlaced: Remedy = (shortage) =>
  shortage.old && shortage.progress.goal === "full"
    ? { ...keepPlaced(shortage), progress: { goal: "placed" } }
    : undefined;

/** Releases that are short of cards go one at a time, or each would take what the other freed. */
const yieldToEarlier: Remedy = (shortage) => {
  const { next, isLive, pools } = shortage;
  if (!isBehind(shortage, pools)) return undefined;
  const step = isLive ? keepPlaced(shortage) : resize(next.workloads, () => 0);
  return { ...(step ?? { do: "save" }), progress: { yielded: pools } };
};

/** The releases behind this one withdraw their own Pending pods. */
export function waitForLaterToYield({ spec, seen, lasted }: Situation, pools: string[]): Step | undefined {
  const others = releasesUnderWay(seen).flatMap(({ graph }) => (graph === spec.graph ? [] : [graph]));
  const isContested = seen.workloads.some(
    (each) => others.includes(each.graph) && usesAny(each, pools) && waitsForRoom(seen, each),
  );
  if (!isContested || lasted("others wait for cards", patienceOf(spec))) return undefined;
  return { do: "wait", for: "another graph's release to make way" };
}

const fetchFirst: Remedy = ({ spec, next, old, pools, progress }) => {
  const nodes = [...new Set(old?.pods.flatMap(({ role, node }) => (role === "frontend" ? [] : (node ?? []))))];
  const workloads = next.workloads.filter((each) => each.role !== "frontend" && usesAny(each, pools));
  return spec.fetchesAhead && !progress.fetched && nodes.length > 0 ? { do: "fetch", workloads, nodes } : undefined;
};

/** Takes one worker from the old generation's largest role, but leaves each role `keep`. */
function shrinkOld({ old, pools }: Shortage, keep: number, remark?: string): Step | undefined {
  const workloads = old?.workloads ?? [];
  const [largest] = workloads
    .filter((each) => each.role !== "frontend" && usesAny(each, pools) && each.replicas > keep)
    .sort((a, b) => b.replicas - a.replicas);
  const step = largest && resize(ofRole(workloads, largest.role), () => largest.replicas - 1);
  return step && { ...step, remark };
}

const askForOnePerRole: Remedy = ({ old, progress }) =>
  old && progress.goal !== "least" ? { do: "save", progress: { goal: "least" } } : undefined;

/** A graph that scales needs only its declared size. Its autoscaler asks for the rest after the release. */
const giveUpOwnSurplus: Remedy = ({ spec, declared, next, old, pools, progress }) => {
  if (old) return undefined;
  const placed = placedReplicas(next);
  const grown = next.workloads.filter(
    (each) => usesAny(each, pools) && (sizeIn(spec.replicas, each.role) ?? 0) > (sizeIn(declared, each.role) ?? 0),
  );
  const workload = grown.find(({ role, replicas }) => (placed[role] ?? 0) < replicas) ?? grown[0];
  if (!workload) return undefined;
  const { role, replicas } = workload;
  const size = Math.max(sizeIn(declared, role) ?? 0, Math.min(placed[role] ?? 0, replicas - 1));
  return { do: "save", progress: { scaledTo: { ...progress.scaledTo, [role]: size } } };
};

/** A release that is under way holds cards for two generations, and will give some back. */
const waitForRivals: Remedy = (shortage) =>
  hasRival(shortage, shortage.pools, ({ yielded }) => !yielded)
    ? { do: "wait", for: "another graph's release to give cards back" }
    : undefined;

/** Pulumi deletes a removed graph last, so its cards would otherwise never come free. */
const evictRemovedGraph: Remedy = ({ spec, seen, stackGraphs, pools, progress }) => {
  const holder = seen.workloads.find(
    (each) => isDropped({ spec, stackGraphs }, each) && each.pool && usesAny(each, pools) && each.replicas > 0,
  );
  const step = holder && drain(membersOf(seen, holder.graph, holder.generation));
  return step && { ...step, progress: { evicted: [...new Set([...(progress.evicted ?? []), holder.graph])] } };
};

const stopOld: Remedy = (shortage) => {
  const remark = "there is no room for both generations, so the graph is down until the new one has started";
  return shortage.spec.mayStop ? shrinkOld(shortage, 0, remark) : undefined;
};

const giveUp: Remedy = ({ spec, old, explanation, lasted }) => {
  if (!lasted("no room", patienceOf(spec))) return { do: "wait", for: "cards to come free" };
  const remedy =
    old && !spec.mayStop
      ? "\nStopping the old generation might make room. To accept that outage, set allow: [downtime]."
      : "";
  return { do: "diagnose", fault: { kind: "other", explanation: explanation + remedy } };
};

/** In order of what they cost whatever is serving. */
const remedies: Remedy[] = [
  (shortage) => claimPools(shortage, shortage.pools),
  goLiveWithPlaced,
  yieldToEarlier,
  (shortage) => waitForLaterToYield(shortage, shortage.pools),
  fetchFirst,
  (shortage) => shrinkOld(shortage, 1),
  askForOnePerRole,
  waitForRivals,
  evictRemovedGraph,
  giveUpOwnSurplus,
  (shortage) => reclaimSurplus(shortage, shortage.pools),
  stopOld,
  giveUp,
];

function wantedSize(
  { spec, next, old, progress: { goal, surge = {} } }: Situation,
  { role }: Workload,
): number | undefined {
  const full = sizeIn(spec.replicas, role) ?? 0;
  if (!old || goal === "full") return full + (sizeIn(surge, role) ?? 0);
  if (goal === "placed") return undefined;
  if (goal === "least") return 1;
  // An earlier Job may have started more than half, and those have their model loaded.
  const placed = Math.min(full, placedReplicas(next)[role] ?? 0);
  return role === "frontend" ? full : Math.max(1, Math.floor(full / 2), placed);
}

interface UnplacedRole {
  role: string;
  pools: string[];
  /** It would be placed if other pods gave up what they hold. */
  isShort: boolean;
  explanation: string;
}

/** The roles that lack a pod or a node, or have a pod too many. */
export function unplacedRoles({ seen }: Situation, workloads: Workload[]): UnplacedRole[] {
  return workloads.flatMap((workload) => {
    const { graph, generation, role, poolKeys, refusal: notCreated } = workload;
    const members = membersOf(seen, graph, generation);
    const pods = ofRole(members.pods, role);
    const wanted = ofRole(members.workloads, role).reduce((sum, { replicas }) => sum + replicas, 0);
    if (pods.length === wanted && pods.every(({ node }) => node)) return [];
    const refusal =
      pods.find(({ node }) => !node)?.unschedulable ??
      (pods.length < wanted ? notCreated : undefined) ??
      "its pods were not created";
    // A pod too many is about to go, whatever the scheduler says of it.
    const isShort = pods.length <= wanted && isShortage(refusal);
    return [{ role, pools: poolKeys, isShort, explanation: explainUnplaced(seen, workload, refusal) }];
  });
}

/** Whether pods in these pools are about to free cards that this release may take. */
export function isFreeing(situation: Situation, pools: string[]): boolean {
  const { spec, seen, progress } = situation;
  const isClaimedAhead = hasRival(
    situation,
    pools,
    ({ rank, claimed, failure }) => claimed !== undefined && (rank < progress.rank || failure !== undefined),
  );
  return seen.workloads
    .filter((workload) => usesAny(workload, pools) && (workload.graph === spec.graph || !isClaimedAhead))
    .some(({ graph, generation, role, replicas }) => {
      const { workloads, pods, stopping } = membersOf(seen, graph, generation);
      const placed = ofRole(pods, role).filter(({ node }) => node);
      const isStopping = ofRole(stopping, role).some(({ node }) => node);
      return isStopping || placed.length > replicas * ofRole(workloads, role).length;
    });
}

export const waitForTurn: Rule = (situation) => {
  const { yielded } = situation.progress;
  if (!yielded) return undefined;
  return isBehind(situation, yielded)
    ? { do: "wait", for: "its turn at the pool's cards" }
    : { do: "save", progress: { yielded: undefined } };
};

export const askForPods: Rule = (situation) => resize(situation.next.workloads, (each) => wantedSize(situation, each));

export const findRoom: Rule = (situation) => {
  const { spec, next, old, isLive, progress, lasted } = situation;
  const unplaced = unplacedRoles(situation, next.workloads);
  const [hopeless] = unplaced.filter(
    ({ role, isShort }) => !isShort && lasted(`${role} has no node`, patienceOf(spec)),
  );
  if (hopeless) return { do: "diagnose", fault: { kind: "other", explanation: hopeless.explanation } };
  // The frontend needs no card, so an image that cannot run shows before the old generation gives up any.
  if (next.pods.some(({ role, node, running }) => role === "frontend" && node && !running))
    return { do: "wait", for: "the frontend to start" };

  const [first] = unplaced;
  if (first) {
    const pools = unplaced.flatMap((each) => each.pools);
    const mayPass =
      unplaced.some(({ isShort }) => !isShort) ||
      isFreeing(situation, pools) ||
      !lasted("short of cards", settleSeconds);
    if (mayPass) return { do: "wait", for: `a node for ${first.role}` };
    return firstStep(remedies, { ...situation, pools, explanation: first.explanation });
  }
  // With cards to spare, every worker starts now and faces the gate before any request does.
  if (old && (progress.goal === "half" || progress.goal === "least")) return { do: "save", progress: { goal: "full" } };
  // The graph has all its cards, so its neighbours need not wait for its workers to start.
  return isLive && progress.claimed ? { do: "save", progress: { claimed: undefined } } : undefined;
};
