// A graph's estimated speed and cost, as `plan` and `bench` print them.
import type { Estimate, RequestLoad } from "../plan/suggest/estimate.ts";
import type { GraphShape } from "../plan/types/graphs.ts";
import type { PoolPlan } from "../plan/types/pools.ts";
import { grouped, plural } from "../plan/words.ts";

const significant = (value: number, digits: number) => Number(value.toPrecision(digits));
/** No more digits than an estimate can claim. */
export const roughly = (value: number): string =>
  significant(value, 2).toLocaleString("en-US", { maximumSignificantDigits: 2 });

export function estimateJson(estimate: Estimate | string): object | null {
  if (typeof estimate === "string") return null;
  const { outputTokensPerSecond, firstTokenMs, msPerToken, usdPerMillionTokens: usd } = estimate;
  return {
    outputTokensPerSecond: significant(outputTokensPerSecond, 5),
    firstTokenMs: significant(firstTokenMs, 5),
    msPerToken: significant(msPerToken, 5),
    usdPerMillionTokens: usd === undefined ? null : significant(usd, 5),
  };
}

export const borrowedConstants = ({ accelerator: { title, efficiencyOf } }: PoolPlan): string[] =>
  efficiencyOf ? [`No run of ${title} is published, so it is taken to be as efficient as ${efficiencyOf}.`] : [];

export function estimateText({ roles }: GraphShape, load: RequestLoad, estimate: Estimate | string): string {
  if (typeof estimate === "string") return `There is no estimate of speed, as ${estimate}.`;
  const { outputTokensPerSecond, firstTokenMs, msPerToken, usdPerMillionTokens: usd } = estimate;
  return [
    `Estimate, for ${plural(load.concurrency, "request")} at once, with prompts of ${grouped(load.prompt)} tokens and answers of ${grouped(load.answer)}:`,
    `${roughly(outputTokensPerSecond)} output tokens a second, ${roughly(firstTokenMs)} ms to the first token, then ${roughly(msPerToken)} ms a token.`,
    usd === undefined
      ? "For their cost, set the pool's hourlyUsdPerNode."
      : `Its cards cost an estimated $${roughly(usd)} for a million output tokens.`,
    ...new Set(roles.flatMap(({ pool }) => borrowedConstants(pool))),
  ].join(" ");
}
