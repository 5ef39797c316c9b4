import type * as pulumi from "@pulumi/pulumi";
import type { NodeGroupPlan } from "../../plan/eks/node-groups.ts";
import * as aws from "./aws.ts";
import { createLaunchTemplate } from "./launch-template.ts";
import type { Network } from "./network.ts";
import { createRole, type Role } from "./roles.ts";
import type { AwsScope } from "./scope.ts";
import { groupZones } from "./zones.ts";

const nodePolicies = ["AmazonEKSWorkerNodePolicy", "AmazonEC2ContainerRegistryPullOnly", "AmazonEKS_CNI_Policy"];

/** `NoSchedule` as the EKS API spells it: `NO_SCHEDULE`. */
const shouted = (effect: string) => effect.replace(/\B[A-Z]/g, "_$&").toUpperCase();

export const createNodeRole = (scope: AwsScope): Role => createRole(scope, "node", "ec2", nodePolicies);

/** What every node group of a cluster is made with. */
export interface NodeHome {
  cluster: aws.Cluster;
  network: Network;
  role: Role;
  needs: pulumi.Resource[];
}

export async function createNodeGroup(
  scope: AwsScope,
  { cluster, network, role, needs }: NodeHome,
  group: NodeGroupPlan,
): Promise<aws.NodeGroup> {
  const { pool, nodes, hasCards } = group;
  const key = pool ? `pool-${pool.name}` : "support";
  const template = createLaunchTemplate(scope, key, group, cluster);
  const stock = group.os === "al2023" && !group.ami;
  return new aws.NodeGroup(
    `${scope.name}-${key}`,
    {
      clusterName: cluster.name,
      nodeRoleArn: role.arn,
      subnetIds: network.subnetsIn(await groupZones(scope, key, group, network.zones)),
      instanceTypes: [group.instanceType],
      capacityType: group.market === "spot" ? "SPOT" : "ON_DEMAND",
      amiType: stock ? "AL2023_x86_64_STANDARD" : "CUSTOM",
      version: stock ? cluster.version : undefined,
      launchTemplate: { id: template.id, version: template.latestVersion.apply(String) },
      scalingConfig: { minSize: nodes, desiredSize: nodes, maxSize: Math.max(1, nodes) },
      // By default EKS adds nodes before it removes any, which a quota of one node forbids.
      updateConfig: { maxUnavailable: 1, updateStrategy: hasCards ? "MINIMAL" : "DEFAULT" },
      labels: group.labels,
      taints: group.taints.map(({ key, value, effect }) => ({ key, value, effect: shouted(effect) })),
    },
    { ...scope.options, dependsOn: [...needs, ...role.grants], deleteBeforeReplace: hasCards },
  );
}
