import * as pulumi from "@pulumi/pulumi";
import { kubernetesVersion, stackTag } from "../../plan/eks/cluster.ts";
import { cniCommand, joinScript, serverRoom } from "../../plan/eks/join.ts";
import type { PoolPlan } from "../../plan/types/pools.ts";
import type { EksSettings } from "../../settings/eks/schema.ts";
import * as aws from "./aws.ts";
import { openPort } from "./control-plane.ts";
import type { Network } from "./network.ts";
import { createRole, policy } from "./roles.ts";
import type { AwsScope } from "./scope.ts";

type Hybrid = NonNullable<EksSettings["hybrid"]>;

export interface HybridOutputs {
  /** Secret: by pool, a script to run as root on each of its servers. */
  joinScripts: pulumi.Output<Record<string, string>>;
  /** Installs Cilium, without which the servers are never ready. */
  cniCommand: pulumi.Output<string>;
  /** The private subnets' route table, where the stack owns the VPC. */
  routeTable?: pulumi.Output<string>;
  /** What to do next, while a pool has no nodes. */
  next?: string[];
}

const mostRegistrations = 1000;

/** Routes the VPC to the remote networks, through a gateway that the user has linked to them. */
function createLink({ name, options }: AwsScope, network: Network, hybrid: Hybrid): pulumi.Resource[] {
  const { gateway } = hybrid;
  const { vpcId, routeTable: routeTableId, controlPlaneSubnets: subnetIds } = network;
  if (!gateway || !routeTableId) return [];
  const transit = gateway.startsWith("tgw");
  const attachment = transit
    ? new aws.VpcAttachment(name, { transitGatewayId: gateway, vpcId, subnetIds }, options)
    : new aws.VpnGatewayAttachment(name, { vpnGatewayId: gateway, vpcId }, { ...options, deleteBeforeReplace: true });
  const target = transit ? { transitGatewayId: gateway } : { gatewayId: gateway };
  return [...hybrid.nodeCidrs, ...hybrid.podCidrs].map(
    (cidr) =>
      new aws.Route(
        `${name}-remote-${cidr}`,
        { routeTableId, destinationCidrBlock: cidr, ...target },
        { ...options, dependsOn: attachment },
      ),
  );
}

/** The servers' role, after aws/eks-hybrid's example/hybrid-ssm-cfn.yaml, and its way into the cluster. */
function createIdentity(scope: AwsScope, cluster: aws.Cluster, account: string) {
  const { name, eks, tags, options } = scope;
  const inSsm = `arn:aws:ssm:${eks.region}:${account}`;
  const role = createRole(scope, "hybrid", "ssm", {
    Condition: { StringEquals: { "aws:SourceAccount": account }, ArnEquals: { "aws:SourceArn": `${inSsm}:*` } },
  });
  const rights = policy(
    // The example lacks ListAccessEntries, without which nodeadm 1.0.16 and later do not join.
    { Action: ["eks:DescribeCluster", "eks:ListAccessEntries"], Resource: cluster.arn },
    { Action: "ssm:DescribeInstanceInformation", Resource: "*" },
    {
      Action: "ssm:DeregisterManagedInstance",
      Resource: `${inSsm}:managed-instance/*`,
      // A server takes its tags from the activation.
      Condition: { StringEquals: { [`ssm:resourceTag/${stackTag}`]: tags[stackTag] } },
    },
  );
  const inlinePolicy = new aws.RolePolicy(`${name}-hybrid`, { role: role.name, policy: rights }, options);
  const entry = new aws.AccessEntry(
    `${name}-hybrid`,
    { clusterName: cluster.name, principalArn: role.arn, type: "HYBRID_LINUX" },
    { ...options, dependsOn: [inlinePolicy, ...role.grants] },
  );
  return { role, entry };
}

// Pulumi cuts a long output short, so each step is brief.
const nextSteps = (pools: string[]): string[] => [
  "Within 24 hours, run its pool's script as root on each server. This prints it:",
  ...pools.map(
    (pool) => `pulumi stack output --json --show-secrets | jq -r --arg pool ${pool} '.hybrid.joinScripts[$pool]'`,
  ),
  "Run the commands in the outputs cluster.connect and hybrid.cniCommand, once.",
  `Set ${pools.map((pool) => `pools.${pool}.nodes`).join(" and ")} to the number of servers, and run pulumi up.`,
];

/** Everything that lets the user's own servers join. It waits for none of them. */
export function createHybrid(
  scope: AwsScope,
  hybrid: Hybrid,
  cluster: aws.Cluster,
  network: Network,
  account: string,
): { needs: pulumi.Resource[]; outputs: HybridOutputs; scriptFor(pool: PoolPlan): pulumi.Output<string> } {
  const { name, eks, plan, options } = scope;
  const { role, entry } = createIdentity(scope, cluster, account);
  const activation = new aws.Activation(
    name,
    {
      iamRole: role.name,
      description: `Activation ${hybrid.activation}`,
      registrationLimit: Math.min(serverRoom(hybrid.podCidrs), mostRegistrations),
    },
    // The SDK does not know that the code is a credential.
    { ...options, dependsOn: entry, additionalSecretOutputs: ["activationCode"] },
  );
  const joinDetails = pulumi.output({
    name: cluster.name,
    region: eks.region,
    version: kubernetesVersion(eks),
    activationId: activation.id,
    activationCode: activation.activationCode,
  });
  const pools = plan.pools.filter(({ settings }) => settings.hybrid);
  const waiting = pools.filter(({ nodeCount }) => nodeCount === 0).map((pool) => pool.name);
  const remote = [...hybrid.nodeCidrs, ...hybrid.podCidrs];
  return {
    needs: [
      activation,
      ...createLink(scope, network, hybrid),
      // CoreDNS runs in the cloud, so the servers' pods must reach it there.
      ...openPort(scope, cluster, remote, "tcp", 53),
      ...openPort(scope, cluster, remote, "udp", 53),
    ],
    scriptFor: (pool) => pulumi.secret(joinDetails.apply((known) => joinScript(pool, known))),
    outputs: {
      joinScripts: pulumi.secret(
        joinDetails.apply((known) => Object.fromEntries(pools.map((pool) => [pool.name, joinScript(pool, known)]))),
      ),
      cniCommand: cluster.arn.apply((context) => cniCommand(context, hybrid.podCidrs)),
      routeTable: network.routeTable,
      next: waiting.length > 0 ? nextSteps(waiting) : undefined,
    },
  };
}
