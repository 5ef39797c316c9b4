// A roofline: prefill is bound by arithmetic, and decode by memory until its batch is large. Good for ranking shapes.
import type { Architecture } from "../fit/architecture.ts";
import { sum, type Weights } from "../fit/block.ts";
import type { Fit } from "../fit/index.ts";
import { weightBytes } from "../fit/weights.ts";
import type { PoolPlan } from "../pools/types.ts";

export interface Traffic {
  prompt: number;
  answer: number;
  /** The slowest mean pace that users accept. */
  msPerToken: number;
}

/** None of these was measured on a card. */
export const assumed = {
  shareOfPeak: 0.5,
  /** What is left of a card's speed each time that the cards of a worker double. */
  keptPerDoubling: 0.9,
  transferGbps: { host: 25, direct: 200 },
  mostSequences: 256,
};

export interface WorkerSpeed {
  prefillSeconds: number;
  /** To produce one token for each of this many sequences. */
  stepSeconds(sequences: number): number;
}

/** Nothing for a card whose rates are not published. */
export function speedOf(
  architecture: Architecture,
  fit: Fit,
  pool: PoolPlan,
  { prompt, answer }: Traffic,
): WorkerSpeed | undefined {
  const { bandwidthGBs, bf16Tflops } = pool.accelerator;
  if (!bandwidthGBs || !bf16Tflops) return undefined;
  const { cards } = fit.storage;
  const share = assumed.shareOfPeak * assumed.keptPerDoubling ** Math.log2(cards);
  const flops = bf16Tflops * 1e12 * cards * share;

  /** A batch reads only the experts that its tokens choose. */
  const used = (tokens: number) => (weights: Weights) =>
    weights.experts ? 1 - (1 - weights.experts.active) ** tokens : 1;
  const blocks = architecture.layers.flat();
  const perToken = 2 * sum(blocks.flatMap(({ weights }) => weights).map((each) => each.count * used(1)(each)));
  const attended = sum(blocks.map(({ cache }) => (cache ? Math.min(prompt, cache.window ?? prompt) : 0)));
  const cached = fit.cache.sequenceBytes(prompt + answer / 2);
  return {
    prefillSeconds: (prompt * (perToken + 2 * architecture.hidden * attended)) / flops,
    stepSeconds: (sequences) =>
      Math.max(
        (weightBytes(architecture, fit.storage, used(sequences)) + sequences * cached) / (bandwidthGBs * 1e9 * share),
        (sequences * perToken) / flops,
      ),
  };
}

export interface Estimate {
  requestsPerSecond: number;
  firstTokenMs: number;
  msPerToken: number;
}

/** The largest batch that keeps the pace; or a batch of one, where none does. */
function largestBatch(most: number, secondsPerToken: (sequences: number) => number, { msPerToken }: Traffic): number {
  let batch = 1;
  for (let step = assumed.mostSequences; step >= 1; step /= 2) {
    if (batch + step <= Math.min(most, assumed.mostSequences) && secondsPerToken(batch + step) * 1000 <= msPerToken)
      batch += step;
  }
  return batch;
}

/** Each prompt holds up every answer that its worker is writing. */
export function aggregated(speed: WorkerSpeed, sequences: number, traffic: Traffic, workers: number): Estimate {
  const pace = (batch: number) => speed.stepSeconds(batch) + ((batch - 1) * speed.prefillSeconds) / traffic.answer;
  const batch = largestBatch(sequences, pace, traffic);
  return {
    requestsPerSecond: (workers * batch) / (speed.prefillSeconds + traffic.answer * pace(batch)),
    firstTokenMs: speed.prefillSeconds * 1000,
    msPerToken: pace(batch) * 1000,
  };
}

/** The slower side sets the rate, and each prompt's cache has to cross the network. */
export function disaggregated(
  speed: WorkerSpeed,
  sequences: number,
  traffic: Traffic,
  { prefill, decode, transferSeconds }: { prefill: number; decode: number; transferSeconds: number },
): Estimate {
  const batch = largestBatch(sequences, speed.stepSeconds, traffic);
  const decodes = (decode * batch) / (traffic.answer * speed.stepSeconds(batch));
  return {
    requestsPerSecond: Math.min(prefill / speed.prefillSeconds, Math.min(prefill, decode) / transferSeconds, decodes),
    firstTokenMs: (speed.prefillSeconds + transferSeconds) * 1000,
    msPerToken: speed.stepSeconds(batch) * 1000,
  };
}
