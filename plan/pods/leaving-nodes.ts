// A node that leaves a pool keeps the pool's label until it is empty. Meanwhile another label keeps new pods off it.
import { label } from "../../release/contract.ts";
import { digest } from "../names.ts";
import { listed } from "../pools/host-memory.ts";
import type { PodSpec, PodTemplate } from "../types/pods.ts";
import type { StackShape } from "../types/stack.ts";

export const leavingLabel = "tandem/leaving";

/** It concerns one stack's pods. A label's value is too short for every namespace's name. */
export const leavingValue = ({ namespace }: Pick<StackShape, "namespace">): string => `stack-${digest(namespace)}`;

interface Requirement {
  key: string;
  operator: "In" | "NotIn";
  values: string[];
}

/** The pod, for nodes that also meet one of these requirements. */
export function requiringOneOf(pod: PodSpec, requirements: Requirement[]): PodSpec {
  const nodeAffinity = pod.affinity?.nodeAffinity;
  const ownTerms = listed(nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms);
  const nodeSelectorTerms = (ownTerms.length > 0 ? ownTerms : [{}]).flatMap((term) =>
    requirements.map((requirement) => ({ ...term, matchExpressions: [...listed(term.matchExpressions), requirement] })),
  );
  const required = { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } };
  return { ...pod, affinity: { ...pod.affinity, nodeAffinity: { ...nodeAffinity, ...required } } };
}

/** A pod whose nodes were chosen by other labels than a pool's stays where it was sent. */
export const followsPools = ({ nodeSelector }: PodSpec): boolean =>
  !nodeSelector || nodeSelector[label.pool] !== undefined;

export function offLeavingNodes(stack: StackShape, { metadata, spec }: PodTemplate): PodTemplate {
  const notLeaving: Requirement = { key: leavingLabel, operator: "NotIn", values: [leavingValue(stack)] };
  return { metadata, spec: followsPools(spec) ? requiringOneOf(spec, [notLeaving]) : spec };
}
