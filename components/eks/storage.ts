import * as k8s from "@pulumi/kubernetes";
import type * as pulumi from "@pulumi/pulumi";
import { volumeWaitLabels, volumeWaitName, volumeWaitPod } from "../../plan/pods/volume-wait.ts";
import type { Plan } from "../../plan/types/stack.ts";
import { after, clusterWide, metadata } from "../scope.ts";

/** A new EKS cluster has no default class. This file imports nothing of AWS, as `tandem render` loads it too. */
export const createStorageClass = (name: string, options?: pulumi.CustomResourceOptions): k8s.storage.v1.StorageClass =>
  new k8s.storage.v1.StorageClass(
    `${name}-gp3`,
    {
      metadata: { name: "gp3", annotations: { "storageclass.kubernetes.io/is-default-class": "true" } },
      provisioner: "ebs.csi.aws.com",
      parameters: { type: "gp3", encrypted: "true" },
      reclaimPolicy: "Delete",
      volumeBindingMode: "WaitForFirstConsumer",
      allowVolumeExpansion: true,
    },
    options,
  );

/** What depends on this is deleted before it, and its own deletion lasts until their volumes are gone. */
export function createVolumeWait(
  name: string,
  plan: Plan,
  options: pulumi.CustomResourceOptions = {},
): pulumi.Resource {
  const scope = { name: `${name}-volume-wait`, namespace: "kube-system", options };
  const { namespace } = scope;
  const named = metadata(clusterWide, volumeWaitName);
  const rules = [{ apiGroups: [""], resources: ["persistentvolumes", "persistentvolumeclaims"], verbs: ["list"] }];
  const role = new k8s.rbac.v1.ClusterRole(scope.name, { metadata: named, rules }, options);
  const roleRef = { apiGroup: "rbac.authorization.k8s.io", kind: "ClusterRole", name: role.metadata.name };
  const subjects = [{ kind: "ServiceAccount", name: volumeWaitName, namespace }];
  const access = [
    new k8s.core.v1.ServiceAccount(scope.name, { metadata: metadata(scope, volumeWaitName) }, options),
    new k8s.rbac.v1.ClusterRoleBinding(scope.name, { metadata: named, roleRef, subjects }, options),
  ];
  return new k8s.apps.v1.Deployment(
    scope.name,
    {
      // Not `skipAwait`, under which a destroy would not wait either.
      metadata: metadata(scope, volumeWaitName, volumeWaitLabels, { "pulumi.com/waitFor": "jsonpath={.metadata.uid}" }),
      spec: { replicas: 1, selector: { matchLabels: volumeWaitLabels }, template: volumeWaitPod(plan) },
    },
    after(scope, ...access),
  );
}
