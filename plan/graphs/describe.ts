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

const supportStage = (name: string, pods: number): Stage => ({
  name,
  details: [plural(pods, "pod")],
  receives: "requests",
});

function roleStage(role: RolePlan, isCustom: boolean): Stage {
  const details = [plural(role.replicas, isCustom ? "pod" : "worker")];
  if (role.cardsPerReplica > 0) details.push(`× ${plural(role.cardsPerReplica, "card")}`);
  if (isCustom) return { name: role.name, details, role };
  return { name: role.name, details, role, receives: role.name === "decode" ? "KV" : "requests" };
}

export function stagesOf({ settings, gate, roles, workloads, engine }: GraphPlan): Stage[] {
  const stages: Stage[] = [];
  if (gate) stages.push(supportStage("proxy", settings.proxy.replicas));
  const frontend = workloads.find(({ role }) => role === "frontend");
  if (frontend) stages.push(supportStage("frontend", frontend.replicas));
  for (const role of roles) {
    if (role.name !== "frontend") stages.push(roleStage(role, engine.userPrograms === true));
  }
  return stages;
}

/** What a release of a new generation costs. */
export const releaseEffects = {
  seamless: "keeps full capacity throughout",
  reduced: "runs on about half the capacity for two model starts, as the pool cannot hold both generations whole",
  downtime: "stops the graph for one model start, as the pool cannot hold one worker per role of both generations",
} as const;
