// Finds cards for a generation. The scheduler says whether there is room, never arithmetic.
import type { Progress, Workload } from "./cluster.ts";
import { patienceOf } from "./contract.ts";
import { explainUnplaced, isShortage } from "./diagnosis.ts";
import {
  drain,
  firstStep,
  isDropped,
  membersOf,
  ofRole,
  placedReplicas,
  resize,
  type Rule,
  type Situation,
  sizeIn,
  type Step,
} from "./situation.ts";

// The scheduler and the quota learn of a freed card a moment after its pod is gone.
const settleSeconds = 2;

interface Shortage extends Situation {
  rooms: string[];
  explanation: string;
}

type Remedy = (shortage: Shortage) => Step | undefined;

const competes = (other: { rooms: string[] }, rooms: string[]) => other.rooms.some((room) => rooms.includes(room));

/** Whether another graph's release in these rooms passes a test. One that has yet to say is taken to. */
function hasRival({ spec, seen }: Situation, rooms: string[], test: (rival: Progress) => boolean): boolean {
  return seen.jobs.some(({ id, graph, created, finished }) => {
    if (graph === spec.graph || finished) return false;
    const rival = seen.routes.get(graph)?.progress;
    return rival?.job === id ? competes(rival, rooms) && test(rival) : seen.now - created < patienceOf(spec);
  });
}

const isBehind = (situation: Situation, rooms: string[]) =>
  hasRival(situation, rooms, ({ rank }) => rank < situation.progress.rank);

const keepPlaced = ({ next }: Situation): Step => {
  const placed = placedReplicas(next);
  return resize(next.workloads, ({ role }) => placed[role]) ?? { do: "note" };
};

/** Releases that are short of cards go one at a time, or each would take what the other freed. */
const yieldToEarlier: Remedy = (shortage) => {
  const { next, isLive, rooms } = shortage;
  if (!isBehind(shortage, rooms)) return undefined;
  const step = isLive ? keepPlaced(shortage) : resize(next.workloads, () => 0);
  return { ...(step ?? { do: "note" }), note: { yielded: rooms } };
};

const fetchFirst: Remedy = ({ spec, next, old, rooms, progress }) => {
  const nodes = [...new Set(old?.pods.flatMap(({ role, node }) => (role === "frontend" ? [] : (node ?? []))))];
  const workloads = next.workloads.filter((each) => each.role !== "frontend" && competes(each, rooms));
  return spec.fetchesAhead && !progress.fetched && nodes.length > 0 ? { do: "fetch", workloads, nodes } : undefined;
};

/** Takes one worker from the old generation's largest role, but leaves each role `keep`. */
function shrinkOld({ old, rooms }: Shortage, keep: number, remark?: string): Step | undefined {
  const workloads = old?.workloads ?? [];
  const [largest] = workloads
    .filter((each) => each.role !== "frontend" && competes(each, rooms) && each.replicas > keep)
    .sort((a, b) => b.replicas - a.replicas);
  const step = largest && resize(ofRole(workloads, largest.role), () => largest.replicas - 1);
  return step && { ...step, remark };
}

/** Pulumi deletes a removed graph last, so its cards would otherwise never come free. */
const evictRemovedGraph: Remedy = ({ spec, seen, stackGraphs, rooms }) => {
  const holder = seen.workloads.find(
    (each) => isDropped({ spec, stackGraphs }, each) && each.pool && competes(each, rooms) && each.replicas > 0,
  );
  return holder && drain(membersOf(seen, holder.graph, holder.generation));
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
  // The rest of the workers start once the old generation has gone.
  (shortage) =>
    shortage.old && shortage.progress.goal === "full"
      ? { ...keepPlaced(shortage), note: { goal: "placed" } }
      : undefined,
  yieldToEarlier,
  fetchFirst,
  (shortage) => shrinkOld(shortage, 1),
  ({ old, progress }) => (old && progress.goal !== "least" ? { do: "note", note: { goal: "least" } } : undefined),
  // A release that is under way holds cards for two generations, and will give some back.
  (shortage) =>
    hasRival(shortage, shortage.rooms, ({ yielded }) => !yielded)
      ? { do: "wait", for: "another graph's release to give cards back" }
      : undefined,
  evictRemovedGraph,
  (shortage) =>
    shortage.spec.mayStop
      ? shrinkOld(
          shortage,
          0,
          "there is no room for both generations, so the graph is down until the new one has started",
        )
      : undefined,
  giveUp,
];

function wantedSize({ spec, next, old, progress: { goal } }: Situation, { role }: Workload): number | undefined {
  const full = sizeIn(spec.replicas, role) ?? 0;
  if (!old || goal === "full") return full;
  if (goal === "placed") return undefined;
  if (goal === "least") return 1;
  // An earlier Job may have started more than half, and those have their model loaded.
  const placed = Math.min(full, placedReplicas(next)[role] ?? 0);
  return role === "frontend" ? full : Math.max(1, Math.floor(full / 2), placed);
}

/** The roles that lack a pod or a node, or have a pod too many. */
const unplacedRoles = ({ next: { workloads, pods } }: Situation) =>
  workloads.flatMap(({ role, pool, rooms, refusal: notCreated }) => {
    const own = ofRole(pods, role);
    const wanted = ofRole(workloads, role).reduce((sum, { replicas }) => sum + replicas, 0);
    if (own.length === wanted && own.every(({ node }) => node)) return [];
    const refusal =
      own.find(({ node }) => !node)?.unschedulable ??
      (own.length < wanted ? notCreated : undefined) ??
      "its pods were not created";
    // A pod too many is about to go, whatever the scheduler says of it.
    const short = own.length <= wanted && isShortage(refusal);
    return [{ role, rooms, short, explanation: explainUnplaced(role, pool, refusal) }];
  });

/** Whether pods in these rooms are about to free their cards. */
const isFreeing = ({ seen }: Situation, rooms: string[]) =>
  seen.workloads
    .filter((workload) => competes(workload, rooms))
    .some(({ graph, generation, role, replicas }) => {
      const { workloads, pods, stopping } = membersOf(seen, graph, generation);
      const placed = ofRole(pods, role).filter(({ node }) => node);
      return (
        ofRole(stopping, role).some(({ node }) => node) || placed.length > replicas * ofRole(workloads, role).length
      );
    });

export const awaitTurn: Rule = (situation) => {
  const { yielded } = situation.progress;
  if (!yielded) return undefined;
  return isBehind(situation, yielded)
    ? { do: "wait", for: "its turn at the pool's cards" }
    : { do: "note", note: { yielded: undefined } };
};

export const askForPods: Rule = (situation) => resize(situation.next.workloads, (each) => wantedSize(situation, each));

export const findRoom: Rule = (situation) => {
  const { spec, next, old, progress, lasted } = situation;
  const unplaced = unplacedRoles(situation);
  const [hopeless] = unplaced.filter(({ role, short }) => !short && lasted(`${role} has no node`, patienceOf(spec)));
  if (hopeless) return { do: "diagnose", fault: { kind: "other", explanation: hopeless.explanation } };
  // The frontend needs no card, so an image that cannot run shows before the old generation gives up any.
  if (next.pods.some(({ role, node, running }) => role === "frontend" && node && !running))
    return { do: "wait", for: "the frontend to start" };
  const [first] = unplaced;
  // With cards to spare, every worker starts now and faces the gate before any request does.
  if (!first)
    return old && (progress.goal === "half" || progress.goal === "least")
      ? { do: "note", note: { goal: "full" } }
      : undefined;
  const rooms = unplaced.flatMap((each) => each.rooms);
  if (unplaced.some(({ short }) => !short) || isFreeing(situation, rooms) || !lasted("short of cards", settleSeconds))
    return { do: "wait", for: `a node for ${first.role}` };
  return firstStep(remedies, { ...situation, rooms, explanation: first.explanation });
};
