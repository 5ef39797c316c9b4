// Words for a plan that the terminal and a pull request share.
import type { GraphPlan, RolePlan } from "../types/graphs.ts";
import { plural } from "../words.ts";

/** One kind of pod on a request's way through a graph. */
export interface Stage {
  name: string;
  /** How many there are, and what each holds. */
  details: string[];
  role?: RolePlan;
  /** What reaches it from the stage before. Absent for a user's components, whose wiring is their own. */
  receives?: "requests" | "KV";
}

export function stagesOf({ settings, gate, roles, workloads, engine }: GraphPlan): Stage[] {
  const custom = engine.userPrograms;
  const pods = (name: string, count: number): Stage => ({
    name,
    details: [plural(count, "pod")],
    receives: "requests",
  });
  const frontend = workloads.find(({ role }) => role === "frontend");
  const workers = roles
    .filter(({ name }) => name !== "frontend")
    .map((role): Stage => ({
      name: role.name,
      details: [
        plural(role.replicas, custom ? "pod" : "worker"),
        ...(role.cardsPerReplica > 0 ? [`× ${plural(role.cardsPerReplica, "card")}`] : []),
      ],
      role,
      receives: custom ? undefined : role.name === "decode" ? "KV" : "requests",
    }));
  return [
    ...(gate ? [pods("proxy", settings.proxy.replicas)] : []),
    ...(frontend ? [pods("frontend", frontend.replicas)] : []),
    ...workers,
  ];
}

/** What a release of a new generation costs. */
export const releaseEffects = {
  seamless: "keeps full capacity throughout",
  reduced: "runs on about half the capacity for two model starts, as the pool cannot hold both generations whole",
  downtime: "stops the graph for one model start, as the pool cannot hold one worker per role of both generations",
} as const;
