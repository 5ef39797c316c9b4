// The package's `./eks` entry point.
import * as k8s from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";
import { createdVpc, isEks, stackTag } from "../../plan/eks/cluster.ts";
import { shellLine } from "../../plan/shell.ts";
import type { Plan } from "../../plan/stack/types.ts";
import { type Cluster, providerDefaults } from "../cluster.ts";
import { refuseChange } from "../first-value.ts";
import { createGuard } from "../protection.ts";
import { refusalText } from "../refuse.ts";
import { createNodeAddons, createServiceAddons, createVolumeRole } from "./addons.ts";
import * as aws from "./aws.ts";
import { admit, createAccess, createControlPlane } from "./control-plane.ts";
import { cliFlags, configuredCredentials, type Credentials, kubeconfigOf } from "./credentials.ts";
import { createHybrid, type HybridOutputs } from "./hybrid.ts";
import { networkFor } from "./network.ts";
import { createNodeGroups } from "./node-groups.ts";
import { awsRefusal, type AwsScope } from "./scope.ts";
import { createStorageClass } from "./storage.ts";

export interface EksClusterArgs {
  /** A plan whose settings have `cluster.eks`. */
  plan: Plan;
  /** Default: the stack's `aws:profile` and `aws:allowedAccountIds`. */
  credentials?: Credentials;
}

export interface EksCluster extends Cluster {
  outputs: {
    /** `connect` is the command that adds the cluster to your kubeconfig. */
    cluster: { name: pulumi.Output<string>; region: string; connect: pulumi.Output<string> };
    /** Secret. */
    kubeconfig: pulumi.Output<string>;
    hybrid?: HybridOutputs;
  };
}

function createAwsScope(
  name: string,
  plan: AwsScope["plan"],
  credentials: Credentials,
  parent: pulumi.Resource,
): AwsScope {
  const { eks } = plan.settings.cluster;
  const shape = `${eks.region} with ${createdVpc(eks) ?? "your own VPC"} and Services in ${eks.serviceCidr}`;
  // Named like the record of a cluster that exists, so that a move between the two kinds is refused too.
  const unmoved = refuseChange(`${name}-cluster`, {
    value: shape,
    waived: false,
    refusal: (first) =>
      refusalText(
        "eks-fixed",
        "cluster.eks",
        `This stack is ${first.includes(" ") ? `in ${first}` : "on a cluster that it did not create"}, and ${shape} would be another cluster. Change it back, or destroy the stack first.`,
      ),
  });
  const tags = { Name: plan.namespace, ...eks.tags, [stackTag]: `${pulumi.getProject()}/${pulumi.getStack()}` };
  const provider = new aws.Provider(
    name,
    { ...credentials, region: eks.region, defaultTags: { tags } },
    { parent, dependsOn: unmoved },
  );
  return { name, plan, eks, tags, options: { parent, provider } };
}

/**
 * Creates the plan's cluster, from the VPC to the node groups. Give the result's `provider` and `dependsOn` to a
 * `ServingStack`. It is a function, as what it creates depends on what AWS answers.
 */
export async function createEksCluster(
  name: string,
  { plan, credentials }: EksClusterArgs,
  options?: pulumi.ComponentResourceOptions,
): Promise<EksCluster> {
  if (!isEks(plan))
    throw awsRefusal("required", "cluster.eks", "These settings ask for no cluster. Set cluster.eks.region.");
  const { eks } = plan.settings.cluster;
  credentials ??= configuredCredentials(eks.region);
  const parent = new pulumi.ComponentResource("tandem:eks:Cluster", name, {}, options);
  const scope = createAwsScope(name, plan, credentials, parent);
  const [network, caller] = await Promise.all([networkFor(scope), aws.getCallerIdentity({}, scope.options)]);

  const cluster = createControlPlane(scope, network);
  const access = createAccess(scope, cluster, caller.arn);
  const volumeRole = createVolumeRole(scope);
  const nodesNeed = [...createNodeAddons(scope, cluster), ...volumeRole.grants];
  const groups = await createNodeGroups(scope, cluster, network, nodesNeed);
  const addons = createServiceAddons(scope, cluster, volumeRole, groups[0] as aws.NodeGroup);
  const hybrid = eks.hybrid && createHybrid(scope, eks.hybrid, cluster, network, caller.accountId);
  const callers = [
    ...(eks.endpoint === "private" ? (eks.allowedCidrs ?? network.cidrs) : []),
    ...(eks.hybrid ? [...eks.hybrid.nodeCidrs, ...eks.hybrid.podCidrs] : []),
  ];
  const openings = admit(scope, cluster, callers, "tcp", 443);

  const flags = cliFlags(eks.region, credentials);
  const kubeconfig = kubeconfigOf(cluster, flags);
  // Every Kubernetes object depends on its provider, and so is deleted while all of this still works.
  const provider = new k8s.Provider(
    name,
    { ...providerDefaults, kubeconfig },
    { parent, dependsOn: [...access, ...openings, ...groups, ...addons, ...(hybrid?.needs ?? [])] },
  );
  const connect = cluster.name.apply((each) => shellLine("aws", "eks", "update-kubeconfig", "--name", each, ...flags));
  const storageClass = createStorageClass(name, { parent, provider });
  // Beside the cluster's component, as a child could not depend on all of it.
  const protect = plan.settings.protect || options?.protect;
  createGuard(`${name}-cluster`, [parent], { parent: options?.parent, protect });
  return {
    provider,
    dependsOn: [storageClass],
    context: cluster.arn,
    outputs: {
      cluster: { name: cluster.name, region: eks.region, connect },
      kubeconfig,
      ...(hybrid && { hybrid: hybrid.outputs }),
    },
  };
}
