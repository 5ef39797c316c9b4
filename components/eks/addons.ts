import type * as pulumi from "@pulumi/pulumi";
import { kubernetesVersion, supportLabels } from "../../plan/eks/cluster.ts";
import * as aws from "./aws.ts";
import { createRole, type Role } from "./roles.ts";
import { firstAnswer, type AwsScope } from "./scope.ts";

interface Addon {
  values?: object;
  identities?: { serviceAccount: string; roleArn: pulumi.Input<string> }[];
  /** Leave it running when its add-on is deleted, until its nodes go. */
  preserve?: boolean;
  dependsOn?: pulumi.Resource[];
}

/** At the version that was EKS's default when the cluster came to its Kubernetes version. */
function createAddon(scope: AwsScope, cluster: aws.Cluster, addonName: string, addon: Addon = {}): aws.Addon {
  const version = kubernetesVersion(scope.eks);
  const offered = aws.getAddonVersion({ addonName, kubernetesVersion: version }, scope.options);
  return new aws.Addon(
    `${scope.name}-${addonName}`,
    {
      clusterName: cluster.name,
      addonName,
      addonVersion: firstAnswer(
        scope,
        `${addonName}-${version}`,
        offered.then((each) => each.version),
      ),
      configurationValues: addon.values && JSON.stringify(addon.values),
      podIdentityAssociations: addon.identities,
      preserve: addon.preserve,
      resolveConflictsOnCreate: "OVERWRITE",
      resolveConflictsOnUpdate: "OVERWRITE",
    },
    { ...scope.options, dependsOn: addon.dependsOn },
  );
}

/** The add-ons without which no node becomes ready. */
export const createNodeAddons = (scope: AwsScope, cluster: aws.Cluster): pulumi.Resource[] => [
  createAddon(scope, cluster, "vpc-cni", {
    // Otherwise EKS accepts NetworkPolicies and ignores them.
    values: { enableNetworkPolicy: "true", env: { ADDITIONAL_ENI_TAGS: JSON.stringify(scope.tags) } },
  }),
  createAddon(scope, cluster, "kube-proxy"),
  createAddon(scope, cluster, "eks-pod-identity-agent"),
];

export const createVolumeRole = (scope: AwsScope): Role =>
  createRole(scope, "volumes", "pods.eks", {
    Action: ["sts:AssumeRole", "sts:TagSession"],
  });

/**
 * These become ready only once they have nodes, and stay off hybrid ones, whose pods the cloud cannot dial. The driver
 * deletes a volume some time after its claim, so both run for as long as they can.
 */
export function createServiceAddons(
  scope: AwsScope,
  cluster: aws.Cluster,
  role: Role,
  support: pulumi.Resource,
): pulumi.Resource[] {
  const dns = createAddon(scope, cluster, "coredns", {
    values: { nodeSelector: supportLabels },
    preserve: true,
    dependsOn: [support],
  });
  const volumes = createAddon(scope, cluster, "aws-ebs-csi-driver", {
    values: { controller: { nodeSelector: supportLabels, extraVolumeTags: scope.tags } },
    identities: [{ serviceAccount: "ebs-csi-controller-sa", roleArn: role.arn }],
    preserve: true,
    dependsOn: [dns],
  });
  return [dns, volumes];
}
