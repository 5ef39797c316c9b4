// What a round asks. At 96 rounds a day a check that fails a sound model now and then would restart it every week, so
// these look only for what no sound model gives.
import { randomInt } from "node:crypto";
import { post, quoted, readAnswer } from "./answers.ts";
import { apiPaths, type ModelGate, type PoolingApi } from "./gate-spec.ts";
import type { Endpoint } from "./http.ts";
import { LacksNumbers, matchParaphrases } from "./paraphrases.ts";
import { faultInAnswer } from "./questions.ts";

/** Resolves with what is wrong with the answer, if anything. Rejects where there is no answer to judge. */
export type Probe = (endpoint: Endpoint) => Promise<string | undefined>;

const answerTokens = 24;
const leastRepeats = 12;
const longestToken = 32;

/** Whether all the tokens but the first two, which prefill may have got right, are the same. */
export function repeatsOneToken(text: string, tokens: number): boolean {
  const repeats = tokens - 2;
  if (repeats < leastRepeats) return false;
  // A special token has no text, so the empty unit counts too.
  const units = Array.from({ length: longestToken + 1 }, (_, length) => text.slice(text.length - length));
  return units.some((unit) => {
    const run = unit.repeat(repeats);
    const longestStart = unit ? 2 * longestToken : 0;
    return text.endsWith(run) && text.length - run.length <= longestStart;
  });
}

interface Probabilities {
  choices?: { logprobs?: { token_logprobs?: (number | null)[] } | null }[];
}

async function faultInText(gate: ModelGate, endpoint: Endpoint): Promise<string | undefined> {
  // The number keeps a router from sending every request to the worker that has cached the first.
  const prompt = `Lesson ${randomInt(1, 1000)}. The twelve months of the year, in order, are January, February,`;
  const completes = gate.apis?.includes("completions") ?? true;
  const path = completes ? apiPaths.completions : apiPaths.chat;
  const input = completes ? { prompt, logprobs: gate.logprobs } : { messages: [{ role: "user", content: prompt }] };
  const json = await post(gate, endpoint, path, { ...input, max_tokens: answerTokens, temperature: 0 });
  // JSON has no NaN, so Dynamo writes null.
  const logprobs = (JSON.parse(json) as Probabilities).choices?.[0]?.logprobs?.token_logprobs;
  if (logprobs?.includes(null)) return "The probabilities of its tokens are NaN.";
  const { text, reasoning, tokens = 0 } = readAnswer(path, json);
  return repeatsOneToken(reasoning + text, tokens) ? `It repeats one token: ${quoted(reasoning + text)}.` : undefined;
}

async function faultInNumbers(gate: ModelGate, endpoint: Endpoint, api: PoolingApi): Promise<undefined> {
  await matchParaphrases(endpoint, api, gate.model);
}

/** vLLM refuses to send a NaN, and says so in its error. */
const reportingNan =
  (probe: Probe): Probe =>
  (endpoint) =>
    probe(endpoint).catch((error: Error) => {
      if (error instanceof LacksNumbers) return error.message;
      if (/\bnan\b/i.test(error.message)) return `Its numbers are NaN: ${error.message}`;
      throw error;
    });

/** Looks for NaN, and for one token repeated. */
export function plainProbe(gate: ModelGate): Probe {
  const pooling = gate.apis?.find((api) => api === "embeddings" || api === "rerank");
  return reportingNan((endpoint) => (pooling ? faultInNumbers(gate, endpoint, pooling) : faultInText(gate, endpoint)));
}

export const questionProbes = (gate: ModelGate): Probe[] =>
  (gate.questions ?? []).map((question) => (endpoint) => faultInAnswer(gate, endpoint, question));
