// Tells a pod that is starting from one that never will.
import type { Pod } from "./cluster.ts";
import { patienceOf } from "./contract.ts";
import type { Fault, Rule } from "./situation.ts";

// One early death may be a race with etcd. One after a long load would only cost as long again.
const longRunSeconds = 120;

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
