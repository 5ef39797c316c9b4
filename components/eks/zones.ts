import type * as pulumi from "@pulumi/pulumi";
import { zonesWithoutControlPlane } from "../../catalog/eks.ts";
import { zoneLetters } from "../../plan/eks/cidr.ts";
import type { NodeGroupPlan } from "../../plan/eks/node-groups.ts";
import * as aws from "./aws.ts";
import { awsRefusal, firstRecord, type AwsScope } from "./scope.ts";

export interface Zone {
  name: string;
  /** Names differ between accounts, and ids do not. */
  id: string;
}

const mostZones = 3;

/** The region's own zones, impaired ones too, and no Local Zone. */
export async function regionZones({ eks, options }: AwsScope): Promise<Zone[]> {
  const { names, zoneIds } = await aws.getAvailabilityZones({}, options);
  const ofRegion = new RegExp(`^${eks.region}[${zoneLetters}]$`);
  return names.flatMap((name, index) => (ofRegion.test(name) ? [{ name, id: zoneIds[index] ?? "" }] : []));
}

/** The first `count` of `wanted` as they were when first chosen, for as long as the stack has a subnet there. */
function choose(
  scope: AwsScope,
  key: string,
  wanted: string[],
  count: number,
  usable: Zone[],
): pulumi.Output<string[]> {
  const now = wanted.toSorted().slice(0, count);
  return firstRecord(scope, key, { answer: now.join() }).apply((first) => {
    const kept = (first?.answer ?? "").split(",").filter((zone) => usable.some(({ name }) => name === zone));
    return kept.length > 0 ? kept : now;
  });
}

export function controlPlaneZones(scope: AwsScope, usable: Zone[]): pulumi.Output<string[]> {
  const able = usable.filter(({ id }) => !zonesWithoutControlPlane.includes(id)).map(({ name }) => name);
  if (able.length < 2) {
    throw awsRefusal(
      "eks-network",
      "cluster.eks.subnets",
      `EKS needs two zones for its control plane, and these subnets give ${able.join() || "none"}. Add a subnet in another zone.`,
    );
  }
  return choose(scope, "zones", able, mostZones, usable);
}

/** Nodes with cards or EFA share one zone, as a KV cache should not cross zones. Others spread. */
export async function groupZones(
  scope: AwsScope,
  key: string,
  { instanceType, instance, hasCards, efaCards, zone, path }: NodeGroupPlan,
  usable: Zone[],
): Promise<pulumi.Output<string[]>> {
  const { region } = scope.eks;
  const { locations } = await aws.getInstanceTypeOfferings(
    { locationType: "availability-zone", filters: [{ name: "instance-type", values: [instanceType] }] },
    scope.options,
  );
  const allowed = usable.filter(({ name }) => name === (zone ?? name));
  const offered = allowed.map(({ name }) => name).filter((name) => locations.includes(name));
  const count = hasCards || efaCards > 0 ? 1 : mostZones;
  const choice = choose(scope, `${key}-${instanceType}-${zone ?? `${count}-zones`}`, offered, count, allowed);
  return choice.apply((zones) => {
    if (zones.length > 0) return zones;
    const known = instance?.regions ? ` It is known in ${instance.regions.join(" and ")}.` : "";
    const message =
      locations.length === 0
        ? `AWS offers ${instanceType} to this account in no zone of ${region}.${known} ${instance?.doubt ?? ""} Set another region or instanceType.`
        : `AWS offers ${instanceType} in ${locations.toSorted().join(", ")}, and this pool may use only ${allowed.map(({ name }) => name).join(", ") || "a zone with no subnet"}. Change zone, or cluster.eks.subnets.`;
    throw awsRefusal("instance-offering", `${path}.${zone ? "zone" : "instanceType"}`, message.replace("  ", " "));
  });
}
