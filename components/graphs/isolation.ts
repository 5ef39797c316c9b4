import { endpointLabels } from "../../plan/endpoint/contract.ts";
import { memberPods, proxyLabels, releasePods, roundLabels } from "../../plan/labels.ts";
import { proxyPorts } from "../../plan/proxy/config.ts";
import type { GraphPlan, Workload } from "../../plan/types/graphs.ts";
import type { Plan } from "../../plan/types/stack.ts";
import { httpPort, label, systemPort } from "../../release/contract.ts";
import type { Dependency } from "../deployment/declarations.ts";
import { admitOnly, evictOneAtATime, keepOne, podsWith, scraping } from "../policies.ts";
import { fromAutoscaler } from "../scaling/scaled-objects.ts";
import type { Scope } from "../scope.ts";

/** Everybody may reach the proxy, and the proxy the entry port. Dynamo's own ports are random, and stay in the graph. */
export function createPolicies(scope: Scope, plan: Plan, { name, gate, settings }: GraphPlan): Dependency[] {
  const proxy = proxyLabels(name);
  const members = memberPods(name);
  const policy = admitOnly(scope, `${name}.members`, members, [
    { from: [{ podSelector: members }, { podSelector: releasePods(name) }] },
    { from: [podsWith(proxy), podsWith(roundLabels(name))], ports: [httpPort] },
    ...(plan.endpoint ? [{ from: [podsWith(endpointLabels)], ports: [httpPort] }] : []),
    ...(settings.scale ? [fromAutoscaler(plan, httpPort)] : []),
    ...scraping(plan.settings.monitoring, [httpPort, systemPort]),
  ]);
  return gate
    ? [
        policy,
        admitOnly(scope, `${name}.proxy`, { matchLabels: proxy }, [{ ports: [proxyPorts.http, proxyPorts.https] }]),
      ]
    : [policy];
}

/** Whether a drained node's pods of this workload would find another. */
function hasRoomToMove(plan: Plan, { cards }: Workload): boolean {
  if (!cards) return true;
  // Other stacks may hold a borrowed pool's spare cards.
  if (cards.pool.settings.borrow) return false;
  const spareCards = cards.pool.cards - (plan.cardsUsed.get(cards.pool.name) ?? 0);
  return spareCards >= cards.pool.cardsPerNode;
}

/** Several replicas of a role that can be on several nodes. A budget for any other would only block a drain. */
function canSpread(plan: Plan, graph: GraphPlan, { role, replicas, kind }: Workload): boolean {
  const pool = graph.roles.find(({ name }) => name === role)?.pool;
  const nodeCount = pool?.name ? pool.nodeCount : plan.support.nodeCount;
  return nodeCount > 1 && replicas > 1 && kind === "Deployment";
}

/** With room, a drain takes one pod of each part at a time. Without, that would never end, so it only leaves one. */
export function createBudgets(scope: Scope, plan: Plan, graph: GraphPlan): void {
  const { name, settings } = graph;
  if (graph.gate && plan.support.nodeCount > 1 && settings.proxy.replicas > 1)
    evictOneAtATime(scope, `${name}.proxy`, proxyLabels(name));
  for (const workload of graph.workloads.filter((each) => canSpread(plan, graph, each))) {
    const limitEvictions = hasRoomToMove(plan, workload) ? evictOneAtATime : keepOne;
    limitEvictions(scope, `${name}.role.${workload.role}`, { [label.graph]: name, [label.role]: workload.role });
  }
}
