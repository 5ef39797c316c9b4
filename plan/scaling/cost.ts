// Nodes cost the same whatever runs on them. This is the share of that cost which the graphs' cards stand for.
import { hourlyUsdOfPool } from "../cost/index.ts";
import { cardsIn, demandOn } from "../pools/capacity.ts";
import { atLargest, isScaled } from "../roles/sizes.ts";
import type { GraphShape } from "../types/graphs.ts";
import type { Plan } from "../types/stack.ts";

export interface CardRange {
  cards: [least: number, most: number];
  /** Absent where a pool has no price. */
  hourlyUsd?: [least: number, most: number];
}

/** The cards in use with every graph at its smallest, asleep where it can be, and at its largest; if any graph scales. */
export function cardRangeOf({ graphs, pools, cost }: Plan): CardRange | undefined {
  if (!graphs.some(isScaled)) return undefined;
  const useOf = (running: GraphShape[]) => {
    let cards = 0;
    let dollars = 0;
    for (const pool of pools) {
      const held = cardsIn(demandOn(pool, running));
      cards += held;
      // A pool that is not in use needs no price.
      if (held > 0) dollars += (held * hourlyUsdOfPool(cost, pool)) / pool.cards;
    }
    return { cards, dollars };
  };
  const least = useOf(graphs.filter(({ settings }) => !settings.scale?.idleAfter));
  const most = useOf(graphs.map(atLargest));
  const isPriced = !Number.isNaN(least.dollars + most.dollars);
  return { cards: [least.cards, most.cards], hourlyUsd: isPriced ? [least.dollars, most.dollars] : undefined };
}
