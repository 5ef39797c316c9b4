// Tells a pod that is starting from one that never will.
import type { Pod } from "./cluster.ts";
import { patienceOf } from "./contract.ts";
import type { Fault, Rule } from "./situation.ts";

// One early death may be a race with etcd. One after a long load would only cost as long again.
const longRunSeconds = 120;

// Dynamo may first wait out a connection to etcd's old address, which Linux gives up after 127 s.
const leaseLossSeconds = 180;

/** A process that is older than an empty etcd has lost its lease. It may answer for a while, and then it exits. */
export const awaitForgotten: Rule = ({ spec, seen, next, progress }) => {
  // A program of the user's may hold no lease.
  if (spec.gate?.kind !== "model" || !spec.gate.countsWorkers) return undefined;
  const since = seen.etcdSince.get(next.pods[0]?.etcd ?? "");
  if (since === undefined || seen.now - since > leaseLossSeconds + spec.drainSeconds) return undefined;
  const forgotten = next.pods.filter(({ started = Infinity }) => started < since);
  if (forgotten.length === 0) return undefined;
  const forgiven = {
    ...progress.forgiven,
    ...Object.fromEntries(forgotten.map(({ name, deaths }) => [name, deaths + 1])),
  };
  return { do: "wait", for: "the pods to restart that a new etcd does not know", note: { forgiven } };
};

export const stalledTrouble = ({ role }: Pod): string => `${role} is stalled`;

export const checkHealth: Rule = ({ spec, next, progress, lasted }) => {
  const starting = next.pods.filter(({ node, ready }) => node && !ready);
  const faults = (kind: "crashed" | "late" | "stalled", test: (pod: Pod) => boolean): Fault[] =>
    starting.filter(test).map((pod) => ({ kind, pod }));
  const [fault] = [
    ...faults("crashed", ({ name, deaths, death }) => {
      const recent = deaths - (progress.forgiven[name] ?? 0);
      return recent > 1 || (recent === 1 && (death?.ranSeconds ?? 0) > longRunSeconds);
    }),
    ...faults("late", ({ role }) => lasted(`${role} is starting`, spec.startupSeconds)),
    ...faults("stalled", (pod) => !pod.running && pod.deaths === 0 && lasted(stalledTrouble(pod), patienceOf(spec))),
  ];
  return fault && { do: "diagnose", fault };
};
