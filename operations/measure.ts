import type { Endpoint } from "../release/http.ts";
import { meanGapMs, type Sample, timeRequest } from "../release/speed.ts";

export interface Benchmark extends Endpoint {
  model: string;
  concurrency: number;
  requests: number;
  maxTokens: number;
  prompt(index: number): string;
}

interface Spread {
  mean: number;
  p50: number;
  p95: number;
}

export interface Measurement {
  requests: number;
  failed: number;
  firstFailure?: string;
  seconds: number;
  firstTokenMs: Spread;
  interTokenMs: Spread;
  tokensPerSecond: number;
  requestsPerSecond: number;
}

export const percentile = (values: number[], share: number): number =>
  values.toSorted((a, b) => a - b)[Math.ceil(share * values.length) - 1] ?? 0;

const spread = (values: number[]): Spread => ({
  mean: values.reduce((sum, each) => sum + each / values.length, 0),
  p50: percentile(values, 0.5),
  p95: percentile(values, 0.95),
});

/** Sends a fixed number of streamed completions, with a fixed number in flight. */
export async function measure(benchmark: Benchmark): Promise<Measurement> {
  const samples: Sample[] = [];
  const failures: string[] = [];
  let sent = 0;
  async function runClient(): Promise<void> {
    while (sent < benchmark.requests) {
      const prompt = benchmark.prompt(sent);
      sent += 1;
      try {
        samples.push(await timeRequest(benchmark, { ...benchmark, prompt }));
      } catch (error) {
        failures.push((error as Error).message);
      }
    }
  }
  const start = performance.now();
  await Promise.all(Array.from({ length: benchmark.concurrency }, runClient));
  const seconds = (performance.now() - start) / 1000;
  return {
    requests: sent,
    failed: failures.length,
    firstFailure: failures[0],
    seconds,
    firstTokenMs: spread(samples.map(({ firstTokenMs }) => firstTokenMs)),
    interTokenMs: spread(samples.filter(({ tokens }) => tokens > 1).map(meanGapMs)),
    tokensPerSecond: samples.reduce((sum, { tokens }) => sum + tokens, 0) / seconds,
    requestsPerSecond: samples.length / seconds,
  };
}
