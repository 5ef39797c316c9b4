import { type Finding, refusal } from "../../settings/finding.ts";
import { suggestion } from "../../settings/nearest.ts";
import type { Plan } from "../types/stack.ts";
import { costRules } from "./cost/budget.ts";
import { eksClusterRules } from "./eks/cluster.ts";
import { eksHybridRules } from "./eks/hybrid.ts";
import { eksPoolRules } from "./eks/pools.ts";
import { endpointRules } from "./endpoint/endpoint.ts";
import { engineRules } from "./engines/engines.ts";
import { envRules } from "./engines/env.ts";
import { gaudiRules } from "./engines/gaudi.ts";
import { parallelRules } from "./engines/parallel.ts";
import { parserRules } from "./engines/parsers.ts";
import { pluginRule } from "./engines/plugins.ts";
import { architectureRules } from "./fit/architectures.ts";
import { batchRules } from "./fit/batch.ts";
import { choiceRules } from "./fit/choices.ts";
import { fitRules } from "./fit/fit.ts";
import { modelSupportRules } from "./fit/model-support.ts";
import { precisionRules } from "./fit/precision.ts";
import { argRules } from "./flags/args.ts";
import { gateRules } from "./graphs/gate.ts";
import { imageRules } from "./graphs/images.ts";
import { modelRules } from "./graphs/models.ts";
import { taskRules } from "./graphs/task.ts";
import { transferRules } from "./graphs/transfer.ts";
import { openShiftRule } from "./pods/openshift.ts";
import { podRules } from "./pods/pods.ts";
import { capacityRules } from "./pools/capacity.ts";
import { hardwareRules } from "./pools/hardware.ts";
import { hostMemoryRules } from "./pools/host-memory.ts";
import { hostRules } from "./pools/hosts.ts";
import { poolRules } from "./pools/pools.ts";
import type { Rule } from "./rule.ts";
import { scalingRules } from "./scaling/scaling.ts";
import { exposureRules } from "./stack/exposure.ts";
import { offlineRules } from "./stack/offline.ts";
import { securityRules } from "./stack/security.ts";
import { stackRules } from "./stack/stack.ts";

// prettier-ignore
export const rules: Rule[] = [
  stackRules, hostMemoryRules, poolRules, capacityRules, parallelRules, engineRules, gateRules, taskRules, hostRules, imageRules,
  hardwareRules, transferRules, gaudiRules, modelRules, precisionRules, architectureRules, modelSupportRules, fitRules,
  batchRules, choiceRules, argRules, parserRules, pluginRule, envRules,
  podRules, securityRules, exposureRules, costRules, eksClusterRules, eksPoolRules, eksHybridRules,
  endpointRules, scalingRules,
  openShiftRule, offlineRules,
].flat();

/** Refusals that need the stack's state or its cluster, so that the components make them. */
export const stateRules = {
  "cluster-changed": "The kubeconfig leads to another cluster than the one that the stack is on.",
  "cache-changed": "The size or class of the cache's claim differs from the one that was created.",
  "foreign-namespace": "The stack would adopt a namespace that exists. A warning in a preview.",
  "unknown-node": "A pool names a node that the cluster lacks. A warning in a preview.",
  "foreign-object": "The stack would overwrite an object that Tandem did not make. A warning in a preview.",
  "cluster-unseen": "The cluster does not answer, so drift would go unseen. A warning in a preview.",
  "being-deleted": "An object of the stack is being deleted, and does not go.",
  "no-autoscaler": "A graph has `scale`, and the cluster has no KEDA. A warning in a preview.",
  "old-autoscaler": "A graph has `scale`, and the cluster's KEDA is older than 2.19. A warning in a preview.",
  "no-image-volumes": "A model is in an image, and a node is too old to mount one. A warning in a preview.",
  "ipv4-only": "Pods get an IPv6 address first. A warning in a preview.",
  unproven: "The stack in `provenBy` has not verified what a graph would run. A warning in a preview.",
  "other-stack": "Another stack has the namespace, a node or KEDA. A warning in a preview.",
  "lost-state": "The stack runs with credentials that Pulumi's state does not hold. A warning in a preview.",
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
