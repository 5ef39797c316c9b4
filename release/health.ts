// Tells a pod that is starting from one that never will.
import type { Pod } from "./cluster.ts";
import { patienceOf } from "./contract.ts";
import type { Rule } from "./situation.ts";

// One early crash may be a race with etcd, and is tried again. A crash after a long load would only cost as long again.
const longRunSeconds = 120;

// Dynamo may first wait out a connection to etcd's old address, which Linux gives up after 127 s.
const leaseLossSeconds = 180;

/** A process that is older than an empty etcd has lost its lease. It may answer for a while, and then it exits. */
export const waitForLostLeases: Rule = ({ spec, seen, next, progress }) => {
  // A program of the user's may hold no lease.
  if (spec.gate?.kind !== "model" || !spec.gate.countsWorkers) return undefined;
  const etcdStarted = seen.etcdSince.get(next.pods[0]?.etcd ?? "");
  if (etcdStarted === undefined || seen.now - etcdStarted > leaseLossSeconds + spec.drainSeconds) return undefined;
  const withoutLease = next.pods.filter(({ started = Infinity }) => started < etcdStarted);
  if (withoutLease.length === 0) return undefined;
  const restartBaseline = { ...progress.restartBaseline };
  for (const { name, restarts } of withoutLease) restartBaseline[name] = restarts + 1;
  return { do: "wait", for: "the pods to restart that a new etcd does not know", progress: { restartBaseline } };
};

export const stalledTrouble = ({ role }: Pod): string => `${role} is stalled`;

export const checkHealth: Rule = ({ spec, next, progress, lasted }) => {
  const hasCrashed = ({ name, restarts, lastExit }: Pod) => {
    const recent = restarts - (progress.restartBaseline[name] ?? 0);
    return recent > 1 || (recent === 1 && (lastExit?.ranSeconds ?? 0) > longRunSeconds);
  };
  const isLate = ({ role }: Pod) => lasted(`${role} is starting`, spec.startupSeconds);
  const isStalled = (pod: Pod) => !pod.running && pod.restarts === 0 && lasted(stalledTrouble(pod), patienceOf(spec));

  // Every pod is asked every question, so that all the timers keep running.
  const starting = next.pods.filter(({ node, ready }) => node && !ready);
  const [crashed] = starting.filter(hasCrashed);
  const [late] = starting.filter(isLate);
  const [stalled] = starting.filter(isStalled);
  if (crashed) return { do: "diagnose", fault: { kind: "crashed", pod: crashed } };
  if (late) return { do: "diagnose", fault: { kind: "late", pod: late } };
  return stalled && { do: "diagnose", fault: { kind: "stalled", pod: stalled } };
};
