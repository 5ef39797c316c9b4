import { messagesRoutesOf } from "../engines/agent-apis.ts";
import { routesOf } from "../engines/served-apis.ts";
import { digest } from "../names.ts";
import { workloadsOf } from "../pods/member.ts";
import type { GraphPlan, GraphShape, UpdateEffect } from "../types/graphs.ts";
import type { StackShape } from "../types/stack.ts";
import { gateOf } from "./gate.ts";

/** Whatever changes a pod makes a new generation, so nothing ever changes in place. */
function generationOf(stack: StackShape, graph: GraphShape): string {
  const templates = workloadsOf(stack, graph, "").map(({ name, template }) => [name, template]);
  return digest(Object.fromEntries(templates));
}

/** Turns a graph into pods. */
export function planGeneration(
  stack: StackShape,
  graph: GraphShape,
  update: UpdateEffect,
  generation = generationOf(stack, graph),
): GraphPlan {
  const gate = gateOf(graph);
  return {
    ...graph,
    generation,
    workloads: workloadsOf(stack, graph, generation),
    gate,
    routes: [...routesOf(graph, gate), ...messagesRoutesOf(graph)],
    update,
  };
}
