import { isDeepStrictEqual } from "node:util";
import * as pulumi from "@pulumi/pulumi";
import type { NodeGroupPlan } from "../../plan/eks/node-groups.ts";
import { shellLine } from "../../plan/shell.ts";
import { isUnknown, valuesOf } from "../sdk/values.ts";
import * as aws from "./aws.ts";
import { createLaunchTemplate } from "./launch-template.ts";
import type { Network } from "./network.ts";
import { createRole, type Role } from "./roles.ts";
import type { AwsScope } from "./scope.ts";
import { groupZones } from "./zones.ts";

/** `NoSchedule` as the EKS API spells it: `NO_SCHEDULE`. */
const upperSnakeCase = (effect: string) => effect.replace(/\B[A-Z]/g, "_$&").toUpperCase();

export const createNodeRole = (scope: AwsScope): Role => createRole(scope, "node", "ec2");

/** What every node group of a cluster is made with. */
export interface NodeGroupContext {
  cluster: aws.Cluster;
  network: Network;
  role: Role;
  needs: pulumi.Resource[];
  /** The labels of each group that EKS could not create. */
  failed: Promise<Record<string, string>[]>;
}

/** Where AWS cannot say, no group counts as failed, and so none is replaced. */
export async function failedGroups({ options }: AwsScope, cluster: aws.Cluster): NodeGroupContext["failed"] {
  try {
    const { clusterName } = await valuesOf<{ clusterName?: string }>({ clusterName: cluster.id });
    if (!clusterName || isUnknown(clusterName)) return [];
    const { names } = await aws.getNodeGroups({ clusterName }, options);
    const all = await Promise.all(
      names.map((nodeGroupName) => aws.getNodeGroup({ clusterName, nodeGroupName }, options)),
    );
    return all.filter(({ status }) => status === "CREATE_FAILED").map(({ labels }) => labels);
  } catch {
    return [];
  }
}

export async function createNodeGroup(
  scope: AwsScope,
  { cluster, network, role, needs, failed }: NodeGroupContext,
  group: NodeGroupPlan,
): Promise<aws.NodeGroup> {
  const { pool, nodes, hasCards } = group;
  const key = pool ? `pool-${pool.name}` : "support";
  const zones = await groupZones(scope, key, group, network.zones);
  const hasFailed = (await failed).some((labels) => isDeepStrictEqual(labels, group.labels));
  const template = createLaunchTemplate(scope, key, group, cluster);
  const stock = group.os === "al2023" && !group.ami;
  const created = new aws.NodeGroup(
    `${scope.name}-${key}`,
    {
      clusterName: cluster.name,
      nodeRoleArn: role.arn,
      subnetIds: network.subnetsIn(zones),
      instanceTypes: [group.instanceType],
      capacityType: group.market === "spot" ? "SPOT" : "ON_DEMAND",
      amiType: stock ? "AL2023_x86_64_STANDARD" : "CUSTOM",
      version: stock ? cluster.version : undefined,
      launchTemplate: { id: template.id, version: template.latestVersion.apply(String) },
      scalingConfig: { minSize: nodes, desiredSize: nodes, maxSize: Math.max(1, nodes) },
      // By default EKS adds nodes before it removes any, which a quota of one node forbids.
      updateConfig: { maxUnavailable: 1, updateStrategy: hasCards ? "MINIMAL" : "DEFAULT" },
      labels: group.labels,
      taints: group.taints.map(({ key, value, effect }) => ({ key, value, effect: upperSnakeCase(effect) })),
    },
    {
      ...scope.options,
      dependsOn: [...needs, ...role.grants],
      deleteBeforeReplace: hasCards,
      // Pulumi also sets `#initerror` after a failed update, where a replacement would delete nodes that serve.
      replaceOnChanges: hasFailed ? ["#initerror"] : undefined,
    },
  );
  if (hasFailed) {
    created.urn.apply((urn) =>
      pulumi.log.warn(
        `EKS could not create the nodes of ${group.path}, and only a new group mends that. If Pulumi shows no replacement, as after a refresh, run: ${shellLine("pulumi", "up", "--replace", urn)}`,
      ),
    );
  }
  return created;
}
