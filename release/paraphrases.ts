// The questions for a model that embeds or reranks. Numbers prove nothing, so each text must find its own paraphrase.
import { apiPaths, type PoolingApi } from "./gate-spec.ts";
import { type Endpoint, send } from "./http.ts";

// Their subjects lie so far apart that the smallest model tells them apart. Chance does once in 256 times.
const pairs = [
  ["A man is playing a guitar on a stage.", "A musician performs a song on his guitar at a concert."],
  ["The central bank raised interest rates.", "Borrowing money costs more after the bank's rise in rates."],
  ["Boil the pasta in salted water.", "Cook the spaghetti in a pot of hot water with salt."],
  ["The rocket carried a satellite into orbit.", "A satellite was launched into space."],
] as const;
const texts = pairs.map(([text]) => text);
const paraphrases = pairs.map(([, paraphrase]) => paraphrase);

/** An answer has NaN, zeros or nothing where its numbers should be. */
export class LacksNumbers extends Error {}

interface Item {
  index?: number;
  embedding?: unknown;
  relevance_score?: unknown;
  score?: unknown;
}

/** The items of an answer in the order of the request, with a gap where one is missing. */
async function itemsOf(endpoint: Endpoint, path: string, request: object, count: number) {
  const answer = JSON.parse(await send(endpoint, path, JSON.stringify(request))) as
    Item[] | { data?: Item[]; results?: Item[] };
  // SGLang's ranking is a bare list.
  const items = Array.isArray(answer) ? answer : (answer.data ?? answer.results ?? []);
  return Array.from({ length: count }, (_, at) => items.find(({ index }, place) => (index ?? place) === at));
}

const isNumber = (value: unknown): value is number => Number.isFinite(value);
const isVector = (value: unknown): value is number[] =>
  Array.isArray(value) && value.every(isNumber) && value.some(Boolean);
const dot = (a: number[], b: number[]) => a.reduce((sum, each, at) => sum + each * (b[at] ?? NaN), 0);
const cosine = (a: number[], b: number[]) => dot(a, b) / Math.sqrt(dot(a, a) * dot(b, b));

/** For each text, how near each paraphrase is. */
const nearness: Record<PoolingApi, (endpoint: Endpoint, model: string) => Promise<number[][]>> = {
  async embeddings(endpoint, model) {
    const input = [...texts, ...paraphrases];
    const items = await itemsOf(
      endpoint,
      apiPaths.embeddings,
      { model, input, encoding_format: "float" },
      input.length,
    );
    const vectors = items.map((item) => item?.embedding);
    if (!vectors.every(isVector))
      throw new LacksNumbers(`${apiPaths.embeddings} answered without a vector of numbers for each text.`);
    return vectors.slice(0, texts.length).map((text) => vectors.slice(texts.length).map((each) => cosine(text, each)));
  },
  async rerank(endpoint, model) {
    const rows = [];
    for (const query of texts) {
      const items = await itemsOf(endpoint, apiPaths.rerank, { model, query, documents: paraphrases }, pairs.length);
      const scores = items.map((item) => item?.relevance_score ?? item?.score);
      if (!scores.every(isNumber))
        throw new LacksNumbers(`${apiPaths.rerank} answered without a score for each document.`);
      rows.push(scores);
    }
    return rows;
  },
};

/** Rejects a malformed answer and, with `sense`, one that puts a stranger as near to a text as its paraphrase. */
export async function matchParaphrases(
  endpoint: Endpoint,
  api: PoolingApi,
  model: string,
  sense = false,
): Promise<void> {
  const rows = await nearness[api](endpoint, model);
  if (!sense) return;
  for (const [own, row] of rows.entries()) {
    const stranger = row.findIndex((score, at) => at !== own && !(score < (row[own] ?? NaN)));
    if (stranger < 0) continue;
    const scored = (at: number) => `"${paraphrases[at]}" (${row[at]?.toPrecision(3)})`;
    throw new Error(
      `${apiPaths[api]} makes no sense: for "${texts[own]}", ${scored(own)} is no nearer than ${scored(stranger)}.\n` +
        "Check the model, task and dtype. For a model that is not made for English prose, set gate.compare: false.",
    );
  }
}
