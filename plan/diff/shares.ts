import type { ServedModel } from "../types/endpoint.ts";
import type { Plan } from "../types/stack.ts";
import { percent } from "../words.ts";
import type { Quote } from "./types.ts";

const shareOf = (model: ServedModel, graphName: string) =>
  model.graphs.find(({ graph }) => graph.name === graphName)?.share ?? 0;

function describeMove(before: ServedModel, after: ServedModel, quote: Quote): string | undefined {
  const graphNames = new Set([...before.graphs, ...after.graphs].map(({ graph }) => graph.name));
  const moves: string[] = [];
  let gained = 0;
  let lost = 0;
  for (const name of graphNames) {
    const from = shareOf(before, name);
    const to = shareOf(after, name);
    if (Math.abs(to - from) <= 1e-9) continue;
    moves.push(`${quote(name)} from ${percent(from)} to ${percent(to)}`);
    if (to > from) gained += to - from;
    else lost += from - to;
  }
  if (moves.length === 0) return undefined;
  // The two sums differ where all of a model's graphs are parked on one side.
  return `${percent(Math.max(gained, lost))} of the requests for ${quote(after.name)} move: ${moves.join(", ")}.`;
}

/** A sentence for each model whose requests the endpoint will share among its graphs in another way. */
export function shareChanges(old: Plan | undefined, next: Plan | undefined, quote: Quote): string[] {
  return (next?.endpoint?.models ?? []).flatMap((after) => {
    const before = old?.endpoint?.models.find(({ name }) => name === after.name);
    return (before && describeMove(before, after, quote)) ?? [];
  });
}
