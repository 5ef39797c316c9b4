// What a change does to a stack's nodes, and to the models that are cached on them.
import { isDeepStrictEqual } from "node:util";
import { isEks, kubernetesVersion } from "../eks/cluster.ts";
import { nodeGroupsOf } from "../eks/node-groups.ts";
import { userData } from "../eks/user-data.ts";
import type { Plan } from "../types/stack.ts";
import { plural } from "../words.ts";
import type { Quote } from "./types.ts";

const anyCluster = { name: "", apiServerEndpoint: "", certificateAuthority: "", cidr: "10.0.0.0/16" };

/** What a pool's EC2 nodes are started with. EKS changes their count, labels and taints in place, and nothing else. */
function launchOf(plan: Plan, poolName: string): object | undefined {
  if (!isEks(plan)) return undefined;
  const group = nodeGroupsOf(plan).find(({ pool }) => pool?.name === poolName);
  if (!group) return undefined;
  const { pool, nodes, labels, taints, ...fixed } = group;
  const { eks } = plan.settings.cluster;
  return { fixed, boot: userData(group, anyCluster), tags: eks.tags, version: !group.ami && kubernetesVersion(eks) };
}

export function* nodeLosses(old: Plan, next: Plan, quote: Quote): Iterable<string> {
  for (const { name, settings, nodeCount, nodesToLabel, localCache } of old.pools) {
    const pool = `pool ${quote(name)}`;
    const after = next.pools.find((each) => each.name === name);
    const keepsInstanceType = after !== undefined && after.settings.instanceType === settings.instanceType;
    const keptNodes = keepsInstanceType ? Math.min(after.nodeCount, nodeCount) : 0;
    if (settings.instanceType && keptNodes < nodeCount) {
      yield `**Lost:** ${pool} gives up ${plural(nodeCount - keptNodes, "node")}, with the pods and cached models there.`;
    }
    if (keptNodes > 0 && !isDeepStrictEqual(launchOf(old, name), launchOf(next, name))) {
      yield `**Down:** the nodes of ${pool} are replaced. Their workers stop, and load their models again.`;
      const folder = old.settings.cache ? old.settings.cache.hostPath : localCache;
      if (folder) yield `**Lost:** the model cache ${quote(folder)} goes with the nodes of ${pool}.`;
    }
    for (const node of nodesToLabel.filter((each) => !after?.nodesToLabel.includes(each)))
      yield `**Less capacity:** node ${quote(node)} leaves ${pool}, also for stacks that borrow it. Workers there lose their device plugin.`;
  }
}
