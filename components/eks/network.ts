import * as pulumi from "@pulumi/pulumi";
import { subnetCidr } from "../../plan/eks/cidr.ts";
import { createdVpc } from "../../plan/eks/cluster.ts";
import { clash, rangesOf } from "../../plan/eks/ranges.ts";
import { unknownId } from "../../settings/eks/schema.ts";
import * as aws from "./aws.ts";
import { awsRefusal, type AwsScope } from "./scope.ts";
import { controlPlaneZones, regionZones, type Zone } from "./zones.ts";

export interface Network {
  vpcId: pulumi.Input<string>;
  cidrs: string[];
  /** The zones that have a private subnet. */
  zones: Zone[];
  subnetsIn(zones: pulumi.Output<string[]>): pulumi.Output<string[]>;
  controlPlaneSubnets: pulumi.Output<string[]>;
  /** Of the private subnets, where the stack owns it. */
  routeTable?: pulumi.Output<string>;
  /** Where the nodes' traffic to the internet comes from, where the stack owns it. */
  publicIp?: pulumi.Output<string>;
  /** What a node needs in order to reach the internet. */
  routes: pulumi.Resource[];
}

const subnetsIn =
  (subnets: { zone: string; id: pulumi.Input<string> }[]): Network["subnetsIn"] =>
  (zones) =>
    // Through `all`, so that each user depends on the subnets even while their ids are unknown.
    pulumi
      .all([zones, pulumi.output(subnets)])
      .apply(([wanted, all]) => all.filter(({ zone }) => wanted.includes(zone)).map(({ id }) => id));

/** Subnets cost nothing, so every zone has them, and no later choice of zone changes the VPC. */
async function createVpc(scope: AwsScope, cidrBlock: string): Promise<Network> {
  const { name, options } = scope;
  const zones = await regionZones(scope);
  const vpcId = new aws.Vpc(name, { cidrBlock, enableDnsHostnames: true }, options).id;

  const tier = (kind: "private" | "public", loadBalancerTag: string) => {
    const routeTableId = new aws.RouteTable(`${name}-${kind}`, { vpcId }, options).id;
    const subnets = zones.map(({ name: zone }) => {
      const shape = { availabilityZone: zone, cidrBlock: subnetCidr(cidrBlock, zone, kind) };
      const label = `${name}-${kind}-${zone}`;
      const { id } = new aws.Subnet(label, { vpcId, ...shape, tags: { [loadBalancerTag]: "1" } }, options);
      return { zone, id, link: new aws.RouteTableAssociation(label, { routeTableId, subnetId: id }, options) };
    });
    const routeOut = (target: { gatewayId: pulumi.Input<string> } | { natGatewayId: pulumi.Input<string> }) => [
      new aws.Route(`${name}-${kind}`, { routeTableId, destinationCidrBlock: "0.0.0.0/0", ...target }, options),
      ...subnets.map(({ link }) => link),
    ];
    return { routeTableId, routeOut, subnetsIn: subnetsIn(subnets.map(({ zone, id }) => ({ zone, id }))) };
  };
  const publicTier = tier("public", "kubernetes.io/role/elb");
  const privateTier = tier("private", "kubernetes.io/role/internal-elb");

  const controlPlane = controlPlaneZones(scope, zones);
  const gateway = new aws.InternetGateway(name, { vpcId }, options);
  const address = new aws.Eip(name, { domain: "vpc" }, { ...options, dependsOn: gateway });
  const nat = new aws.NatGateway(
    name,
    { allocationId: address.allocationId, subnetId: publicTier.subnetsIn(controlPlane).apply(([first = ""]) => first) },
    { ...options, dependsOn: publicTier.routeOut({ gatewayId: gateway.id }) },
  );
  return {
    vpcId,
    cidrs: [cidrBlock],
    zones,
    subnetsIn: privateTier.subnetsIn,
    controlPlaneSubnets: privateTier.subnetsIn(controlPlane),
    routeTable: privateTier.routeTableId,
    publicIp: address.publicIp,
    routes: privateTier.routeOut({ natGatewayId: nat.id }),
  };
}

async function findVpc(scope: AwsScope, ids: string[]): Promise<Network> {
  const { eks, options } = scope;
  const path = "cluster.eks.subnets";
  const found = await Promise.all(
    ids.map((id) =>
      aws.getSubnet({ id }, options).catch((error: Error) => {
        throw awsRefusal("eks-network", path, `${id} cannot be read in ${eks.region}. Check its id. ${error.message}`);
      }),
    ),
  );
  const [vpcId = "", other] = new Set(found.map((each) => each.vpcId));
  if (other) throw awsRefusal("eks-network", path, `These are in both ${vpcId} and ${other}. Name subnets of one VPC.`);
  const cidrs = (await aws.getVpc({ id: vpcId }, options)).cidrBlockAssociations.map(({ cidrBlock }) => cidrBlock);
  for (const range of rangesOf(eks)) {
    const message = clash(
      range,
      cidrs.map((cidr) => ({ cidr, path, title: "your VPC" })),
    );
    if (message) throw awsRefusal("range-overlap", range.path, message);
  }
  const ofZone = new Map(found.map((each) => [each.availabilityZone, each.availabilityZoneId]));
  const zones = [...ofZone].map(([name, id]) => ({ name, id }));
  const within = subnetsIn(found.map(({ id, availabilityZone }) => ({ id, zone: availabilityZone })));
  const controlPlaneSubnets = within(controlPlaneZones(scope, zones));
  return { vpcId, cidrs, zones, subnetsIn: within, controlPlaneSubnets, routes: [] };
}

/** In a preview, the subnets of a VPC that the same program has yet to create. */
async function unknownVpc(scope: AwsScope): Promise<Network> {
  const unknown = pulumi.output(pulumi.unknown) as pulumi.Output<never>;
  const zones = await regionZones(scope);
  return { vpcId: unknown, cidrs: [], zones, subnetsIn: () => unknown, controlPlaneSubnets: unknown, routes: [] };
}

/** A new VPC, or the one that the user's subnets are in. */
export function networkFor(scope: AwsScope): Promise<Network> {
  const cidr = createdVpc(scope.eks);
  if (scope.eks.subnets?.some((id) => id.endsWith(unknownId))) return unknownVpc(scope);
  return cidr ? createVpc(scope, cidr) : findVpc(scope, [...new Set(scope.eks.subnets)]);
}
