// Keeps a stack from taking away a pool that another stack borrows. No program runs on `pulumi destroy`, so the API
// server refuses: the owner has a marker that is deleted first, the borrower has a receipt, and an admission policy
// holds on to the marker while a receipt names one of its pools.
import * as k8s from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";
import { poolLabelValue } from "../../plan/names.ts";
import type { PoolPlan } from "../../plan/types/pools.ts";
import type { Plan } from "../../plan/types/stack.ts";
import { label } from "../../release/contract.ts";
import { firstValue } from "../first-value.ts";
import { type LiveCluster, unseen } from "../live/live-cluster.ts";
import { pathOf, reference } from "../live/objects.ts";
import { ownerKey, ownerMark } from "../live/ownership.ts";
import { after, metadata, type Scope } from "../scope.ts";

const rule = "pool-borrowed";
const marker = "tandem-lent-pools";
const loanPrefix = "borrowed.tandem/";
const borrowerLabel = "tandem/borrower";
const waivedLabel = "tandem/unguarded";

const policyName = (namespace: string) => `${marker}.${namespace}`;
const receiptName = (namespace: string) => `tandem-borrower.${namespace}`;
const nodeLabelOf = ({ placement }: PoolPlan) => placement.nodeSelector?.[label.pool];

/** The labels that a marker and a receipt have in common. */
const loanLabels = (pools: PoolPlan[]) =>
  Object.fromEntries(pools.map((pool) => [`${loanPrefix}${nodeLabelOf(pool)}`, pool.name]));

function loansOf({ namespace, pools }: Plan): { lent: PoolPlan[]; borrowed: PoolPlan[] } {
  const labelled = pools.filter((pool) => pool.cardsPerNode > 0 && nodeLabelOf(pool));
  const isOwn = (pool: PoolPlan) => nodeLabelOf(pool) === poolLabelValue(namespace, pool.name);
  return { lent: labelled.filter(isOwn), borrowed: labelled.filter((pool) => !isOwn(pool)) };
}

/** Whether the deployer may make the cluster-wide objects. One who may not still deploys, without them. */
export async function mayRecordLoans(name: string, live: LiveCluster, parent: pulumi.Resource): Promise<boolean> {
  const { namespace, settings } = live.plan;
  const { lent, borrowed } = loansOf(live.plan);
  const needs = [
    ...(lent.length > 0
      ? ["ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding"].map((kind) =>
          reference("admissionregistration.k8s.io/v1", kind, policyName(namespace)),
        )
      : []),
    ...(borrowed.length > 0 ? [reference("rbac.authorization.k8s.io/v1", "ClusterRole", receiptName(namespace))] : []),
  ];
  if (needs.length === 0) return false;
  const answers = await Promise.all(
    needs.map((object) => live.ask((api) => api("PATCH", `${pathOf(object)}?dryRun=All`, {}))),
  );
  const denied = needs.filter((_, index) => answers[index] === unseen);
  const may = denied.length === 0;
  // A preview with read rights, or with no cluster, must show the objects that an `up` has made.
  const could = await firstValue(`${name}-loans`, String(may), parent, { renew: may });
  if (may || could === "true") return true;
  if ((await live.api) && !pulumi.runtime.isDryRun() && !settings.allow.includes(rule)) {
    await pulumi.log.warn(
      `[${rule}] You may not create a ${denied[0]?.kind}, so nothing keeps a pool's owner from destroying it while it is borrowed.\n  Run up once as somebody who may, or set allow: [${rule}].`,
    );
  }
  return false;
}

/** A ClusterRole that grants nothing: a policy can read objects of every namespace only if they belong to none. */
export function createReceipt(scope: Scope, plan: Plan): void {
  const { borrowed } = loansOf(plan);
  if (borrowed.length === 0) return;
  const labels = { ...loanLabels(borrowed), [borrowerLabel]: scope.namespace };
  new k8s.rbac.v1.ClusterRole(
    `${scope.name}-borrower`,
    { metadata: { ...metadata(scope, receiptName(scope.namespace), labels, ownerMark()), namespace: undefined } },
    scope.options,
  );
}

// In CEL. `params` is each receipt in turn, and `object` is null in a deletion.
const variables = {
  kept: "object == null ? {} : object.metadata.?labels.orValue({})",
  taken: `oldObject.metadata.?labels.orValue({}).filter(key, key.startsWith("${loanPrefix}") && key in params.metadata.labels && !(key in variables.kept))`,
};
const validation = {
  expression: [
    "size(variables.taken) == 0",
    `"${waivedLabel}" in variables.kept`,
    // Somebody deleted the owner's namespace by hand, and the marker would only keep that from ending.
    "has(namespaceObject.metadata.deletionTimestamp)",
  ].join(" || "),
  messageExpression: [
    `"[${rule}] Stack " + params.metadata.annotations["${ownerKey}"]`,
    `", in namespace " + params.metadata.labels["${borrowerLabel}"]`,
    `", borrows pool " + oldObject.metadata.labels[variables.taken[0]]`,
    `", and its next worker would never start. Destroy that stack first, or move it to another pool. To take the pool away all the same, run up once with allow: [${rule}]."`,
  ].join(" + "),
};

// Both objects spell out the server's defaults: their parts are atomic, and would conflict when an `up` is repeated.
function createPolicy(scope: Scope): pulumi.Resource {
  const name = policyName(scope.namespace);
  const clusterWide = { ...metadata(scope, name), namespace: undefined };
  const policy = new k8s.admissionregistration.v1.ValidatingAdmissionPolicy(
    `${scope.name}-${marker}`,
    {
      metadata: clusterWide,
      spec: {
        paramKind: { apiVersion: "rbac.authorization.k8s.io/v1", kind: "ClusterRole" },
        matchConstraints: {
          matchPolicy: "Equivalent",
          namespaceSelector: { matchLabels: { "kubernetes.io/metadata.name": scope.namespace } },
          objectSelector: {},
          resourceRules: [
            {
              operations: ["UPDATE", "DELETE"],
              apiGroups: [""],
              apiVersions: ["v1"],
              resources: ["configmaps"],
              resourceNames: [marker],
              scope: "Namespaced",
            },
          ],
        },
        variables: Object.entries(variables).map(([key, expression]) => ({ name: key, expression })),
        validations: [validation],
      },
    },
    scope.options,
  );
  return new k8s.admissionregistration.v1.ValidatingAdmissionPolicyBinding(
    `${scope.name}-${marker}`,
    {
      metadata: clusterWide,
      spec: {
        policyName: name,
        paramRef: {
          selector: { matchExpressions: [{ key: borrowerLabel, operator: "Exists" }] },
          parameterNotFoundAction: "Allow",
        },
        validationActions: ["Deny"],
      },
    },
    after(scope, policy),
  );
}

/**
 * Refuses to destroy the stack, or to remove a pool, while another stack borrows that pool. `members` must be all
 * the rest of the stack, as whatever it leaves out is deleted before the refusal.
 */
export function guardLentPools(stack: Scope, plan: Plan, members: pulumi.Resource[], mayRecord: boolean): void {
  const { lent } = loansOf(plan);
  const scope = { ...stack, options: after(stack, ...members) };
  const createMarker = (labels: Record<string, string>, ...needs: pulumi.Resource[]) =>
    new k8s.core.v1.ConfigMap(
      `${scope.name}-${marker}`,
      { metadata: metadata(scope, marker, labels) },
      after(scope, ...needs),
    );
  // A waiver keeps the marker and changes it: the policy outlasts it, and would refuse its deletion.
  if (plan.settings.allow.includes(rule)) createMarker({ [waivedLabel]: "true" });
  else if (lent.length > 0 && mayRecord) createMarker(loanLabels(lent), createPolicy(scope));
}
