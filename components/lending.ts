// Keeps a stack from taking away a pool that another stack borrows. No program runs on `pulumi destroy`, so the API
// server refuses: a ConfigMap names the pools and is deleted first, and an admission policy holds on to it.
import * as k8s from "@pulumi/kubernetes";
import type * as pulumi from "@pulumi/pulumi";
import { poolLabelValue } from "../plan/names.ts";
import type { Plan } from "../plan/types.ts";
import { label } from "../release/contract.ts";
import { after, metadata, type Place } from "./place.ts";

const rule = "pool-borrowed";
const marker = "tandem-lent-pools";
const prefix = "borrowed.tandem/";
const waivedLabel = "tandem/unguarded";

/** The borrower's Namespace and the owner's marker both have this label. */
const loan = (owner: string, pool: string): [string, string] => [`${prefix}${poolLabelValue(owner, pool)}`, pool];

/** The labels by which a stack's Namespace says whose pools it borrows. */
export const borrowerLabels = ({ pools }: Plan): Record<string, string> =>
  Object.fromEntries(
    pools.flatMap(({ name, settings: { borrow } }) => (borrow?.from ? [loan(borrow.from, name)] : [])),
  );

/** The pools with cards whose nodes or plugins go with this stack. It has cluster-wide rights for those anyway. */
const lendable = ({ namespace, pools }: Plan) =>
  pools.filter(
    ({ name, cardsPerNode, placement, nodesToLabel, plugins, settings }) =>
      cardsPerNode > 0 &&
      placement.nodeSelector?.[label.pool] === poolLabelValue(namespace, name) &&
      (nodesToLabel.length > 0 || plugins.length > 0 || settings.instanceType || settings.hybrid),
  );

// In CEL. `params` is each Namespace in turn, and `object` is null in a deletion.
const variables = {
  kept: "object == null ? {} : object.metadata.?labels.orValue({})",
  borrowed: "params.metadata.?labels.orValue({})",
  taken: `oldObject.metadata.?labels.orValue({}).filter(key, key.startsWith("${prefix}") && key in variables.borrowed && !(key in variables.kept))`,
};
const validation = {
  expression: [
    "size(variables.taken) == 0",
    `"${waivedLabel}" in variables.kept`,
    "has(params.metadata.deletionTimestamp)",
    // Somebody deleted the owner's namespace by hand, and the marker would only keep that from ending.
    "has(namespaceObject.metadata.deletionTimestamp)",
  ].join(" || "),
  messageExpression: `"[${rule}] The stack in namespace " + params.metadata.name + " borrows pool " + oldObject.metadata.labels[variables.taken[0]] + ", and its next worker would never start. Destroy that stack first, or move it to another pool. To take the pool away all the same, run up once with allow: [${rule}]."`,
};

// Both objects spell out the server's defaults: their parts are atomic, and would conflict when an `up` is repeated.
function createPolicy(place: Place): pulumi.Resource {
  const name = `${marker}.${place.namespace}`;
  const clusterWide = { ...metadata(place, name), namespace: undefined };
  const policy = new k8s.admissionregistration.v1.ValidatingAdmissionPolicy(
    `${place.name}-${marker}`,
    {
      metadata: clusterWide,
      spec: {
        paramKind: { apiVersion: "v1", kind: "Namespace" },
        matchConstraints: {
          matchPolicy: "Equivalent",
          namespaceSelector: { matchLabels: { "kubernetes.io/metadata.name": place.namespace } },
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
    place.options,
  );
  return new k8s.admissionregistration.v1.ValidatingAdmissionPolicyBinding(
    `${place.name}-${marker}`,
    {
      metadata: clusterWide,
      spec: {
        policyName: name,
        paramRef: { selector: {}, parameterNotFoundAction: "Allow" },
        validationActions: ["Deny"],
      },
    },
    after(place, policy),
  );
}

/**
 * Refuses to destroy the stack, or to remove a pool, while another stack borrows that pool. `dependsOn` must be all
 * the rest of the stack, as whatever it leaves out is deleted before the refusal.
 */
export function guardLentPools(
  place: Place,
  plan: Plan,
  dependsOn: pulumi.Input<pulumi.Resource>[],
): pulumi.Resource[] {
  const loans = Object.fromEntries(lendable(plan).map(({ name }) => loan(plan.namespace, name)));
  const waived = plan.settings.allow.includes(rule);
  if (Object.keys(loans).length === 0 && !waived) return [];
  // A waiver keeps the marker and changes it: the policy outlasts it, and would refuse its deletion.
  return [
    new k8s.core.v1.ConfigMap(
      `${place.name}-${marker}`,
      { metadata: metadata(place, marker, waived ? { [waivedLabel]: "true" } : loans) },
      after(place, ...dependsOn, ...(waived ? [] : [createPolicy(place)])),
    ),
  ];
}
