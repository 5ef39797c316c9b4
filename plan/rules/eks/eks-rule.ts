import type { EksSettings } from "../../../settings/eks/schema.ts";
import type { Problem } from "../../../settings/finding.ts";
import { type EksStack, isEks } from "../../eks/cluster.ts";
import { type NodeGroupPlan, nodeGroupsOf } from "../../eks/node-groups.ts";
import type { Plan } from "../../types/stack.ts";
import { type Rule, stackRule } from "../rule.ts";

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
