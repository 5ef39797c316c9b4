// The sizes that a graph with `scale` can have.
import { parseTopology } from "../../settings/graphs/topology.ts";
import type { GraphShape } from "../types/graphs.ts";

export const isScaled = ({ settings, parked }: GraphShape): boolean => settings.scale !== undefined && !parked;

export const sizesIn = (topology: string): Record<string, number> => Object.fromEntries(parseTopology(topology));

/** The graph with each role as large as in the largest of these topologies and its own. */
export const grownTo = <Graph extends GraphShape>(graph: Graph, topologies: string[]): Graph => ({
  ...graph,
  roles: graph.roles.map((role) => ({
    ...role,
    replicas: Math.max(role.replicas, ...topologies.map((each) => sizesIn(each)[role.name] ?? 0)),
  })),
});

export function atLargest<Graph extends GraphShape>(graph: Graph): Graph {
  const { max, schedule = [] } = graph.settings.scale ?? {};
  return isScaled(graph) ? grownTo(graph, max ? [max] : schedule.map(({ topology }) => topology)) : graph;
}

export const canSleep = (graph: GraphShape): boolean => graph.settings.scale?.idleAfter !== undefined && !graph.parked;

/** By its topology. A graph is also parked while a pool has no nodes, and then may have none for its proxy either. */
export const isParkedByHand = ({ parked, roles }: GraphShape): boolean =>
  parked && roles.every(({ pool }) => pool.nodeCount > 0);
