import { randomInt } from "node:crypto";
import { text } from "node:stream/consumers";
import { createParser } from "eventsource-parser";
import { type Endpoint, open } from "../release/http.ts";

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

const words =
  "time year people way day man thing woman life child world school state family group country problem hand part place".split(
    " ",
  );

/** Text that no cache has seen. Each of these words is one token in the usual tokenizers. */
export const randomText = (tokens: number): string =>
  Array.from({ length: tokens }, () => words[randomInt(words.length)]).join(" ");

export const percentile = (values: number[], share: number): number =>
  values.toSorted((a, b) => a - b)[Math.ceil(share * values.length) - 1] ?? 0;

const spread = (values: number[]): Spread => ({
  mean: values.reduce((sum, each) => sum + each / values.length, 0),
  p50: percentile(values, 0.5),
  p95: percentile(values, 0.95),
});

/** One answer. Its times count from the moment that the request was sent. */
interface Sample {
  firstTokenMs: number;
  lastTokenMs: number;
  tokens: number;
}

async function timeRequest({ url, apiKey, model, maxTokens }: Benchmark, prompt: string): Promise<Sample> {
  const start = performance.now();
  const response = await open(
    { url, apiKey },
    "/v1/completions",
    JSON.stringify({
      model,
      prompt,
      max_tokens: maxTokens,
      ignore_eos: true,
      stream: true,
      stream_options: { include_usage: true },
    }),
  );
  if (response.statusCode !== 200) throw new Error(`${response.statusCode} ${(await text(response)).slice(0, 300)}`);
  const sample: Sample = { firstTokenMs: 0, lastTokenMs: 0, tokens: 0 };
  let lastEvent = "";
  const parser = createParser({
    onEvent({ data }) {
      lastEvent = data;
      if (data === "[DONE]") return;
      const { choices, usage } = JSON.parse(data) as { choices?: unknown[]; usage?: { completion_tokens: number } };
      // Several tokens can share an event, so the server's count is used.
      sample.tokens = usage?.completion_tokens ?? sample.tokens;
      if (!choices?.length) return;
      sample.lastTokenMs = performance.now() - start;
      sample.firstTokenMs ||= sample.lastTokenMs;
    },
  });
  for await (const chunk of response.setEncoding("utf8") as AsyncIterable<string>) parser.feed(chunk);
  if (lastEvent !== "[DONE]" || !sample.tokens) throw new Error(`the stream ended early: ${lastEvent.slice(-300)}`);
  return sample;
}

const meanGapMs = ({ firstTokenMs, lastTokenMs, tokens }: Sample) => (lastTokenMs - firstTokenMs) / (tokens - 1);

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
        samples.push(await timeRequest(benchmark, prompt));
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
