import { markdownRow, markdownTable } from "../../cli/table.ts";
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
export const differenceAtMost = (most: number): Goal => ({
  ...ratioAtMost(most),
  text: `at most ${most} ms more`,
  figure: ([measured, baseline]) => measured - baseline,
});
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
    if (round % 2 === 0) {
      pairs.push([await measured(), await baseline()]);
    } else {
      const baselineResult = await baseline();
      pairs.push([await measured(), baselineResult]);
    }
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

export const tableHead = markdownTable(["What", "Median", "Against", "Median", "Result (range)", "Target"], []);

const medianOf = (values: number[]) => percentile(values, 0.5);
const rounded = (value: number) => Number(value.toPrecision(3));
const ratioOf = ([measured, baseline]: Pair) => measured / baseline;

export function formatRow({ what, against, unit, pairs, target }: Row): string {
  const measuredMedian = rounded(medianOf(pairs.map(([measured]) => measured)));
  const baselineMedian = rounded(medianOf(pairs.map(([, baseline]) => baseline)));
  const figures = pairs.map(target.figure ?? ratioOf);
  const median = medianOf(figures);
  const result = `${rounded(median)} (${rounded(Math.min(...figures))} to ${rounded(Math.max(...figures))})`;
  const verdict = target.text && `${target.text}: ${target.met(median) ? "met" : "**missed**"}`;
  return markdownRow([what, `${measuredMedian} ${unit}`, against, `${baselineMedian} ${unit}`, result, verdict]);
}
