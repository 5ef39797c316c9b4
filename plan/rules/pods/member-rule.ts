import type { Problem } from "../../../settings/finding.ts";
import { type Member, membersOf, pathsOf } from "../../pods/member.ts";
import type { GraphPlan, RolePlan } from "../../types/graphs.ts";
import type { Plan } from "../../types/stack.ts";
import { graphRule, type Rule } from "../rule.ts";

type MemberCheck = (member: Member, pathOf: RolePlan["pathOf"], graph: GraphPlan, plan: Plan) => Iterable<Problem>;

/** A rule about each kind of pod in a graph: its workers and its frontend. */
export const memberRule = (id: string, about: string, check: MemberCheck): Rule =>
  graphRule(id, about, (graph, plan) =>
    membersOf(graph).flatMap((member) => [...check(member, pathsOf(member, graph), graph, plan)]),
  );
