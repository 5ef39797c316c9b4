// How many requests a graph runs at once, which is when the endpoint begins to hold others.
import type { Capacity } from "../../endpoint/contract.ts";
import { label } from "../../release/contract.ts";
import { layoutOf } from "../roles/layout.ts";
import { atLargest, isScaled } from "../roles/sizes.ts";
import type { GraphPlan } from "../types/graphs.ts";

/** Known only where `maxNumSeqs` says. The engines' own defaults are more than most caches hold. */
export function capacityOf(graph: GraphPlan): Capacity | undefined {
  if (graph.engine.userPrograms) return undefined;
  const role = atLargest(graph).roles.find(({ name }) => name === "decode" || name === "worker");
  if (!role?.settings.maxNumSeqs) return undefined;
  // Each data-parallel rank has a batch of its own. The mocker has one rank, whatever it rehearses.
  const ranks = graph.engine.simulated ? 1 : layoutOf(role.settings).data;
  const selector = `${label.graph}=${graph.name},${label.role}=${role.name}`;
  return { perWorker: role.settings.maxNumSeqs * ranks, workers: role.replicas, ...(isScaled(graph) && { selector }) };
}
