import * as k8s from "@pulumi/kubernetes";
import type * as pulumi from "@pulumi/pulumi";
import { families } from "../../catalog/families.ts";
import { claimTemplateName, poolLabelValue } from "../../plan/names.ts";
import type { PoolPlan } from "../../plan/pools/types.ts";
import type { Plan } from "../../plan/stack/types.ts";
import { label } from "../../release/contract.ts";
import { Component, type ComponentArgs } from "../component.ts";
import { metadata, type Scope, scopeIn } from "../scope.ts";
import { DevicePlugin } from "./device-plugin.ts";

export interface NodePoolArgs extends ComponentArgs {
  /** One of `plan.pools`. */
  pool: PoolPlan;
  /** Starts the names of the node labels, which move between a stack's pools. Default: the component's name. */
  stackName?: string;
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
    const name = claimTemplateName(pool.name, count);
    const requests = [{ name: "cards", exactly: { deviceClassName, allocationMode: "ExactCount", count, selectors } }];
    new k8s.resource.v1.ResourceClaimTemplate(
      `${scope.name}-${count}-cards`,
      { metadata: metadata(scope, name), spec: { spec: { devices: { requests } } } },
      scope.options,
    );
  }
}

/** Makes a group of nodes usable: their label, their plugins, and the claim templates for their cards. */
export class NodePool extends Component {
  constructor(name: string, args: NodePoolArgs, options?: pulumi.ComponentResourceOptions) {
    super("tandem:index:NodePool", name, args, options);
    const { plan, pool, stackName = name } = args;
    const scope = scopeIn(this, name, plan.namespace, options);
    // A patch owns this one label, and deleting the patch removes that label alone.
    for (const node of pool.nodesToLabel) {
      const labels = { [label.pool]: poolLabelValue(plan.namespace, pool.name) };
      new k8s.core.v1.NodePatch(`${stackName}-node-${node}`, { metadata: { name: node, labels } }, scope.options);
    }
    for (const plugin of pool.plugins)
      new DevicePlugin(`${name}.${plugin.name}`, { plan, pool, plugin }, scope.options);
    const { deviceClass } = families[pool.accelerator.family];
    if (pool.settings.allocation === "dra" && deviceClass) createClaimTemplates(scope, plan, pool, deviceClass);
    this.finish(name);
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
