// What a pool needs in the cluster: labels on its nodes, their plugins, and ways to claim their cards.
import * as k8s from "@pulumi/kubernetes";
import { families } from "../../catalog/families.ts";
import { claimTemplateName, poolLabelValue } from "../../plan/names.ts";
import type { PoolPlan } from "../../plan/types/pools.ts";
import type { Plan } from "../../plan/types/stack.ts";
import { label } from "../../release/contract.ts";
import { declare, inGroup, metadata, type Scope } from "../scope.ts";
import { createPlugin } from "./device-plugin.ts";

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
    declare(scope, k8s.resource.v1.ResourceClaimTemplate, `${scope.name}-${count}-cards`, {
      metadata: metadata(scope, name),
      spec: { spec: { devices: { requests } } },
    });
  }
}

/** The component that a pool's node labels are named after. They keep their names as they move between its pools. */
interface LabelOwner {
  name: string;
  formerNames: string[];
}

export function equipNodes(scope: Scope, plan: Plan, pool: PoolPlan, owner: LabelOwner): void {
  const labels = { [label.pool]: poolLabelValue(plan.namespace, pool.name) };
  // A patch owns only what it names, and deleting the patch removes that alone.
  for (const node of pool.nodesToLabel) {
    // Pulumi passes an alias on only to children whose names start with their parent's.
    const aliases = owner.formerNames.map((former) => ({ name: `${former}-node-${node}` }));
    const patch = { metadata: { name: node, labels } };
    declare(scope, k8s.core.v1.NodePatch, `${owner.name}-node-${node}`, patch, { ...scope.options, aliases });
  }
  for (const plugin of pool.plugins)
    createPlugin(inGroup(scope, "DevicePlugin", `${scope.name}.${plugin.name}`), plan, pool, plugin);
  const { deviceClass } = families[pool.accelerator.family];
  if (pool.settings.allocation === "dra" && deviceClass) createClaimTemplates(scope, plan, pool, deviceClass);
}

/** Holds a stack to its share of the pools that it borrows. A quota counts a resource, whichever pool it is from. */
export function createCardQuota(scope: Scope, { pools }: Plan): void {
  const resourceOf = ({ accelerator, settings }: PoolPlan) =>
    settings.allocation === "dra"
      ? `${families[accelerator.family].deviceClass}.deviceclass.resource.k8s.io/devices`
      : `requests.${accelerator.resource}`;
  const total = (resource: string) =>
    pools.filter((pool) => resourceOf(pool) === resource).reduce((sum, { cards }) => sum + cards, 0);
  const hard = pools
    .filter(({ settings }) => settings.borrow)
    .map((pool) => [resourceOf(pool), String(total(resourceOf(pool)))]);
  if (hard.length === 0) return;
  const spec = { hard: Object.fromEntries(hard) };
  declare(scope, k8s.core.v1.ResourceQuota, `${scope.name}-cards`, { metadata: metadata(scope, "cards"), spec });
}
