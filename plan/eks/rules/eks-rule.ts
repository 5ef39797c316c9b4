import type { EksSettings } from "../../../settings/eks/schema.ts";
import type { Problem } from "../../../settings/finding.ts";
import { type Rule, stackRule } from "../../rule.ts";
import type { Plan } from "../../stack/types.ts";
import { type EksStack, isEks } from "../cluster.ts";
import { type NodeGroupPlan, nodeGroupsOf } from "../node-groups.ts";

/** A rule for stacks that create their cluster. */
export const eksRule = (
  id: string,
  about: string,
  check: (eks: EksSettings, plan: EksStack<Plan>) => Iterable<Problem>,
): Rule => stackRule(id, about, (plan) => (isEks(plan) ? check(plan.settings.cluster.eks, plan) : []));

export const nodeGroupRule = (
  id: string,
  about: string,
  check: (group: NodeGroupPlan, eks: EksSettings) => Iterable<Problem>,
): Rule => eksRule(id, about, (eks, plan) => nodeGroupsOf(plan).flatMap((group) => [...check(group, eks)]));
