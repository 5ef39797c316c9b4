// The rights that a stack with `cluster.eks` needs in AWS. The EKS tests hold every call that they see to these.

export interface Statement {
  Effect: "Allow";
  Action: string[];
  Resource: string[];
  Condition?: Record<string, Record<string, string[]>>;
}

export interface Policy {
  Version: "2012-10-17";
  Statement: Statement[];
}

export const iamPolicy = (...Statement: Statement[]): Policy => ({ Version: "2012-10-17", Statement });

/** `actions` are one service's, with spaces between them. */
export const allow = (
  service: string,
  actions: string,
  Resource = ["*"],
  Condition?: Statement["Condition"],
): Statement => ({
  Effect: "Allow",
  Action: actions.split(/\s+/).map((action) => `${service}:${action}`),
  Resource,
  ...(Condition && { Condition }),
});

/** AWS's own policies, for each role that a cluster has. */
export const managedPolicies = {
  cluster: ["AmazonEKSClusterPolicy"],
  node: ["AmazonEKSWorkerNodePolicy", "AmazonEC2ContainerRegistryPullOnly", "AmazonEKS_CNI_Policy"],
  volumes: ["AmazonEBSCSIDriverPolicyV2"],
  hybrid: ["AmazonSSMManagedInstanceCore", "AmazonEC2ContainerRegistryPullOnly"],
};

export const managedPolicyArn = (name: string): string => `arn:aws:iam::aws:policy/${name}`;

/** Enough for a preview, a refresh, and a `tandem reap` that only lists. It changes nothing. */
export const readPolicy = (): Policy =>
  iamPolicy(
    allow("ec2", "Describe* GetTransitGatewayRouteTableAssociations GetTransitGatewayRouteTablePropagations"),
    // The provider asks this of every image that it looks up, as it does a pool's `ami`.
    allow("ec2", "GetInstanceUefiData"),
    allow("eks", "Describe* List*"),
    allow("iam", "GetRole GetRolePolicy ListAttachedRolePolicies ListRolePolicies"),
    allow("servicequotas", "GetAWSDefaultServiceQuota GetServiceQuota"),
    allow("ssm", "DescribeActivations"),
    allow("ssm", "GetParameter", ["arn:aws:ssm:*::parameter/aws/service/canonical/*"]),
    allow("tag", "GetResources"),
  );

/** Enough for `up` and `destroy`. `clusters` are the names of the components, which start their roles' names. */
export function deployPolicy(clusters = ["tandem"]): Policy {
  const roles = clusters.map((name) => `arn:aws:iam::*:role/${name}-*`);
  const attachable = [...new Set(Object.values(managedPolicies).flat())].map(managedPolicyArn);
  return iamPolicy(
    ...readPolicy().Statement,
    allow(
      "ec2",
      // EKS checks that whoever gives it a launch template may run instances.
      `CreateTags DeleteTags RunInstances
      CreateVpc ModifyVpcAttribute DeleteVpc CreateSubnet ModifySubnetAttribute DeleteSubnet
      CreateInternetGateway AttachInternetGateway DetachInternetGateway DeleteInternetGateway
      AllocateAddress DisassociateAddress ReleaseAddress CreateNatGateway DeleteNatGateway
      CreateRouteTable AssociateRouteTable ReplaceRouteTableAssociation DisassociateRouteTable DeleteRouteTable
      CreateRoute ReplaceRoute DeleteRoute
      CreateSecurityGroup AuthorizeSecurityGroupIngress AuthorizeSecurityGroupEgress
      RevokeSecurityGroupIngress RevokeSecurityGroupEgress DeleteSecurityGroup
      CreateLaunchTemplate CreateLaunchTemplateVersion ModifyLaunchTemplate DeleteLaunchTemplate
      CreatePlacementGroup DeletePlacementGroup AttachVpnGateway DetachVpnGateway
      CreateTransitGatewayVpcAttachment ModifyTransitGatewayVpcAttachment DeleteTransitGatewayVpcAttachment
      AssociateTransitGatewayRouteTable DisassociateTransitGatewayRouteTable
      EnableTransitGatewayRouteTablePropagation DisableTransitGatewayRouteTablePropagation`,
    ),
    allow(
      "eks",
      `TagResource UntagResource CreateCluster UpdateClusterConfig UpdateClusterVersion DeleteCluster
      CreateNodegroup UpdateNodegroupConfig UpdateNodegroupVersion DeleteNodegroup CreateAddon UpdateAddon DeleteAddon
      CreateAccessEntry UpdateAccessEntry DeleteAccessEntry AssociateAccessPolicy DisassociateAccessPolicy
      CreatePodIdentityAssociation UpdatePodIdentityAssociation DeletePodIdentityAssociation`,
    ),
    allow("ssm", "CreateActivation AddTagsToResource DeleteActivation"),
    allow(
      "iam",
      `CreateRole TagRole UntagRole UpdateAssumeRolePolicy PutRolePolicy DeleteRolePolicy DetachRolePolicy
      ListInstanceProfilesForRole RemoveRoleFromInstanceProfile DeleteRole PassRole`,
      roles,
    ),
    allow("iam", "AttachRolePolicy", roles, { ArnEquals: { "iam:PolicyARN": attachable } }),
    // The first cluster, node group and attachment of an account each make one.
    allow("iam", "CreateServiceLinkedRole", ["*"], {
      StringEquals: {
        "iam:AWSServiceName": ["eks", "eks-nodegroup", "transitgateway"].map((service) => `${service}.amazonaws.com`),
      },
    }),
  );
}
