// What an `up` leaves in the stack's outputs, so that the next preview can say what has changed.
import { validate } from "../../settings/validate.ts";
import { isEks } from "../eks/cluster.ts";
import { nodeGroupsOf } from "../eks/node-groups.ts";
import { planStack } from "../index.ts";
import type { Plan } from "../types/stack.ts";
import { summaryOf, upgradeSummaryOf } from "./summary.ts";
import { keepSupportTaints, taintsOf } from "./support-taints.ts";

interface Recorded {
  /** Tandem's. Versions before 0.2.0 left none. */
  version?: string;
  settings: unknown;
  supportTaints: string[];
  generations: Record<string, string>;
  secretVersions?: Plan["secretVersions"];
}

export const recordOf = ({ settings, support, graphs, secretVersions }: Plan, version: string): string =>
  JSON.stringify({
    version,
    settings,
    supportTaints: taintsOf(support.placement.tolerations),
    generations: Object.fromEntries(graphs.map(({ name, generation }) => [name, generation])),
    secretVersions,
  } satisfies Recorded);

/** Tandem and the models' files may have changed since the last `up`, so only its outputs know which generations run. */
function withGenerations(plan: Plan, generations: Record<string, string>): Plan {
  const graphs = plan.graphs.filter(({ name }) => Object.hasOwn(generations, name));
  return { ...plan, graphs: graphs.map((graph) => ({ ...graph, generation: generations[graph.name] ?? "" })) };
}

/** The plan that was recorded. Nothing where this version of Tandem cannot read its settings. */
function recordedPlan(recorded: Recorded, { spec }: Plan): Plan | undefined {
  const { settings, findings } = validate(recorded.settings);
  if (findings.length > 0) return undefined;
  const { secretVersions, supportTaints } = recorded;
  const plan = planStack(keepSupportTaints({ ...spec, settings, secretVersions }, supportTaints));
  return withGenerations({ ...plan, settings }, recorded.generations);
}

/** The stack's outputs after its last `up`. The first release wrote no `applied`. */
export interface LastOutputs {
  applied?: unknown;
  graphs?: Record<string, { generation?: string }>;
}

/** The first release launched these groups otherwise, and EKS gives a group new nodes for a new launch template. */
function recycledGroups(plan: Plan): string {
  const groups = isEks(plan) ? nodeGroupsOf(plan) : [];
  const changed = groups.filter((group) => group.installsMdadm || (group.efaCards > 0 && !group.placementGroup));
  if (changed.length === 0) return "";
  const paths = changed.map(({ path }) => path).join(" and ");
  return ` If the preview updates the launch template of ${paths}, EKS replaces those nodes, and their graphs are down meanwhile.`;
}

function upgradeCause(earlier: string | undefined, version: string, plan: Plan): string {
  const from = earlier === undefined ? "" : ` from ${earlier}`;
  return `Tandem is upgraded${from} to ${version}, which can change pods. Its CHANGELOG.md says which, and why.${earlier === undefined ? recycledGroups(plan) : ""}`;
}

/** What a preview says has changed since the last `up`, and what that does. Nothing where there is nothing to say. */
export function changesSince({ applied, graphs = {} }: LastOutputs, plan: Plan, version: string): string | undefined {
  if (applied === recordOf(plan, version)) return undefined;
  const recorded = typeof applied === "string" ? (JSON.parse(applied) as Recorded) : undefined;
  const upgrade = recorded?.version === version ? undefined : upgradeCause(recorded?.version, version, plan);
  const old = recorded && recordedPlan(recorded, plan);
  if (old) return summaryOf(old, plan, upgrade);

  const running = Object.entries(graphs).map(([name, { generation = "" }]) => [name, generation] as const);
  if (!upgrade || running.length === 0) return undefined;
  return upgradeSummaryOf(withGenerations(plan, Object.fromEntries(running)), plan, upgrade);
}
