import { placeholderAmi } from "../../../catalog/eks.ts";
import { findInstanceType, instanceTypes } from "../../../catalog/instance-types.ts";
import { nodeGroupSettings } from "../../../settings/eks/schema.ts";
import { error, warning } from "../../../settings/finding.ts";
import { suggestion } from "../../../settings/nearest.ts";
import type { PoolSettings } from "../../../settings/pools/schema.ts";
import { nodeGroupsOf, quotaNeeds } from "../../eks/node-groups.ts";
import { atLeast, minorOf } from "../../versions.ts";
import { firm, poolRule } from "../rule.ts";
import { eksRule, nodeGroupRule } from "./eks-rule.ts";

const nodeGroupKeys = Object.keys(nodeGroupSettings) as (keyof PoolSettings)[];

export const eksPoolRules = [
  firm(
    poolRule(
      "needs-eks",
      "A pool asks for EC2 or hybrid nodes, and the stack creates no cluster.",
      function* (pool, path, plan) {
        const key = (["instanceType", "hybrid"] as const).find((each) => pool.settings[each]);
        if (key && !plan.settings.cluster.eks) {
          yield error(
            `${path}.${key}`,
            `This needs a cluster that Tandem creates. Set cluster.eks.region; or, for nodes that exist, replace ${key} with their names or a selector.`,
          );
        }
      },
    ),
  ),
  firm(
    poolRule("eks-pool", "A pool's settings do not suit the kind of its nodes.", function* (pool, path, plan) {
      const { settings, acceleratorName } = pool;
      const { instanceType, hybrid } = settings;
      const refuse = (keys: (keyof PoolSettings)[], why: string) =>
        keys.filter((key) => settings[key]).map((key) => error(`${path}.${key}`, `${why} Remove ${key}.`));
      if (!hybrid) yield* refuse(["vcpusPerNode"], "Only hybrid nodes are billed by the vCPU.");
      if (plan.settings.cluster.eks && Array.isArray(settings.nodes))
        yield error(
          `${path}.nodes`,
          "EKS names its nodes itself. Write their count, with instanceType or hybrid: true.",
        );
      if (!instanceType) return yield* refuse(nodeGroupKeys, "This is for a pool with an instanceType.");

      yield* refuse(["hybrid", "borrow", "selector"], "A pool with an instanceType creates and labels its own nodes.");
      if (settings.accelerator && settings.accelerator !== acceleratorName)
        yield* refuse(["accelerator"], `${instanceType} has ${pool.accelerator.title}.`);
      const cards = findInstanceType(instanceType)?.cards;
      if (cards !== undefined && settings.cardsPerNode !== cards)
        yield* refuse(["cardsPerNode"], `${instanceType} has ${cards} cards.`);
      if (settings.rdma?.interfaces)
        yield error(`${path}.rdma.interfaces`, "On EC2, RDMA is EFA on every network card. Write rdma: {}.");
      if (settings.reservation && settings.capacity === "spot")
        yield error(`${path}.capacity`, "Spot nodes cannot use a reservation. Remove capacity or reservation.");
      if (settings.reservation && !settings.zone)
        yield error(`${path}.zone`, "A reservation holds capacity in one zone. Set zone to that one.");
      else if (settings.placementGroup && !settings.zone)
        yield error(`${path}.zone`, "A cluster placement group is in one zone. Set zone to that one.");
    }),
  ),
  eksRule("nodeless-pool", "Nothing would give a pool of a new cluster its nodes.", function* (_, { pools }) {
    for (const { name, settings, cardsPerNode } of pools) {
      const created = settings.instanceType || settings.hybrid || Array.isArray(settings.nodes);
      if (!created && (cardsPerNode > 0 || settings.selector)) {
        yield error(
          `pools.${name}`,
          "A new cluster has no such nodes. Set instanceType, or hybrid: true for your own servers. If something else adds them, set allow: [nodeless-pool].",
        );
      }
    }
  }),
  nodeGroupRule("instance-type", "The instance type is not one that Tandem knows, or lacks EFA.", function* (group) {
    const { instance, instanceType, path } = group;
    if (!instance) {
      yield error(
        `${path}.instanceType`,
        `Tandem does not know ${instanceType}. ${suggestion(instanceType, Object.keys(instanceTypes))} For another x86 type, set allow: [instance-type].`,
      );
    } else if (group.efaCards > 0 && !instance.efaCards) {
      yield error(`${path}.rdma`, `${instanceType} has no EFA. Remove rdma.`);
    }
  }),
  nodeGroupRule(
    "instance-region",
    "The region is not known to offer the instance type.",
    function* (group, { region }) {
      const regions = group.instance?.regions;
      if (regions && !regions.includes(region)) {
        yield error(
          `${group.path}.instanceType`,
          `${group.instanceType} is known in ${regions.join(" and ")}, not in ${region}. Set cluster.eks.region to one of those; if AWS now offers it there, set allow: [instance-region].`,
        );
      }
    },
  ),
  firm(
    nodeGroupRule(
      "zone-region",
      "A pool's zone is not in the cluster's region.",
      function* ({ zone, path }, { region }) {
        if (zone && zone.slice(0, -1) !== region)
          yield error(`${path}.zone`, `${zone} is not in ${region}. Write one of its zones, as in ${region}a.`);
      },
    ),
  ),
  nodeGroupRule("node-driver", "The nodes would boot without a driver for their cards.", function* (group) {
    const { pool, path, gaudiSoftware, instance, instanceType } = group;
    if (group.hasCards && !group.ami && !gaudiSoftware) {
      yield warning(
        `${path}.ami`,
        `No stock EKS image has the driver for ${pool?.accelerator.title}, so these nodes would bill and offer no cards. Before up, build an image with it (docs/aws.md) and set ami, or set nodes: 0.`,
      );
    }
    if (group.ami === placeholderAmi) {
      yield warning(
        `${path}.ami`,
        `${placeholderAmi} is a placeholder, which pulumi preview will refuse. Build an image (docs/aws.md), and set its id.`,
      );
    }
    const wanted = pool?.settings.gaudiSoftware;
    const lastSupported = instance?.gaudiSoftware;
    if (wanted && lastSupported && !atLeast(lastSupported, minorOf(wanted))) {
      yield error(
        `${path}.gaudiSoftware`,
        `Gaudi software after ${minorOf(lastSupported)} does not support ${instanceType}. Remove gaudiSoftware, or set "${lastSupported}".`,
      );
    }
  }),
  eksRule("vcpu-quota", "The vCPU quota that the nodes need, which a new account lacks.", function* ({ region }, plan) {
    for (const { quota, path, vcpus } of quotaNeeds(nodeGroupsOf(plan))) {
      yield warning(
        `${path}.nodes`,
        `This stack needs ${vcpus} vCPUs of the quota "${quota.title}", which is often 0. Check it with: aws service-quotas get-service-quota --region ${region} --service-code ec2 --quota-code ${quota.code}`,
      );
    }
  }),
];
