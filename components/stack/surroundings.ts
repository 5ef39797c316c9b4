import type * as pulumi from "@pulumi/pulumi";
import type { GraphPlan } from "../../plan/types/graphs.ts";
import { Etcd } from "../discovery/etcd.ts";
import { Nats } from "../discovery/nats.ts";
import type { Planned } from "../inputs/plan.ts";
import type { LiveCluster } from "../live/live-cluster.ts";
import { checkNames } from "../live/ownership.ts";
import { createMonitoring } from "../monitoring/index.ts";
import { createCardQuota, NodePool } from "../pools/node-pool.ts";
import { provideAutoscaler, requireAutoscaler } from "../scaling/keda.ts";
import { after, type Scope } from "../scope.ts";
import { Foundation } from "./foundation.ts";
import { createPluginNamespace } from "./namespaces.ts";

export interface Surroundings {
  /** In the namespace, once it exists. */
  scope: Scope;
  /** The same, once images can be pulled there. */
  forGraphs: Scope;
  workersNeed(graph: GraphPlan): pulumi.Resource[];
  autoscaler: pulumi.Resource[];
}

/** All that a plan has besides its graphs: namespaces, secrets, pools, monitoring, etcd and NATS. */
export function createSurroundings(cluster: Scope, planned: Planned, formerNames: string[]): Surroundings {
  const { plan, secrets } = planned;
  const { name } = cluster;
  const foundation = new Foundation(name, { plan, secrets }, cluster.options);
  const scope = { ...cluster, options: after(cluster, foundation.claimed) };
  const forPools = after(scope, ...createPluginNamespace(cluster, planned));
  const pools = plan.pools.map(
    (pool) => new NodePool(`${name}-${pool.name}`, { plan, pool, stackName: name, formerNames }, forPools),
  );
  if (plan.settings.monitoring) createMonitoring(scope, plan);
  const options = after(scope, ...foundation.pullSecrets);
  const dynamoNeeds = [
    ...(plan.needs.etcd ? [new Etcd(name, { plan }, options)] : []),
    ...(plan.needs.nats ? [new Nats(name, { plan }, options)] : []),
  ];
  // A quota holds for a whole namespace, which a component by itself may share.
  const allNeed = [foundation, ...pools, ...(plan.owner ? [] : createCardQuota(scope, plan))];
  return {
    autoscaler: provideAutoscaler(cluster, planned),
    scope,
    forGraphs: { ...scope, options },
    workersNeed: ({ dynamo }) => [...allNeed, ...(dynamo ? dynamoNeeds : [])],
  };
}

/** The earlier names of a component, as far as its aliases give them. */
export const formerNamesIn = ({ aliases = [] }: pulumi.ComponentResourceOptions = {}): string[] =>
  aliases.flatMap((alias) => {
    const name = typeof alias === "string" ? alias.split("::").at(-1) : (alias as pulumi.Alias).name;
    return typeof name === "string" ? name : [];
  });

/** Refuses, before anything is touched, what the cluster shows cannot work. */
export const checkCluster = (live: LiveCluster): Promise<unknown> =>
  Promise.all([checkNames(live), requireAutoscaler(live)]);
