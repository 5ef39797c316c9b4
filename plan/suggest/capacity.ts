// The most requests that workers serve at a given pace, while requests arrive evenly.
import type { Lengths, WorkerSpeed } from "./speed.ts";

export interface Traffic extends Lengths {
  /** The slowest mean pace that users accept. */
  msPerToken: number;
}

export interface Capacity {
  requestsPerSecond: number;
  firstTokenMs: number;
  msPerToken: number;
}

/** The largest batch that keeps the pace; or a batch of one, where none does. */
function largestBatch(most: number, secondsPerToken: (sequences: number) => number, { msPerToken }: Traffic): number {
  let batch = 1;
  for (let step = 2 ** Math.floor(Math.log2(most)); step >= 1; step /= 2) {
    if (batch + step <= most && secondsPerToken(batch + step) * 1000 <= msPerToken) batch += step;
  }
  return batch;
}

/** Each prompt holds up every answer that its worker is writing. */
export function aggregated(speed: WorkerSpeed, traffic: Traffic, workers: number): Capacity {
  const each = (batch: number) => speed.prefillSeconds(batch) / batch;
  const pace = (batch: number) => speed.stepSeconds(batch) + ((batch - 1) * each(batch)) / traffic.answer;
  const batch = largestBatch(speed.mostSequences, pace, traffic);
  return {
    requestsPerSecond: (workers * batch) / (each(batch) + traffic.answer * pace(batch)),
    firstTokenMs: speed.prefillSeconds(1) * 1000,
    msPerToken: pace(batch) * 1000,
  };
}

/** For each split of the workers. The slower side sets the rate, and each prompt's cache has to cross the network. */
export function disaggregated(speed: WorkerSpeed, traffic: Traffic, transferSeconds: number) {
  const batch = largestBatch(speed.mostSequences, speed.stepSeconds, traffic);
  const step = speed.stepSeconds(batch);
  const prompts = speed.promptsAtOnce / speed.prefillSeconds(speed.promptsAtOnce);
  const times = { firstTokenMs: (speed.prefillSeconds(1) + transferSeconds) * 1000, msPerToken: step * 1000 };
  return (prefill: number, decode: number): Capacity => ({
    requestsPerSecond: Math.min(
      prefill * prompts,
      Math.min(prefill, decode) / transferSeconds,
      (decode * batch) / (traffic.answer * step),
    ),
    ...times,
  });
}
