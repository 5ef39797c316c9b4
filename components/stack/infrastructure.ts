// All that a plan has besides its graphs: namespaces, secrets, pools, monitoring, etcd, NATS and KEDA.
import type * as pulumi from "@pulumi/pulumi";
import type { GraphPlan } from "../../plan/types/graphs.ts";
import type { Dependency } from "../deployment/declarations.ts";
import { createEtcd } from "../discovery/etcd.ts";
import { createNats } from "../discovery/nats.ts";
import type { Planned } from "../inputs/plan.ts";
import { createMonitoring } from "../monitoring/index.ts";
import { createCardQuota, equipNodes } from "../pools/nodes.ts";
import { provideAutoscaler } from "../scaling/keda.ts";
import { inGroup, type Scope, scopeAfter } from "../scope.ts";
import { createFoundation } from "./foundation.ts";
import { spareOldNamespaces } from "./hand-over.ts";
import { createPluginNamespace } from "./namespaces.ts";

export interface SharedInfrastructure {
  /** In the namespace, once it exists. */
  scope: Scope;
  /** The same, once images can be pulled there. */
  forGraphs: Scope;
  workersNeed(graph: GraphPlan): Dependency[];
  autoscaler: Dependency[];
}

/** The earlier names of a component, as far as its aliases give them. */
export const formerNamesIn = ({ aliases = [] }: pulumi.ComponentResourceOptions = {}): string[] =>
  aliases.flatMap((alias) => {
    const name = typeof alias === "string" ? alias.split("::").at(-1) : (alias as pulumi.Alias).name;
    return typeof name === "string" ? name : [];
  });

export async function createSharedInfrastructure(
  cluster: Scope,
  planned: Planned,
  formerNames: string[],
): Promise<SharedInfrastructure> {
  const { plan } = planned;
  const { name, declarations } = cluster;
  const foundationScope = inGroup(cluster, "Foundation", name);
  const foundation = await createFoundation(foundationScope, planned);
  void spareOldNamespaces(cluster, foundationScope, plan);
  const scope = scopeAfter(cluster, foundation.claimed);
  const forGraphs = scopeAfter(scope, ...foundation.pullSecrets);

  const forPools = scopeAfter(scope, ...createPluginNamespace(cluster, planned));
  const pools = declarations.collect(() => {
    for (const pool of plan.pools)
      equipNodes(inGroup(forPools, "NodePool", `${name}-${pool.name}`), plan, pool, { name, formerNames });
    // A quota holds for a whole namespace, which a component by itself may share.
    if (!plan.owner) createCardQuota(scope, plan);
  });
  const discovery = declarations.collect(() => {
    if (plan.needs.etcd) createEtcd(inGroup(forGraphs, "Etcd", name), plan);
    if (plan.needs.nats) createNats(inGroup(forGraphs, "Nats", name), plan);
  });
  if (plan.settings.monitoring) createMonitoring(scope, plan);
  return {
    scope,
    forGraphs,
    workersNeed: ({ dynamo }) => [...foundation.all, ...pools, ...(dynamo ? discovery : [])],
    autoscaler: provideAutoscaler(cluster, planned),
  };
}
