// Keeps a stack from taking away a pool that another stack borrows. No program runs on `pulumi destroy`, so the API
// server refuses: the owner has a marker that is deleted first, and the borrower has an admission policy that holds on
// to the marker for as long as that names a pool which it borrows.
import * as k8s from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";
import { poolLabelValue } from "../../plan/names.ts";
import { pathOf, reference } from "../../plan/reconcile/objects.ts";
import type { PoolPlan } from "../../plan/types/pools.ts";
import type { Plan } from "../../plan/types/stack.ts";
import { type Api, ApiError } from "../../release/api.ts";
import { label } from "../../release/contract.ts";
import { firstValue } from "../first-value.ts";
import { after, clusterWide, declare, metadata, type Scope, stackName } from "../scope.ts";
import { isPreview } from "../sdk/run.ts";

const rule = "pool-borrowed";
const marker = "tandem-lent-pools";
const waivedLabel = "tandem/unguarded";

const policyName = (namespace: string) => `tandem-borrower.${namespace}`;
const nodeLabelOf = ({ placement }: PoolPlan) => placement.nodeSelector?.[label.pool];
/** The label that the owner's marker has for a pool. */
const markerLabelOf = (pool: PoolPlan) => `borrowed.tandem/${nodeLabelOf(pool)}`;

function loansOf({ namespace, pools }: Plan): { lendable: PoolPlan[]; borrowed: PoolPlan[] } {
  const labelled = pools.filter((pool) => pool.cardsPerNode > 0 && nodeLabelOf(pool));
  const isOwn = (pool: PoolPlan) => nodeLabelOf(pool) === poolLabelValue(namespace, pool.name);
  return { lendable: labelled.filter(isOwn), borrowed: labelled.filter((pool) => !isOwn(pool)) };
}

async function mayCreatePolicy(api: Api, name: string): Promise<boolean> {
  const mayChange = (kind: string) =>
    api("PATCH", `${pathOf(reference("admissionregistration.k8s.io/v1", kind, name))}?dryRun=All`, {}).then(
      () => true,
      (error: Error) => (error instanceof ApiError && error.status === 403 ? false : Promise.reject(error)),
    );
  const answers = await Promise.all(["ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding"].map(mayChange));
  return answers.every(Boolean);
}

/** In CEL, where `object` is null in a deletion. */
function validationFor(namespace: string, pool: PoolPlan): k8s.types.input.admissionregistration.v1.Validation {
  const key = JSON.stringify(markerLabelOf(pool));
  const allowedWhen = [
    `!(${key} in oldObject.metadata.?labels.orValue({}))`,
    `${key} in variables.kept`,
    `"${waivedLabel}" in variables.kept`,
    // Somebody deleted the owner's namespace by hand, and the marker would only keep that from ending.
    "has(namespaceObject.metadata.deletionTimestamp)",
  ];
  return {
    expression: allowedWhen.join(" || "),
    message: `[${rule}] Stack ${stackName()}, in namespace ${namespace}, borrows pool ${nodeLabelOf(pool)?.split(".").at(-1)}, and its next worker would never start. Destroy that stack first, or move it to another pool. To take the pool away all the same, run up once with allow: [${rule}].`,
  };
}

// The policy spells out the server's defaults: its parts are atomic, and would conflict when an `up` is repeated.
function createPolicy(scope: Scope, borrowed: PoolPlan[]): void {
  const id = `${scope.name}-borrower`;
  const name = policyName(scope.namespace);
  const markers = {
    operations: ["UPDATE", "DELETE"],
    apiGroups: [""],
    apiVersions: ["v1"],
    resources: ["configmaps"],
    resourceNames: [marker],
    scope: "Namespaced",
  };
  const policy = declare(scope, k8s.admissionregistration.v1.ValidatingAdmissionPolicy, id, {
    metadata: metadata(clusterWide, name),
    spec: {
      matchConstraints: {
        matchPolicy: "Equivalent",
        namespaceSelector: {},
        objectSelector: {},
        resourceRules: [markers],
      },
      variables: [{ name: "kept", expression: "object == null ? {} : object.metadata.?labels.orValue({})" }],
      validations: borrowed.map((pool) => validationFor(scope.namespace, pool)),
    },
  });
  const binding = { metadata: metadata(clusterWide, name), spec: { policyName: name, validationActions: ["Deny"] } };
  declare(scope, k8s.admissionregistration.v1.ValidatingAdmissionPolicyBinding, id, binding, after(scope, policy));
}

/** The borrower's side. A deployer who may not create a policy still deploys, without one. */
export async function guardBorrowedPools(scope: Scope, plan: Plan): Promise<void> {
  const { borrowed } = loansOf(plan);
  if (borrowed.length === 0) return;
  const { api } = scope.declarations.cluster;
  const isWaived = plan.settings.allow.includes(rule);
  const may = api !== undefined && (await mayCreatePolicy(api, policyName(scope.namespace)));
  // A preview with read rights, or with no cluster, must show the policy that an earlier `up` has made.
  const could = await firstValue(`${scope.name}-loans`, String(may), scope.options.parent as pulumi.Resource, may);
  if (may || could === "true") return createPolicy(scope, borrowed);
  if (!api || isPreview() || isWaived) return;
  await pulumi.log.warn(
    `[${rule}] You may not create a ValidatingAdmissionPolicy, so nothing keeps a pool's owner from destroying it while it is borrowed.\n  Run up once as somebody who may, or set allow: [${rule}].`,
  );
}

/** The owner's side. Call it last, as whatever the marker does not depend on is deleted before the refusal. */
export function markLentPools(scope: Scope, plan: Plan): void {
  const { lendable } = loansOf(plan);
  // A waiver keeps the marker and changes it, as a borrower's policy would refuse its deletion.
  const isWaived = plan.settings.allow.includes(rule);
  if (lendable.length === 0 && !isWaived) return;
  const poolLabels = Object.fromEntries(lendable.map((pool) => [markerLabelOf(pool), pool.name]));
  const inputs = { metadata: metadata(scope, marker, isWaived ? { [waivedLabel]: "true" } : poolLabels) };
  declare(scope, k8s.core.v1.ConfigMap, `${scope.name}-${marker}`, inputs, after(scope, ...scope.declarations.members));
}
