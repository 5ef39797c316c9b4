import type * as pulumi from "@pulumi/pulumi";
import { kubernetesVersion } from "../../plan/eks/cluster.ts";
import * as aws from "./aws.ts";
import type { Network } from "./network.ts";
import { createRole } from "./roles.ts";
import { awsRefusal, firstAnswer, type AwsScope } from "./scope.ts";

export function createControlPlane(scope: AwsScope, network: Network): aws.Cluster {
  const { eks, plan } = scope;
  const { hybrid, allowedCidrs } = eks;
  const role = createRole(scope, "cluster", "eks");
  const isPublic = eks.endpoint === "public";
  // Hybrid nodes need exactly one of the two endpoints. With only the public one, the cloud's nodes use it too.
  const isPrivate = !isPublic || !hybrid;
  const cloudNodeCidrs = !isPrivate && network.publicIp ? [network.publicIp.apply((address) => `${address}/32`)] : [];
  return new aws.Cluster(
    scope.name,
    {
      version: kubernetesVersion(eks),
      roleArn: role.arn,
      vpcConfig: {
        subnetIds: network.controlPlaneSubnets,
        endpointPublicAccess: isPublic,
        endpointPrivateAccess: isPrivate,
        publicAccessCidrs: isPublic ? (allowedCidrs ? [...allowedCidrs, ...cloudNodeCidrs] : ["0.0.0.0/0"]) : undefined,
      },
      kubernetesNetworkConfig: { serviceIpv4Cidr: eks.serviceCidr },
      remoteNetworkConfig: hybrid && {
        remoteNodeNetworks: { cidrs: hybrid.nodeCidrs },
        remotePodNetworks: { cidrs: hybrid.podCidrs },
      },
      // A change to either of the two bootstrap flags would replace the cluster.
      accessConfig: { authenticationMode: "API", bootstrapClusterCreatorAdminPermissions: true },
      bootstrapSelfManagedAddons: false,
      deletionProtection: plan.settings.protect,
    },
    { ...scope.options, dependsOn: [...role.grants, ...network.routes], protect: plan.settings.protect },
  );
}

/** Opens a port of the cluster's own security group, which its private endpoint and its nodes are in. */
export function openPort(
  { name, options }: AwsScope,
  cluster: aws.Cluster,
  cidrs: string[],
  protocol: "tcp" | "udp",
  port: number,
): pulumi.Resource[] {
  const securityGroupId = cluster.vpcConfig.clusterSecurityGroupId;
  // Each range has a rule of its own, so that a change to the list never closes the others.
  return [...new Set(cidrs)].map(
    (cidr) =>
      new aws.SecurityGroupRule(
        `${name}-${protocol}-${port}-${cidr}`,
        { type: "ingress", securityGroupId, protocol, fromPort: port, toPort: port, cidrBlocks: [cidr] },
        options,
      ),
  );
}

/** An account and a name. The ARN of a role's session has both, but not the role's path. */
function identityOf(arn: string): string {
  const [, account, kind, path = ""] = /::(\d+):([\w-]+)\/(.*)/.exec(arn) ?? [];
  const parts = path.split("/");
  return kind === "assumed-role" ? `${account} role ${parts[0]}` : `${account} ${kind} ${parts.at(-1)}`;
}

/** Lets the administrators and the role of previews in. */
export function createAccess(scope: AwsScope, cluster: aws.Cluster, caller: string): pulumi.Resource[] {
  const { name, eks, options } = scope;
  const creator = firstAnswer(scope, "creator", identityOf(caller));
  const grant = (arn: string, principalArn: pulumi.Input<string>, access: string) => {
    const entry = new aws.AccessEntry(
      `${name}-${arn.split("::")[1]}`,
      { clusterName: cluster.name, principalArn },
      options,
    );
    return new aws.AccessPolicyAssociation(
      `${name}-${arn.split("::")[1]}-${access}`,
      {
        clusterName: cluster.name,
        principalArn: entry.principalArn,
        policyArn: `arn:aws:eks::aws:cluster-access-policy/${access}`,
        accessScope: { type: "cluster" },
      },
      options,
    );
  };
  // EKS would refuse a second entry, but only after it has made the cluster.
  const notCreator = (arn: string) =>
    creator.apply((first) => {
      if (first !== identityOf(arn)) return arn;
      throw awsRefusal(
        "eks-creator",
        "cluster.eks.admins",
        `${arn} administers the cluster as its creator. Remove it.`,
      );
    });
  return [
    ...[...new Set(eks.admins)].map((arn) => grant(arn, notCreator(arn), "AmazonEKSClusterAdminPolicy")),
    ...(eks.previewRole ? [grant(eks.previewRole, eks.previewRole, "AmazonEKSAdminViewPolicy")] : []),
  ];
}
