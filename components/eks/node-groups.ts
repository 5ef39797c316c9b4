import type * as pulumi from "@pulumi/pulumi";
import { nodeGroupsOf } from "../../plan/eks/node-groups.ts";
import * as aws from "./aws.ts";
import { createLaunchTemplate } from "./launch-template.ts";
import type { Network } from "./network.ts";
import { createRole } from "./roles.ts";
import type { AwsScope } from "./scope.ts";
import { groupZones } from "./zones.ts";

const nodePolicies = ["AmazonEKSWorkerNodePolicy", "AmazonEC2ContainerRegistryPullOnly", "AmazonEKS_CNI_Policy"];

/** `NoSchedule` as the EKS API spells it: `NO_SCHEDULE`. */
const shouted = (effect: string) => effect.replace(/\B[A-Z]/g, "_$&").toUpperCase();

/** The support nodes' group, then one for each pool with an instance type. */
export function createNodeGroups(
  scope: AwsScope,
  cluster: aws.Cluster,
  network: Network,
  needs: pulumi.Resource[],
): Promise<aws.NodeGroup[]> {
  const role = createRole(scope, "node", "ec2", nodePolicies);
  return Promise.all(
    nodeGroupsOf(scope.plan).map(async (group) => {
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
    }),
  );
}
