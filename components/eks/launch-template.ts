import * as pulumi from "@pulumi/pulumi";
import { rootDevices, ubuntuImageParameter } from "../../catalog/eks.ts";
import { kubernetesVersion } from "../../plan/eks/cluster.ts";
import type { NodeGroupPlan } from "../../plan/eks/node-groups.ts";
import { userData } from "../../plan/eks/user-data.ts";
import { unknownId } from "../../settings/eks/schema.ts";
import * as aws from "./aws.ts";
import { awsRefusal, type AwsScope, firstAnswer } from "./scope.ts";

/** A lookup that must succeed once. What it found may be withdrawn later, while its nodes still run. */
function lookUpOnce(scope: AwsScope, key: string, lookup: Promise<string>, path: string, advice: string) {
  const result = lookup.then(
    (answer) => ({ answer, failure: "" }),
    (error: Error) => ({ answer: "", failure: error.message }),
  );
  return firstAnswer(scope, key, pulumi.output(result).answer).apply(async (answer) => {
    if (answer) return answer;
    throw awsRefusal("node-image", path, `${advice} ${(await result).failure}`);
  });
}

/** The image, where EKS does not choose it, and the device that it boots from. */
function imageOf(scope: AwsScope, key: string, { ami, os, path }: NodeGroupPlan) {
  const { eks, options } = scope;
  if (ami?.endsWith(unknownId)) return { imageId: ami, deviceName: rootDevices[os] };
  if (ami) {
    const found = aws.getAmi({ filters: [{ name: "image-id", values: [ami] }], includeDeprecated: true }, options);
    const device = found.then(({ rootDeviceName }) => rootDeviceName || rootDevices[os]);
    const advice = `This account finds no image ${ami} in ${eks.region}. Build one as docs/aws.md says, and set its id.`;
    return { imageId: ami, deviceName: lookUpOnce(scope, `${key}-${ami}`, device, `${path}.ami`, advice) };
  }
  if (os !== "ubuntu") return { deviceName: rootDevices[os] };
  const version = kubernetesVersion(eks);
  const newest = aws
    .getParameter({ name: ubuntuImageParameter(version) }, options)
    .then(({ insecureValue }) => insecureValue);
  const advice = `No Ubuntu image for EKS ${version} was found. Set ami, or another cluster.eks.version.`;
  const imageId = lookUpOnce(scope, `${key}-ubuntu-${version}`, newest, `${path}.os`, advice);
  return { imageId, deviceName: rootDevices[os] };
}

/** An EFA interface on each network card. */
function createFabric(scope: AwsScope, label: string, cards: number, cluster: aws.Cluster) {
  const { vpcId, clusterSecurityGroupId } = cluster.vpcConfig;
  // EFA's traffic is not IP, so only a rule that names the group itself lets it out.
  const fromSameGroup = [{ protocol: "-1", fromPort: 0, toPort: 0, self: true }];
  const peers = new aws.SecurityGroup(label, { vpcId, ingress: fromSameGroup, egress: fromSameGroup }, scope.options);
  return {
    networkInterfaces: Array.from({ length: cards }, (_, card) => ({
      interfaceType: "efa",
      networkCardIndex: card,
      deviceIndex: card === 0 ? 0 : 1,
      // EKS adds the cluster's security group only to a template that names none.
      securityGroups: [clusterSecurityGroupId, peers.id],
      deleteOnTermination: "true",
    })),
  };
}

export function createLaunchTemplate(
  scope: AwsScope,
  key: string,
  group: NodeGroupPlan,
  cluster: aws.Cluster,
): aws.LaunchTemplate {
  const label = `${scope.name}-${key}`;
  const { imageId, deviceName } = imageOf(scope, key, group);
  const address = pulumi.output({
    name: cluster.name,
    apiServerEndpoint: cluster.endpoint,
    certificateAuthority: cluster.certificateAuthority.data,
    cidr: scope.eks.serviceCidr,
  });
  const ebs = { volumeType: "gp3", volumeSize: group.diskGiB, encrypted: "true", deleteOnTermination: "true" };
  const groupName =
    group.placementGroup === true
      ? new aws.PlacementGroup(label, { strategy: "cluster" }, scope.options).name
      : group.placementGroup;
  return new aws.LaunchTemplate(
    label,
    {
      imageId,
      userData: address.apply((known) => {
        const text = userData(group, known);
        return text && Buffer.from(text).toString("base64");
      }),
      blockDeviceMappings: [{ deviceName, ebs }],
      // One hop keeps pods from the node's credentials.
      metadataOptions: { httpEndpoint: "enabled", httpTokens: "required", httpPutResponseHopLimit: 1 },
      capacityReservationSpecification: group.reservation
        ? { capacityReservationTarget: { capacityReservationId: group.reservation } }
        : undefined,
      placement: groupName ? { groupName } : undefined,
      tagSpecifications: ["instance", "volume", "network-interface"].map((resourceType) => ({
        resourceType,
        tags: scope.tags,
      })),
      ...(group.efaCards > 0 && createFabric(scope, label, group.efaCards, cluster)),
    },
    scope.options,
  );
}
