// How fast a graph answers. A release keeps the figures, and holds the next generation to them.
import { randomInt } from "node:crypto";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import type { Speed } from "./cluster.ts";
import { apiPaths, type SpeedCheck, type TextApi } from "./gate-spec.ts";
import { type Endpoint, open, timeLimitOf } from "./http.ts";

const words =
  "time year people way day man thing woman life child world school state family group country problem hand part place".split(
    " ",
  );

/** Text that no cache has seen. Each of these words is one token in the usual tokenizers. */
export const randomText = (tokens: number): string =>
  Array.from({ length: tokens }, () => words[randomInt(words.length)]).join(" ");

export interface TimedRequest {
  model: string;
  prompt: string;
  maxTokens: number;
  /** Default: completions. */
  api?: TextApi;
}

/** One answer. Its times count from the moment that the request was sent. */
export interface Sample {
  firstTokenMs: number;
  lastTokenMs: number;
  tokens: number;
}

export async function timeRequest(endpoint: Endpoint, request: TimedRequest, signal?: AbortSignal): Promise<Sample> {
  const { model, prompt, maxTokens, api = "completions" } = request;
  const body = JSON.stringify({
    model,
    ...(api === "chat" ? { messages: [{ role: "user", content: prompt }] } : { prompt }),
    max_tokens: maxTokens,
    ignore_eos: true,
    stream: true,
    stream_options: { include_usage: true },
  });
  const start = performance.now();
  const response = await open(endpoint, apiPaths[api], body, signal);
  if (response.statusCode !== 200) throw new Error(`${response.statusCode} ${(await text(response)).slice(0, 300)}`);
  const sample: Sample = { firstTokenMs: 0, lastTokenMs: 0, tokens: 0 };
  let data = "";
  for await (const line of createInterface({ input: response })) {
    if (!line.startsWith("data:")) continue;
    data = line.slice("data:".length).trim();
    if (data === "[DONE]") continue;
    const { choices, usage } = JSON.parse(data) as { choices?: unknown[]; usage?: { completion_tokens: number } };
    // Several tokens can share an event, so the server's count is used.
    sample.tokens = usage?.completion_tokens ?? sample.tokens;
    if (!choices?.length) continue;
    sample.lastTokenMs = performance.now() - start;
    sample.firstTokenMs ||= sample.lastTokenMs;
  }
  if (data !== "[DONE]" || !sample.tokens) throw new Error(`the stream ended early: ${data.slice(-300)}`);
  return sample;
}

export const meanGapMs = ({ firstTokenMs, lastTokenMs, tokens }: Sample): number =>
  (lastTokenMs - firstTokenMs) / (tokens - 1);

/** `noiseMs` is a difference that says nothing of an engine, whatever its share. */
const figures = [
  { key: "firstTokenMs", title: "first token", noiseMs: 10 },
  { key: "interTokenMs", title: "between tokens", noiseMs: 0.5 },
] as const;

export const describeSpeed = (speed: Speed, last?: Speed): string =>
  figures.map(({ key, title }) => `${title} ${speed[key]} ms${last ? ` (was ${last[key]})` : ""}`).join(", ");

export function isTooSlow(speed: Speed, last: Speed | undefined, { maxSlowdown }: SpeedCheck): boolean {
  if (!last || maxSlowdown === undefined) return false;
  return figures.some(({ key, noiseMs }) => speed[key] - last[key] > Math.max(noiseMs, last[key] * maxSlowdown));
}

const leastSamples = 5;
const mostSamples = 25;
const answerTokens = 16;

/**
 * The best times of a few requests, sent one at a time: a compile or a busy neighbour can only add to a time. A
 * generation that seems too slow gets more tries.
 */
export async function measureSpeed(endpoint: Endpoint, model: string, check: SpeedCheck, last?: Speed): Promise<Speed> {
  const best: Speed = { firstTokenMs: Infinity, interTokenMs: Infinity };
  const rounded = (milliseconds: number) => Math.round(milliseconds * 10) / 10;
  const needsMore = (taken: number) => taken < leastSamples || (taken < mostSamples && isTooSlow(best, last, check));
  for (let taken = 0; needsMore(taken); taken++) {
    const request = { model, api: check.api, prompt: randomText(check.promptTokens), maxTokens: answerTokens };
    const sample = await timeRequest(endpoint, request, timeLimitOf(endpoint));
    if (sample.tokens < 2) throw new Error("an answer ended after one token.");
    best.firstTokenMs = Math.min(best.firstTokenMs, rounded(sample.firstTokenMs));
    best.interTokenMs = Math.min(best.interTokenMs, rounded(meanGapMs(sample)));
  }
  return best;
}
