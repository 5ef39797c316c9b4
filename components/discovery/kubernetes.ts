import * as k8s from "@pulumi/kubernetes";
import type { Plan } from "../../plan/types/stack.ts";
import { createAccount } from "../access.ts";
import type { Dependency } from "../deployment/declarations.ts";
import { declare, type Scope } from "../scope.ts";

const group = "nvidia.com";
const plural = "dynamoworkermetadatas";

/** Dynamo sees a pod only while it is a ready endpoint of a Service with these labels. */
export const discoveryLabels = {
  "nvidia.com/dynamo-discovery-backend": "kubernetes",
  "nvidia.com/dynamo-discovery-enabled": "true",
};

/** What Dynamo needs to keep its directory in the API server, as its operator would install it. */
export function createKubernetesDiscovery(scope: Scope, { names, settings }: Plan): Dependency[] {
  const read = ["get", "list", "watch"];
  const account = createAccount(scope, names.discovery, [
    { apiGroups: [""], resources: ["pods", "endpoints"], verbs: read },
    { apiGroups: ["discovery.k8s.io"], resources: ["endpointslices"], verbs: read },
    { apiGroups: [group], resources: [plural], verbs: [...read, "create", "update", "patch", "delete"] },
  ]);
  if (!settings.installDiscoveryCrd) return account;
  const data = { type: "object", x_kubernetes_preserve_unknown_fields: true };
  const openAPIV3Schema = { type: "object", properties: { spec: { type: "object", properties: { data } } } };
  const crd = declare(
    scope,
    k8s.apiextensions.v1.CustomResourceDefinition,
    `${scope.name}-${plural}`,
    {
      metadata: { name: `${plural}.${group}` },
      spec: {
        group,
        scope: "Namespaced",
        names: { kind: "DynamoWorkerMetadata", plural, singular: "dynamoworkermetadata" },
        versions: [{ name: "v1alpha1", served: true, storage: true, schema: { openAPIV3Schema } }],
      },
    },
    // Every stack in the cluster shares the definition, and deleting it would take all their workers out of discovery.
    { ...scope.options, retainOnDelete: true },
  );
  return [...account, crd];
}
