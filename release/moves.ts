// Moves a live generation's pods off the nodes that are being emptied. A role grows by one pod for each that must
// move, passes the gate at that size, and then shrinks by just those pods.
import type { Pod, Replicas } from "./cluster.ts";
import { patienceOf } from "./contract.ts";
import { nameOf } from "./diagnosis.ts";
import { ofRole, releasesUnderWay, type Rule, type Situation, sizeIn, usesAny } from "./situation.ts";
import { lastRoundOf } from "./verdict.ts";

function podsToMove({ job, next, isLive, progress }: Situation): Pod[] {
  const mustMove = ({ name, role }: Pod) => job.moves?.includes(name) && !progress.immovable?.includes(role);
  return isLive ? next.pods.filter(mustMove) : [];
}

/** Whether another graph's release is short of cards where this graph has its own. */
const isContested = ({ spec, seen, next }: Situation): boolean =>
  releasesUnderWay(seen).some(
    ({ graph, progress }) => graph !== spec.graph && next.workloads.some((each) => usesAny(each, progress?.claimed)),
  );

/** A pod that does not serve, or serves garbage, needs no replacement first, and would fail the gate. */
export const dropUnwellPods: Rule = (situation) => {
  const unmended = lastRoundOf(situation.seen, situation.spec.graph)?.unmended ?? [];
  const isUnwell = ({ name, running, ready, restarts }: Pod) =>
    unmended.includes(name) || !running || (!ready && restarts > 0);
  const pods = podsToMove(situation).filter(isUnwell);
  return pods.length > 0
    ? { do: "delete pods", pods, why: "it does not serve, and its node is being emptied" }
    : undefined;
};

export const startReplacements: Rule = (situation) => {
  const pods = podsToMove(situation);
  if (situation.progress.surge || pods.length === 0) return undefined;
  if (isContested(situation)) return { do: "wait", for: "another graph's release to get its cards" };
  const surge = Object.fromEntries(pods.map(({ role }) => [role, ofRole(pods, role).length]));
  return { do: "save", progress: { surge } };
};

/** A replacement that finds no room is withdrawn, and takes no card from anybody. */
export const withdrawReplacements: Rule = (situation) => {
  const { spec, next, progress, lasted } = situation;
  for (const [role, extra] of Object.entries(progress.surge ?? {})) {
    const pods = ofRole(next.pods, role);
    const placed = pods.filter(({ node }) => node).length - (sizeIn(spec.replicas, role) ?? 0);
    if (extra === 0 || placed >= extra) continue;
    const surge: Replicas = { ...progress.surge, [role]: Math.max(0, placed) };
    if (isContested(situation)) return { do: "save", progress: { surge } };
    const refusal = ofRole(next.workloads, role)[0]?.refusal;
    const isOverQuota = refusal?.includes("exceeded quota");
    // A node that has just joined the pool offers no card until its plugin runs.
    if (!isOverQuota && !lasted(`${role} has no room to move`, patienceOf(spec)))
      return { do: "wait", for: `a node for the replacement of ${role}` };
    const [first] = ofRole(podsToMove(situation), role);
    if (placed > 0 || !first) return { do: "save", progress: { surge } };
    // Only under a quota does stopping a pod make room elsewhere.
    if (isOverQuota && spec.mayStopToMove)
      return { do: "delete pods", pods: [first], why: "the quota has no room for both", progress: { surge } };
    const reason = refusal ?? pods.find(({ node }) => !node)?.unschedulable ?? "its replacement was not created";
    const remedy = isOverQuota ? "Raise the quota, or set allow: [downtime]." : "Add a node to its pool, or free one.";
    const note = `The ${nameOf(first)} stays, as its replacement found no room. ${remedy}\nKubernetes says: ${reason}`;
    const immovable = [...(progress.immovable ?? []), role];
    return { do: "save", progress: { surge, immovable, notes: [...(progress.notes ?? []), note] } };
  }
  return undefined;
};

/** Follows the gate. Once the pods are marked, the end of the surge makes Kubernetes remove them and no others. */
export const retireMovedPods: Rule = (situation) => {
  const { surge } = situation.progress;
  if (!surge) return undefined;
  const replaced = Object.entries(surge).flatMap(([role, extra]) =>
    ofRole(podsToMove(situation), role).slice(0, extra),
  );
  const removeFirst = replaced.filter(({ goesFirst }) => !goesFirst);
  if (removeFirst.length === 0) return { do: "save", progress: { surge: undefined } };
  const remark = `replacements are ready for ${removeFirst.map(({ name }) => name).join(", ")}`;
  return { do: "scale", sizes: [], removeFirst, remark };
};

/** Comes before the next surge, which would otherwise count on pods that Kubernetes is about to remove. */
export const waitForMovedPods: Rule = ({ job, next }) => {
  const stopping = next.stopping.find(({ name }) => job.moves?.includes(name));
  return stopping && { do: "wait", for: `the open answers of the ${nameOf(stopping)}` };
};
