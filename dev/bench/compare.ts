import { percentile } from "../../operations/measure.ts";

/** One line of the report. */
export interface Row {
  what: string;
  against: string;
  unit: string;
  /** Each run of what is measured, with the run of its baseline that came next to it. */
  pairs: Pair[];
  target: Goal;
}

export type Pair = [measured: number, baseline: number];

export interface Goal {
  text: string;
  /** The figure of one pair. Default: the ratio. */
  figure?(pair: Pair): number;
  met(median: number): boolean;
}

export const ratioAtMost = (ratio: number): Goal => ({ text: `at most ${ratio}`, met: (found) => found <= ratio });
export const ratioAtLeast = (ratio: number): Goal => ({ text: `at least ${ratio}`, met: (found) => found >= ratio });
export const noTarget: Goal = { text: "", met: () => true };

export async function milliseconds(work: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

/** Runs both in turn, so that what else the machine does falls on both alike. A first pair only warms caches. */
export async function inPairs<Result>(
  count: number,
  measured: () => Promise<Result>,
  baseline: () => Promise<Result>,
  warmUps = 1,
): Promise<[Result, Result][]> {
  const pairs: [Result, Result][] = [];
  for (let round = 0; round < warmUps + count; round++) {
    const early = round % 2 === 0 ? undefined : await baseline();
    pairs.push([await measured(), early ?? (await baseline())]);
  }
  return pairs.slice(warmUps);
}

export const timePairs = (
  count: number,
  measured: () => Promise<unknown>,
  baseline: () => Promise<unknown>,
  warmUps?: number,
) =>
  inPairs(
    count,
    () => milliseconds(measured),
    () => milliseconds(baseline),
    warmUps,
  );

export const tableHead = "| What | Median | Against | Median | Result (range) | Target |\n|---|---|---|---|---|---|";

export function formatRow({ what, against, unit, pairs, target }: Row): string {
  const short = (value: number) => Number(value.toPrecision(3));
  const side = (index: 0 | 1) =>
    `${short(
      percentile(
        pairs.map((pair) => pair[index]),
        0.5,
      ),
    )} ${unit}`;
  const figures = pairs.map(target.figure ?? (([measured, baseline]) => measured / baseline));
  const median = percentile(figures, 0.5);
  const result = `${short(median)} (${short(Math.min(...figures))} to ${short(Math.max(...figures))})`;
  const verdict = target.text && `${target.text}: ${target.met(median) ? "met" : "**missed**"}`;
  return `| ${[what, side(0), against, side(1), result, verdict].join(" | ")} |`;
}
