// What `status` says of nodes. A restart does not mend a card that needs a reset, so a sick node is named.
import { describeTenants, tenantsOf } from "../../plan/reconcile/maintenance.ts";
import { isSelected, type NodeObject, nodesIn } from "../../plan/reconcile/nodes.ts";
import type { Snapshot } from "../../plan/reconcile/snapshot.ts";
import type { PoolPlan } from "../../plan/types/pools.ts";
import type { Plan } from "../../plan/types/stack.ts";
import type { Observation, Pod } from "../../release/cluster.ts";
import { takesTraffic } from "../../release/situation.ts";

export interface NodeStatus {
  problems: string[];
  /** Where it is being emptied: what `up` would move, and what a drain would cost. */
  maintenance?: string;
}

const recentSeconds = 6 * 3600;
const leastRepeats = 2;
const remedyFor = (node: string) =>
  `See dmesg there. To move its workers first: kubectl cordon ${node}, and pulumi up.`;

/** A worker's first restart is not counted, as one lost etcd restarts them all. */
function repeatedRestarts(seen: Observation, pods: Pod[]): number {
  const recent = pods.filter(({ lastExit }) => seen.now - (lastExit?.at ?? -Infinity) < recentSeconds);
  return recent.reduce((sum, { restarts }) => sum + restarts - 1, 0);
}

function failingNodes({ graphs }: Plan, seen: Observation): [node: string, problem: string][] {
  const isWorker = (pod: Pod) => pod.role !== "frontend" && graphs.some(({ name }) => name === pod.graph);
  const workers = seen.pods.filter((pod) => pod.node && isWorker(pod) && takesTraffic(seen, pod));
  const byNode = [...Map.groupBy(workers, ({ node = "" }) => node)];
  const failing = byNode.filter(([, pods]) => repeatedRestarts(seen, pods) >= leastRepeats);
  // What fails alike on several nodes is no node's fault.
  if (failing.length > 1 && failing.length === byNode.length) return [];
  return failing.map(([node, pods]) => {
    const counts = pods.filter(({ restarts }) => restarts > 0).map(({ name, restarts }) => `${name} (${restarts})`);
    const problem = `Workers keep restarting on node ${node}: ${counts.join(", ")}. Its cards may need a reset.`;
    return [node, `${problem}\n${remedyFor(node)}`];
  });
}

function missingCards({ accelerator, settings }: PoolPlan, { metadata, status }: NodeObject): string | undefined {
  const { resource = "" } = accelerator;
  const listed = Number(status?.capacity?.[resource] ?? 0);
  // A card that has dropped off the bus is not listed at all.
  const present = listed > 0 ? Math.max(listed, settings.cardsPerNode ?? 0) : 0;
  const offered = Number(status?.allocatable?.[resource] ?? 0);
  if (offered >= present) return undefined;
  return `Node ${metadata.name} offers ${offered} of its ${present} cards.\n${remedyFor(metadata.name)}`;
}

export function nodeStatuses(plan: Plan, snapshot: Snapshot): Record<string, NodeStatus> {
  const statuses: Record<string, NodeStatus> = {};
  const statusOf = (node: string) => (statuses[node] ??= { problems: [] });
  const seen = snapshot.observation;
  for (const [node, problem] of seen ? failingNodes(plan, seen) : []) statusOf(node).problems.push(problem);
  for (const node of nodesIn(snapshot)) {
    const pools = plan.pools.filter(({ placement }) => isSelected(plan, node, placement.nodeSelector));
    const problem = pools.map((pool) => missingCards(pool, node)).find(Boolean);
    if (problem) statusOf(node.metadata.name).problems.push(problem);
  }
  for (const [node, text] of describeTenants(snapshot, tenantsOf(plan, snapshot))) statusOf(node).maintenance = text;
  return statuses;
}
