import { type Finding, refusal } from "../../spec/finding.ts";
import { suggestion } from "../../spec/nearest.ts";
import type { Plan } from "../types.ts";
import { capacityRules } from "./capacity.ts";
import { costRules } from "./cost.ts";
import { eksRules } from "./eks.ts";
import { engineRules } from "./engines.ts";
import { fitRules } from "./fit.ts";
import { gateRules } from "./gate.ts";
import { hardwareRules } from "./hardware.ts";
import { modelSupportRules } from "./model-support.ts";
import { modelRules } from "./models.ts";
import { overrideRules } from "./overrides.ts";
import { poolRules } from "./pools.ts";
import { precisionRules } from "./precision.ts";
import type { Rule } from "./rule.ts";
import { securityRules } from "./security.ts";
import { stackRules } from "./stack.ts";
import { transferRules } from "./transfer.ts";

export const rules: Rule[] = [
  ...stackRules,
  ...poolRules,
  ...capacityRules,
  ...engineRules,
  ...gateRules,
  ...hardwareRules,
  ...transferRules,
  ...modelRules,
  ...precisionRules,
  ...modelSupportRules,
  ...fitRules,
  ...overrideRules,
  ...securityRules,
  ...costRules,
  ...eksRules,
];

/** Refusals that need the stack's state or its cluster, so that the components make them. */
export const stateRules = {
  "cluster-changed": "The kubeconfig leads to another cluster than the one that the stack is on.",
  "cache-changed": "The size or class of the cache's claim differs from the one that was created.",
  "foreign-namespace": "The stack would adopt a namespace that exists. A warning in a preview.",
  "unknown-node": "A pool names a node that the cluster lacks. A warning in a preview.",
  "foreign-object": "The stack would overwrite an object that Tandem did not make. A warning in a preview.",
  "cluster-unseen": "The cluster does not answer, so drift would go unseen. A warning in a preview.",
  "being-deleted": "An object of the stack is being deleted, and does not go.",
  "pool-borrowed": "A destroy, or a change of settings, would take away a pool that another stack borrows.",
};

export function applyRules(plan: Plan): Finding[] {
  const { allow } = plan.settings;
  const waivable = [...rules.filter(({ firm }) => !firm).map(({ id }) => id), ...Object.keys(stateRules)];
  const misnamed = allow.flatMap((id, index) => {
    const message = rules.some((rule) => rule.id === id)
      ? `${id} cannot be waived. Remove it.`
      : `There is no rule ${id} to waive. ${suggestion(id, waivable)}`;
    return waivable.includes(id) ? [] : [refusal("allow", `allow.${index}`, message)];
  });
  const found = rules
    .filter(({ id, firm }) => firm || !allow.includes(id))
    .flatMap(({ id, check }) => [...check(plan)].map((problem) => ({ ...problem, rule: id })));
  return [...misnamed, ...found];
}
