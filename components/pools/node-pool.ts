import * as k8s from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";
import { families } from "../../catalog/families.ts";
import { claimTemplateName, poolLabelValue } from "../../plan/names.ts";
import { asBorrowed } from "../../plan/pools/borrowed.ts";
import type { PoolPlan } from "../../plan/types/pools.ts";
import type { Plan } from "../../plan/types/stack.ts";
import { label } from "../../release/contract.ts";
import { Component, type ComponentArgs } from "../component.ts";
import type { Offer, Part } from "../inputs/part.ts";
import { planStandalone, type Standalone } from "../inputs/standalone.ts";
import type { NodePoolInputs } from "../inputs/types.ts";
import { unknownNodes } from "../live/ownership.ts";
import { refusalText, refuse } from "../refuse.ts";
import { after, metadata, type Scope } from "../scope.ts";
import { createPluginNamespace } from "../stack/namespaces.ts";
import { DevicePlugin } from "./device-plugin.ts";
import type { PoolNodes } from "./node-source.ts";

export interface NodePoolArgs extends ComponentArgs {
  /** One of `plan.pools`. */
  pool: PoolPlan;
  /** Starts the names of the node labels, which move between a stack's pools. Default: the component's name. */
  stackName?: string;
  /** @internal The earlier values of `stackName`. */
  formerNames?: string[];
}

function createClaimTemplates(scope: Scope, { graphs }: Plan, pool: PoolPlan, deviceClassName: string): void {
  const { pciIds } = pool.accelerator;
  // Without a selector, a claim could get an integrated GPU.
  const selectors = pciIds && [
    { cel: { expression: `device.attributes["${deviceClassName}"].pciId in ${JSON.stringify(pciIds)}` } },
  ];
  const counts = graphs.flatMap(({ workloads }) =>
    workloads.flatMap(({ cards }) => (cards?.pool === pool ? [cards.count] : [])),
  );
  for (const count of new Set(counts)) {
    const name = claimTemplateName(pool.objectName, count);
    const requests = [{ name: "cards", exactly: { deviceClassName, allocationMode: "ExactCount", count, selectors } }];
    new k8s.resource.v1.ResourceClaimTemplate(
      `${scope.name}-${count}-cards`,
      { metadata: metadata(scope, name), spec: { spec: { devices: { requests } } } },
      scope.options,
    );
  }
}

function equipNodes(scope: Scope, { plan, pool, stackName = scope.name, formerNames = [] }: NodePoolArgs): void {
  // A patch owns this one label, and deleting the patch removes that label alone.
  for (const node of pool.nodesToLabel) {
    const labels = { [label.pool]: poolLabelValue(plan.namespace, pool.name) };
    // Pulumi passes an alias on only to children whose names start with their parent's.
    const aliases = formerNames.map((former) => ({ name: `${former}-node-${node}` }));
    new k8s.core.v1.NodePatch(
      `${stackName}-node-${node}`,
      { metadata: { name: node, labels } },
      { ...scope.options, aliases },
    );
  }
  for (const plugin of pool.plugins)
    new DevicePlugin(`${scope.name}.${plugin.name}`, { plan, pool, plugin }, scope.options);
  const { deviceClass } = families[pool.accelerator.family];
  if (pool.settings.allocation === "dra" && deviceClass) createClaimTemplates(scope, plan, pool, deviceClass);
}

/** A group of nodes with the same cards: nodes that exist, an EKS node group, or hybrid nodes. It installs their plugins. */
export class NodePool extends Component implements Part<"NodePool"> {
  readonly kind = "NodePool";
  readonly offer: Promise<Offer>;
  /** The labels of its nodes. */
  readonly selector: pulumi.Output<Record<string, string>>;
  /** Secret, for `hybrid`: a script to run as root on each server. */
  readonly joinScript: pulumi.Output<string | undefined>;

  constructor(name: string, args: NodePoolInputs | NodePoolArgs, options?: pulumi.ComponentResourceOptions) {
    const cluster = "plan" in args ? undefined : args.cluster;
    if (cluster && cluster.kind !== "Cluster")
      refuse(
        refusalText(
          "type",
          "cluster",
          "This is not an EKS cluster of Tandem's. Give a Cluster from pulumi-tandem/eks.",
        ),
      );
    super(
      "tandem:index:NodePool",
      name,
      args,
      cluster ? pulumi.mergeOptions({ providers: [cluster.provider] }, options) : options,
    );
    const how: Standalone = {
      component: "NodePool",
      kind: "pool",
      at: (own) => `pools.${own}`,
      around: cluster?.settings,
      // The cluster has given these warnings.
      allow: ["open-endpoint", "hybrid-link", "eks-version"],
    };
    const built = this.build(
      "plan" in args ? args : planStandalone(this, name, args, how),
      async (scope, planned, live) => {
        const { plan } = planned;
        const pool = "plan" in args ? args.pool : (plan.pools[0] as PoolPlan);
        let nodes: PoolNodes | undefined;
        if ("plan" in args) equipNodes(scope, args);
        else {
          await live.refuseUp(await unknownNodes(live));
          nodes = await cluster?.createNodes(name, plan, scope.options);
          equipNodes({ ...scope, options: after(scope, ...createPluginNamespace(scope, planned)) }, { plan, pool });
        }
        this.finish();
        return { plan, pool, nodes };
      },
    );
    this.offer = built.then(({ plan, pool }) => ({
      setting: asBorrowed(plan, pool),
      support: cluster && { selector: plan.support.placement.nodeSelector },
    }));
    this.selector = this.whenReady(built.then(({ pool }) => pool.placement.nodeSelector ?? {}));
    this.joinScript = pulumi.output(built.then(({ nodes }) => nodes?.joinScript));
  }
}

/** Holds a stack to its share of the pools that it borrows. A quota counts a resource, whichever pool it is from. */
export function createCardQuota(scope: Scope, { pools }: Plan): k8s.core.v1.ResourceQuota[] {
  const resourceOf = ({ accelerator, settings }: PoolPlan) =>
    settings.allocation === "dra"
      ? `${families[accelerator.family].deviceClass}.deviceclass.resource.k8s.io/devices`
      : `requests.${accelerator.resource}`;
  const total = (resource: string) =>
    pools.filter((pool) => resourceOf(pool) === resource).reduce((sum, { cards }) => sum + cards, 0);
  const hard = pools
    .filter(({ settings }) => settings.borrow)
    .map((pool) => [resourceOf(pool), String(total(resourceOf(pool)))]);
  if (hard.length === 0) return [];
  return [
    new k8s.core.v1.ResourceQuota(
      `${scope.name}-cards`,
      { metadata: metadata(scope, "cards"), spec: { hard: Object.fromEntries(hard) } },
      scope.options,
    ),
  ];
}
