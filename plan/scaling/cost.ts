// Nodes cost the same whatever runs on them. This is the part of that which the graphs' cards stand for.
import type { GraphShape } from "../graphs/types.ts";
import { cardsIn, demandOn } from "../pools/capacity.ts";
import type { Plan } from "../stack/types.ts";
import { atLargest, isScaled } from "./sizes.ts";

export interface CardRange {
  cards: [least: number, most: number];
  /** Absent where a pool has no price. */
  hourlyUsd?: [least: number, most: number];
}

/** The cards in use with every graph at its smallest, asleep where it can be, and at its largest. Nothing where none scales. */
export function cardRangeOf({ graphs, pools, cost }: Plan): CardRange | undefined {
  if (!graphs.some(isScaled)) return undefined;
  const priceOf = (name: string) =>
    cost.lines.find(({ pricePath }) => pricePath === `pools.${name}.hourlyUsdPerNode`)?.hourlyUsd ?? NaN;
  const sum = (running: GraphShape[], priced: boolean) =>
    pools.reduce((total, pool) => {
      const cards = cardsIn(demandOn(pool, running));
      return total + (cards && priced ? (cards * priceOf(pool.name)) / pool.cards : cards);
    }, 0);
  const ends = [graphs.filter(({ settings }) => !settings.scale?.idleAfter), graphs.map(atLargest)];
  const [cards, dollars] = [false, true].map((priced) => ends.map((each) => sum(each, priced)) as [number, number]);
  return { cards: cards ?? [0, 0], hourlyUsd: dollars?.some(Number.isNaN) ? undefined : dollars };
}
