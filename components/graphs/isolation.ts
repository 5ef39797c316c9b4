import { endpointLabels } from "../../plan/endpoint/contract.ts";
import { memberPods, proxyLabels, releasePods } from "../../plan/labels.ts";
import { proxyPorts } from "../../plan/proxy/config.ts";
import type { GraphPlan } from "../../plan/types/graphs.ts";
import type { Plan } from "../../plan/types/stack.ts";
import { httpPort, label, systemPort } from "../../release/contract.ts";
import type { Dependency } from "../deployment/declarations.ts";
import { admitOnly, evictOneAtATime, podsWith, scraping } from "../policies.ts";
import { fromAutoscaler } from "../scaling/scaled-objects.ts";
import type { Scope } from "../scope.ts";

/** Everybody may reach the proxy, and the proxy the entry port. Dynamo's own ports are random, and stay in the graph. */
export function createPolicies(scope: Scope, plan: Plan, { name, gate, settings }: GraphPlan): Dependency[] {
  const proxy = proxyLabels(name);
  const members = memberPods(name);
  const policy = admitOnly(scope, `${name}.members`, members, [
    { from: [{ podSelector: members }, { podSelector: releasePods(name) }] },
    { from: [podsWith(proxy)], ports: [httpPort] },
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

/** A budget for each part that has several replicas and room to move them: without room, a drain would never end. */
export function createBudgets(scope: Scope, plan: Plan, graph: GraphPlan): void {
  const { name, settings } = graph;
  const elsewhere = plan.support.nodeCount > 1;
  if (graph.gate && elsewhere && settings.proxy.replicas > 1)
    evictOneAtATime(scope, `${name}.proxy`, proxyLabels(name));
  for (const { role, replicas, cards, kind } of graph.workloads) {
    const spare = cards ? cards.pool.cards - (plan.cardsUsed.get(cards.pool.name) ?? 0) : 0;
    const pool = graph.roles.find((each) => each.name === role)?.pool;
    // Other stacks may hold a borrowed pool's spare cards.
    const room = cards
      ? spare >= cards.pool.cardsPerNode && !cards.pool.settings.borrow
      : pool?.name
        ? pool.nodeCount > 1
        : elsewhere;
    if (room && replicas > 1 && kind === "Deployment")
      evictOneAtATime(scope, `${name}.role.${role}`, { [label.graph]: name, [label.role]: role });
  }
}
