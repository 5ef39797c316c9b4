import type { Plan } from "../types/stack.ts";
import { percent } from "../words.ts";
import type { Quote } from "./types.ts";

/** For each served name whose requests the endpoint will share in another way, a sentence that says how. */
export function shareChanges(old: Plan | undefined, next: Plan | undefined, quote: Quote): string[] {
  return (next?.endpoint?.models ?? []).flatMap(({ name, graphs: now }) => {
    const before = old?.endpoint?.models.find((model) => model.name === name)?.graphs;
    if (!before) return [];
    const shareIn = (side: typeof now, graph: string) => side.find((each) => each.graph.name === graph)?.share ?? 0;
    const moves = [...new Set([...before, ...now].map(({ graph }) => graph.name))]
      .map((graph) => ({ graph, from: shareIn(before, graph), to: shareIn(now, graph) }))
      .filter(({ from, to }) => Math.abs(to - from) > 1e-9);
    const sum = (sign: number) => moves.reduce((total, { from, to }) => total + Math.max(0, sign * (to - from)), 0);
    const each = moves.map(({ graph, from, to }) => `${quote(graph)} from ${percent(from)} to ${percent(to)}`);
    return moves.length > 0
      ? `${percent(Math.max(sum(1), sum(-1)))} of the requests for ${quote(name)} move: ${each.join(", ")}.`
      : [];
  });
}
