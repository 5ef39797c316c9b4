// Words for a plan that the terminal and a pull request share.
import type { GraphPlan, RolePlan } from "./types.ts";
import { plural } from "./rules/rule.ts";

/** Without `toLocaleString`, whose first call loads more than all of the planner. */
export const grouped = (value: number, digits = 0): string =>
  value.toFixed(digits).replace(/^\d+/, (whole) => whole.replace(/\B(?=(\d{3})+$)/g, ","));

export const dollars = (amount: number, digits = 2): string => `$${grouped(amount, digits)}`;

export const gibibytes = (amount: number): string => `${grouped(amount, amount < 10 && amount % 1 > 0 ? 2 : 0)} GiB`;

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
  const custom = engine.name === "custom";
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
