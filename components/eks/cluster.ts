import * as k8s from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";
import { createdVpc, isEks, ownTags } from "../../plan/eks/cluster.ts";
import { nodeGroupsOf } from "../../plan/eks/node-groups.ts";
import { shellLine } from "../../plan/shell.ts";
import type { Plan } from "../../plan/types/stack.ts";
import type { Tree } from "../../settings/merge.ts";
import { type Destination, providerDefaults } from "../cluster.ts";
import { refuseChange } from "../first-value.ts";
import type { StackSettings } from "../inputs/plain.ts";
import { type Planned, planSettings } from "../inputs/plan.ts";
import { planStandalone } from "../inputs/standalone.ts";
import type { ClusterInputs } from "../inputs/types.ts";
import { isUnknown, valuesOf } from "../sdk/values.ts";
import type { NodeSource, PoolNodes } from "../pools/node-source.ts";
import { createGuard } from "../protection.ts";
import { refusalText } from "../refuse.ts";
import { after } from "../scope.ts";
import { createNodeAddons, createServiceAddons, createVolumeRole } from "./addons.ts";
import * as aws from "./aws.ts";
import { openPort, createAccess, createControlPlane } from "./control-plane.ts";
import { cliFlags, configuredCredentials, type Credentials, kubeconfigOf } from "./credentials.ts";
import { createHybrid, type HybridOutputs } from "./hybrid.ts";
import { networkFor } from "./network.ts";
import { createNodeGroup, createNodeRole, failedGroups } from "./node-groups.ts";
import { warnOfQuotas } from "./quotas.ts";
import { awsRefusal, type AwsScope } from "./scope.ts";
import { createStorageClass, createVolumeWait } from "./storage.ts";

export interface ClusterArgs extends ClusterInputs {
  /**
   * The settings of the one `ServingStack` that will run on it. The cluster then makes the node groups of those pools,
   * and is named and tagged as by that stack's own file. Default: none, and each `NodePool` makes its own.
   */
  serves?: StackSettings;
}

interface EksOutputs extends Record<string, unknown> {
  /** `connect` is the command that adds the cluster to your kubeconfig. */
  cluster: { name: pulumi.Output<string>; region: string; connect: pulumi.Output<string> };
  /** Secret. */
  kubeconfig: pulumi.Output<string>;
  hybrid?: HybridOutputs;
}

async function createAwsScope(
  name: string,
  plan: AwsScope["plan"],
  credentials: Credentials,
  options: Omit<AwsScope["options"], "provider"> & { provider?: pulumi.ProviderResource },
): Promise<AwsScope> {
  const { eks } = plan.settings.cluster;
  const shape = `${eks.region} with ${createdVpc(eks) ?? "your own VPC"} and Services in ${eks.serviceCidr}`;
  // Named like the record of a cluster that exists, so that a move between the two kinds is refused too.
  const placeRecord = await refuseChange(`${name}-cluster`, {
    value: shape,
    waived: false,
    refusal: (first) =>
      refusalText(
        "eks-fixed",
        "cluster.eks",
        `This stack is ${first.includes(" ") ? `in ${first}` : "on a cluster that it did not create"}, and ${shape} would be another cluster. Change it back, or destroy the stack first.`,
      ),
  });
  const tags = { Name: plan.namespace, ...ownTags(eks, pulumi.getProject(), pulumi.getStack()) };
  const { parent, provider: given } = options;
  const { region = eks.region } = await valuesOf<{ region?: string }>({
    region: (given as aws.Provider | undefined)?.region,
  });
  if (region !== eks.region && !isUnknown(region))
    throw awsRefusal(
      "eks-settings",
      "region",
      `Your AWS provider is in ${region}. Set region to that, or pass no provider.`,
    );
  const provider =
    given ??
    new aws.Provider(
      name,
      { ...credentials, region: eks.region, defaultTags: { tags } },
      { parent, dependsOn: placeRecord },
    );
  return { name, plan, eks, tags, options: { parent, provider, dependsOn: options.dependsOn } };
}

/** Everything from the VPC to the node groups of the plan's pools. It is late, as it depends on what AWS answers. */
async function createAll(scope: AwsScope, flags: string[]) {
  const { eks } = scope;
  await warnOfQuotas(scope, nodeGroupsOf(scope.plan));
  const [network, caller] = await Promise.all([networkFor(scope), aws.getCallerIdentity({}, scope.options)]);
  const cluster = createControlPlane(scope, network);
  const access = createAccess(scope, cluster, caller.arn);
  const volumeRole = createVolumeRole(scope);
  const groupContext = {
    cluster,
    network,
    needs: [...createNodeAddons(scope, cluster), ...volumeRole.grants],
    role: createNodeRole(scope),
    failed: failedGroups(scope, cluster),
  };
  const groups = await Promise.all(
    nodeGroupsOf(scope.plan).map((group) => createNodeGroup(scope, groupContext, group)),
  );
  const addons = createServiceAddons(scope, cluster, volumeRole, groups[0] as aws.NodeGroup);
  const hybrid = eks.hybrid && createHybrid(scope, eks.hybrid, cluster, network, caller.accountId);
  const callers = [
    ...(eks.endpoint === "private" ? (eks.allowedCidrs ?? network.cidrs) : []),
    ...(eks.hybrid ? [...eks.hybrid.nodeCidrs, ...eks.hybrid.podCidrs] : []),
  ];
  const apiRules = openPort(scope, cluster, callers, "tcp", 443);
  const connect = cluster.name.apply((each) => shellLine("aws", "eks", "update-kubeconfig", "--name", each, ...flags));
  const outputs: EksOutputs = {
    cluster: { name: cluster.name, region: eks.region, connect },
    kubeconfig: kubeconfigOf(cluster, flags),
    ...(hybrid && { hybrid: hybrid.outputs }),
  };
  return {
    scope,
    groupContext,
    hybrid,
    outputs,
    needs: [...access, ...apiRules, ...groups, ...addons, ...(hybrid?.needs ?? [])],
  };
}

/** What a cluster is made from. */
interface ClusterSource {
  plan(cluster: pulumi.Resource): Planned | Promise<Planned>;
  /** Whether the plan is that of a whole stack, and not of the cluster alone. */
  isWholeStack: boolean;
  credentials?: Credentials;
}

export class EksCluster extends pulumi.ComponentResource implements NodeSource {
  readonly kind = "Cluster";
  /** For everything that runs on it. */
  readonly provider: k8s.Provider;
  /** Its name in EKS. */
  readonly name: pulumi.Output<string>;
  /** Its context in a kubeconfig. */
  readonly context: pulumi.Output<string>;
  /** The command that adds it to your kubeconfig. */
  readonly connect: pulumi.Output<string>;
  /** Secret. It resolves once the cluster can run pods. */
  readonly kubeconfig: pulumi.Output<string>;
  /** With `hybrid`: the command that installs Cilium, without which servers are never ready. */
  readonly cniCommand: pulumi.Output<string | undefined>;
  readonly settings: Promise<Tree>;
  /** @internal What volumes need, and so must outlast them. */
  readonly storage: Promise<pulumi.Resource[]>;
  /** @internal */
  readonly built: ReturnType<typeof createAll>;

  constructor(name: string, source: ClusterSource, options?: pulumi.ComponentResourceOptions) {
    super("tandem:eks:Cluster", name, {}, options);
    const planned = Promise.resolve(source.plan(this));
    const built = planned.then(async ({ plan, needs = [] }) => {
      if (!isEks(plan))
        throw awsRefusal("required", "cluster.eks", "These settings ask for no cluster. Set cluster.eks.region.");
      const { region } = plan.settings.cluster.eks;
      // A stack's cluster has a provider of its own, whose tags `tandem reap` goes by.
      const provider = source.isWholeStack ? undefined : this.getProvider("aws:eks/cluster:Cluster");
      const credentials = source.credentials ?? (provider ? {} : configuredCredentials(region));
      const dependsOn = after({ options: { dependsOn: options?.dependsOn } }, ...needs).dependsOn;
      const all = await createAll(
        await createAwsScope(name, plan, credentials, { parent: this, provider, dependsOn }),
        cliFlags(region, credentials),
      );
      // Beside the component, as a child could not depend on all of it.
      createGuard(`${name}-cluster`, [this], {
        parent: options?.parent,
        protect: plan.settings.protect || options?.protect,
      });
      return all;
    });
    this.built = built;
    const output = <Value>(read: (all: Awaited<typeof built>) => pulumi.Input<Value>) =>
      pulumi.output(built.then(read)) as pulumi.Output<Value>;
    const kubeconfig = pulumi.secret(output(({ outputs }) => outputs.kubeconfig));
    // Every Kubernetes object depends on its provider, and so is deleted while all of this still works.
    this.provider = new k8s.Provider(
      name,
      { ...providerDefaults, kubeconfig },
      { parent: this, dependsOn: built.then<pulumi.Resource[]>(({ needs }) => needs) },
    );
    const onCluster = { parent: this, provider: this.provider };
    const storageClass = createStorageClass(name, onCluster);
    this.storage = planned.then(({ plan }) =>
      source.isWholeStack
        ? [storageClass, createVolumeWait(name, plan, { ...onCluster, dependsOn: storageClass })]
        : [storageClass],
    );
    this.kubeconfig = storageClass.urn.apply(() => kubeconfig);
    this.name = output(({ groupContext }) => groupContext.cluster.name);
    this.context = output(({ groupContext }) => groupContext.cluster.arn);
    this.connect = output(({ outputs }) => outputs.cluster.connect);
    this.cniCommand = output<string | undefined>(({ outputs }) => outputs.hybrid?.cniCommand);
    this.settings = planned.then(({ plan: { settings } }) => ({
      cluster: { eks: settings.cluster.eks },
      allow: settings.allow,
    }));
  }

  /** What depends on the cluster waits for this, and so for children that are made late. */
  protected override async initialize(): Promise<void> {
    // Pulumi calls it before the constructor has ended.
    await Promise.resolve();
    await this.built;
  }

  async createNodes(
    name: string,
    plan: Plan,
    { parent = this, dependsOn }: pulumi.ResourceOptions,
  ): Promise<PoolNodes> {
    const { scope, groupContext, hybrid } = await this.built;
    const poolScope = { ...scope, name, options: { ...scope.options, parent, dependsOn } };
    const groups = nodeGroupsOf(plan as AwsScope["plan"]).filter(({ pool }) => pool);
    await warnOfQuotas(scope, groups);
    const joining = plan.pools.find(({ settings }) => settings.hybrid);
    return {
      groups: await Promise.all(groups.map((group) => createNodeGroup(poolScope, groupContext, group))),
      joinScript: joining && hybrid?.scriptFor(joining),
    };
  }
}

function sourceOf(name: string, { serves, ...args }: ClusterArgs): ClusterSource {
  const { credentials, ...eks } = args;
  const how = { component: "Cluster", kind: "cluster", at: () => "cluster.eks" } as const;
  if (!serves) return { plan: (cluster) => planStandalone(cluster, name, args, how), isWholeStack: false, credentials };
  const settings = { ...serves, cluster: { eks } } as StackSettings;
  return { plan: () => ({ plan: planSettings(settings) }), isWholeStack: true, credentials };
}

/** An EKS cluster with its network, add-ons and support nodes. */
export class Cluster extends EksCluster {
  constructor(name: string, args: ClusterArgs, options?: pulumi.ComponentResourceOptions) {
    super(name, sourceOf(name, args), options);
  }
}

/** For Tandem's own program: the cluster of a stack file, with its pools' node groups. */
export async function clusterOfStack(name: string, plan: Plan): Promise<Destination> {
  const { provider, storage, context, built } = new EksCluster(name, { plan: () => ({ plan }), isWholeStack: true });
  return { provider, dependsOn: await storage, context, outputs: (await built).outputs };
}
