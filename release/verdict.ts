// What follows from a round: the record that `status` and `up` read, and at most one restart. It is pure.
import type { Observation, Pod, RoundRecord } from "./cluster.ts";
import { nameOf } from "./diagnosis.ts";
import type { RoundResult } from "./round.ts";
import { type Members, membersOf, releasesUnderWay, type Rule } from "./situation.ts";

// A worker that has answered rightly for this long since its restart has a new fault, and not the old one still.
const forgetRestartSeconds = 3 * 3600;

/** The last verdict on a graph's live generation. */
export function lastRoundOf({ routes }: Observation, graph: string): RoundRecord | undefined {
  const route = routes.get(graph);
  return route?.round?.generation === route?.generation ? route?.round : undefined;
}

/** The live generation; or else why this is no time for a round. */
export function subjectOfRound(seen: Observation, graph: string): Members | string {
  if (releasesUnderWay(seen).some((release) => release.graph === graph)) return "a release is under way";
  const live = membersOf(seen, graph, seen.routes.get(graph)?.generation ?? "");
  const isReady = (role: string) => live.pods.some((pod) => pod.role === role && pod.ready);
  const isWhole = live.workloads.length > 0 && live.workloads.every(({ role }) => isReady(role));
  return isWhole ? live : "the graph is asleep, or lacks a ready worker";
}

export interface Consequence {
  record: RoundRecord;
  restart?: Pod;
}

export function consequenceOf(seen: Observation, graph: string, result: RoundResult, mayRestart: boolean): Consequence {
  const live = membersOf(seen, graph, seen.routes.get(graph)?.generation ?? "");
  const { fault, guilty } = result;
  const isRemembered = ([name, at]: [string, number]) =>
    live.pods.some((pod) => pod.name === name) && (fault !== undefined || seen.now - at < forgetRestartSeconds);
  const restarted = Object.fromEntries(Object.entries(lastRoundOf(seen, graph)?.restarted ?? {}).filter(isRemembered));
  const record = { generation: live.id, at: Math.floor(seen.now), restarted };
  if (fault === undefined) return { record };

  // One at a time: while any pod is starting, the graph has no worker to spare.
  const isCalm = live.pods.every(({ ready, node }) => ready || !node);
  const restart = mayRestart && isCalm ? guilty.find(({ name }) => !Object.hasOwn(restarted, name)) : undefined;
  const sentenceFor = (pod: Pod) => {
    if (pod === restart) return `The ${nameOf(pod)} gave them, and has been restarted.`;
    if (!Object.hasOwn(restarted, pod.name)) return `The ${nameOf(pod)} gave them.`;
    return `The ${nameOf(pod)} gave them, and a restart has not mended it. Its card may need a reset.`;
  };
  const blame = guilty.length > 0 ? guilty.map(sentenceFor) : ["No single worker is shown to be the cause."];
  if (restart) restarted[restart.name] = record.at;
  const unmended = guilty.filter((pod) => pod !== restart).map(({ name }) => name);
  return { record: { ...record, fault: [fault, ...blame].join("\n"), unmended }, restart };
}

/** A release is not done while the last round's verdict is bad. */
export const askAfresh: Rule = ({ spec, seen, next, isLive }) =>
  isLive && lastRoundOf(seen, spec.graph)?.fault !== undefined ? { do: "round", pods: next.pods } : undefined;
