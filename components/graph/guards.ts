import type * as pulumi from "@pulumi/pulumi";
import type { GraphPlan, Plan } from "../../plan/types.ts";
import { httpPort, label, systemPort } from "../../release/contract.ts";
import { admitOnly, evictOneAtATime, podsWith, scraping } from "../guards.ts";
import type { Place } from "../place.ts";
import { proxyPorts } from "./nginx.ts";
import { memberPods, proxyLabels, releasePods } from "./selectors.ts";

/** Everybody may reach the proxy, and the proxy the entry port. Dynamo's own ports are random, and stay in the graph. */
export function createPolicies(place: Place, plan: Plan, { name, gate }: GraphPlan): pulumi.Resource[] {
  const proxy = proxyLabels(name);
  const members = memberPods(name);
  const policy = admitOnly(place, `${name}.members`, members, [
    { from: [{ podSelector: members }, { podSelector: releasePods(name) }] },
    { from: [podsWith(proxy)], ports: [httpPort] },
    ...scraping(plan.settings.monitoring, [httpPort, systemPort]),
  ]);
  return gate
    ? [
        policy,
        admitOnly(place, `${name}.proxy`, { matchLabels: proxy }, [{ ports: [proxyPorts.http, proxyPorts.https] }]),
      ]
    : [policy];
}

/** A budget for each part that has several replicas and room to move them: without room, a drain would never end. */
export function createBudgets(place: Place, plan: Plan, graph: GraphPlan): void {
  const { name, settings } = graph;
  const elsewhere = plan.support.nodeCount > 1;
  if (graph.gate && elsewhere && settings.proxy.replicas > 1)
    evictOneAtATime(place, `${name}.proxy`, proxyLabels(name));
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
      evictOneAtATime(place, `${name}.role.${role}`, { [label.graph]: name, [label.role]: role });
  }
}
