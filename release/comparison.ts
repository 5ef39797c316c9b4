// A KV cache that arrives damaged gives fluent nonsense with status 200. No right answer is known for every model, so
// the model is compared with itself. Prompts are token ids: their lengths are then exact, whatever the tokenizer.
import { randomInt, randomUUID } from "node:crypto";
import { post } from "./answers.ts";
import { apiPaths, type ModelGate } from "./gate-spec.ts";
import { type Endpoint, Refusal } from "./http.ts";

/** A token that the model chose. */
interface Choice {
  id: number;
  probability: number;
}

interface Probe {
  prompt: number[];
  /** In a long prompt, the block that holds a passage, and the token of it that comes next. */
  recall?: { block: "first" | "middle"; next: number };
}

interface Outcome {
  block?: "first" | "middle";
  recalled: boolean;
  /** By what factor the two answers differ. Absent where the server left tokens out. */
  factor?: number;
}

export interface Report {
  /** Why the model is taken to answer wrongly. */
  fault?: string;
  /** The factor of each pair of answers. Empty where the server cannot be compared. */
  factors: number[];
}

// Ordinary tokens in the usual vocabularies, whose special ones come first or last.
const [firstId, lastId] = [1000, 8999];
const passageTokens = 16;
const cueTokens = 4;
/** Of the first answer, this many tokens join the second prompt, and the next few are compared. */
const [resumedTokens, comparedTokens] = [8, 3];

// Rounding moves a probability by a few percent, but now and then by far more, as where it picks another expert.
export const toleratedFactor = 4;
const toleratedPairs = 3;
const rounds = 3;

const randomTokens = (length: number) => Array.from({ length }, () => randomInt(firstId, lastId + 1));

/** Three blocks of noise. One starts with a passage, twice, and the prompt ends as that passage begins. */
function longProbe(blockTokens: number, block: "first" | "middle"): Probe {
  const passage = randomTokens(passageTokens);
  const prompt = [...randomTokens(Math.floor(2.5 * blockTokens) - cueTokens), ...passage.slice(0, cueTokens)];
  prompt.splice(block === "first" ? 0 : blockTokens, 2 * passageTokens, ...passage, ...passage);
  return { prompt, recall: { block, next: passage[cueTokens] as number } };
}

const probesFor = (blockTokens: number): Probe[] => [
  ...[1, 2, 3].flatMap(() => [longProbe(blockTokens, "first"), longProbe(blockTokens, "middle")]),
  // After so short a prompt, decode works out nearly all of the cache itself.
  ...Array.from({ length: 10 }, () => ({ prompt: randomTokens(2) })),
];

/** The likeliest continuation. Empty unless the server names every token of it. */
async function continuation(gate: ModelGate, endpoint: Endpoint, prompt: number[], length: number): Promise<Choice[]> {
  const answer = await post(gate, endpoint, apiPaths.completions, {
    prompt,
    max_tokens: length,
    ignore_eos: true,
    temperature: 0,
    // A model's own defaults could make it choose another token than the likeliest.
    repetition_penalty: 1,
    logprobs: gate.comparison?.logprobs ?? 0,
    return_tokens_as_token_ids: true,
    ...(gate.comparison?.cacheSalt && { cache_salt: randomUUID() }),
  });
  const { choices } = JSON.parse(answer) as {
    choices?: { logprobs?: { tokens?: string[]; token_logprobs?: (number | null)[] } | null }[];
  };
  const { tokens, token_logprobs: logprobs } = choices?.[0]?.logprobs ?? {};
  if (tokens?.length !== length || !tokens.every((token) => /^token_id:\d+$/.test(token))) return [];
  return tokens.map((token, at) => ({ id: Number(token.split(":")[1]), probability: Math.exp(logprobs?.[at] ?? NaN) }));
}

/** The largest factor by which a token's probability surely differs, up to the point where the answers part. */
function factorBetween([one, ...restOfOne]: Choice[], [other, ...restOfOther]: Choice[]): number {
  if (!one || !other) return 1;
  const [p, q] = [one.probability, other.probability];
  if (Number.isNaN(p + q)) return Infinity;
  if (one.id === other.id) return Math.max(p / q, q / p, factorBetween(restOfOne, restOfOther));
  // A token that was not chosen was no likelier than the one that was, nor than all the others together.
  return Math.max(p / Math.min(q, 1 - q), q / Math.min(p, 1 - p));
}

/**
 * Asks for an answer, and then for the rest of it with its start in the prompt. Decode works out the cache of that
 * start itself the first time, and gets it from prefill the second, so only a faulty cache can change what follows.
 */
async function runProbe(gate: ModelGate, endpoint: Endpoint, { prompt, recall }: Probe): Promise<Outcome> {
  const whole = await continuation(gate, endpoint, prompt, resumedTokens + comparedTokens);
  const start = whole.slice(0, resumedTokens).map(({ id }) => id);
  const rest = whole.length > 0 ? await continuation(gate, endpoint, [...prompt, ...start], comparedTokens) : [];
  return {
    block: recall?.block,
    recalled: start[0] === recall?.next,
    factor: rest.length > 0 ? factorBetween(whole.slice(resumedTokens), rest) : undefined,
  };
}

/** Older servers refuse the request, or leave out what it asks for. vLLM also refuses to send a NaN, which is a fault. */
const canBeCompared = (gate: ModelGate, endpoint: Endpoint) =>
  continuation(gate, endpoint, [firstId, lastId], 1).then(
    (choices) => choices.length > 0,
    (error: Error) =>
      error instanceof Refusal && [400, 404, 422, 501].includes(error.status ?? 0) && !/\bnan\b/i.test(error.message)
        ? false
        : Promise.reject(error),
  );

/** For the log, which shows how near a sound model comes to the tolerance. */
export function describeFactors(factors: number[]): string {
  const largestFirst = factors.toSorted((a, b) => b - a).map((factor) => factor.toFixed(2));
  return `the model was compared with itself; each pair's factor, of which ${toleratedPairs} may be over ${toleratedFactor}: ${largestFirst.join(" ")}`;
}

/** Asks many questions at once, and more where their answers leave a doubt. Rejects where a request fails. */
export async function compareWithItself(gate: ModelGate, blockTokens: number, entries: Endpoint[]): Promise<Report> {
  const entry = (index: number) => entries[index % entries.length] as Endpoint;
  if (!(await canBeCompared(gate, entry(0)))) return { factors: [] };
  const outcomes: Outcome[] = [];
  for (let round = 1; ; round++) {
    const asked = probesFor(blockTokens).map((probe, index) => runProbe(gate, entry(index), probe));
    await Promise.allSettled(asked);
    outcomes.push(...(await Promise.all(asked)));

    const factors = outcomes.flatMap(({ factor }) => factor ?? []);
    const differing = factors.filter((factor) => factor > toleratedFactor).length;
    if (differing > toleratedPairs) {
      const fault = `In ${differing} of ${factors.length} answers, a token became over ${toleratedFactor} times more or less likely once the answer's start was part of the prompt.`;
      return { fault, factors };
    }

    // Damage to the middle of every long prompt is the same both times. But whatever a model recalls from far back, it
    // recalls from nearer too.
    const perBlock = outcomes.filter(({ block }) => block === "first").length;
    const recalls = (from: string) => outcomes.filter(({ block, recalled }) => block === from && recalled).length;
    const [first, middle] = [recalls("first"), recalls("middle")];
    if (round === rounds && first >= perBlock - 1 && middle <= 1) {
      const fault = `It recalled a passage from a prompt's first KV block ${first} times in ${perBlock}, and from the next block ${middle} times.`;
      return { fault, factors };
    }
    const inDoubt = factors.some((factor) => factor > toleratedFactor / 2) || first - middle > perBlock / 2;
    if (round === rounds || !inDoubt) return { factors };
  }
}
