// Counts one request's tokens from what the engine says of them.
import { isObject, type JsonObject } from "../json.ts";
import type { UsageFormat } from "../routes.ts";

export interface Tokens {
  prompt: number;
  completion: number;
}

export interface Reading extends Tokens {
  source: "reported" | "estimated" | "none";
}

export const noTokens: Reading = { prompt: 0, completion: 0, source: "none" };

const countIn = (value: unknown) => (Number.isSafeInteger(value) && Number(value) >= 0 ? Number(value) : undefined);

/** The counts of a usage object, under the names of any of the APIs. */
function tokensIn(usage: JsonObject): Partial<Tokens> {
  const completion = countIn(usage.completion_tokens ?? usage.output_tokens);
  // Anthropic's `input_tokens` leaves out what the cache held.
  const cached = (countIn(usage.cache_read_input_tokens) ?? 0) + (countIn(usage.cache_creation_input_tokens) ?? 0);
  const named = countIn(usage.prompt_tokens ?? usage.input_tokens);
  // A reranker gives only a total.
  const prompt = named === undefined && completion === undefined ? countIn(usage.total_tokens) : named;
  return { prompt: prompt === undefined ? undefined : prompt + cached, completion };
}

const sum = (counts: Map<number, number>) => [...counts.values()].reduce((total, count) => total + count, 0);

export interface Metered {
  format: UsageFormat | undefined;
  estimatedPromptTokens: number;
  answersPerPrompt: number;
  /** A running count of Dynamo's covers all the answers to a prompt. vLLM's server counts each answer by itself. */
  countsByPrompt: boolean;
}

export class Meter {
  firstTokenAt?: number;
  readonly #request: Metered;
  /** The latest report on the whole request. */
  #total?: Tokens;
  /** Until there is one: the running counts, by prompt and by answer. */
  readonly #prompts = new Map<number, number>();
  readonly #completions = new Map<number, number>();
  /** What `message_start` says of the prompt. Dynamo sends a guess there. */
  #announcedPrompt?: number;
  #deltas = 0;
  #isFinished = false;

  constructor(request: Metered) {
    this.#request = request;
  }

  /** `usage` is that member of an answer that is not a stream, once it has come. */
  readWhole(usage: unknown): void {
    this.firstTokenAt ??= performance.now();
    this.#readTotal(usage);
  }

  readEvent(event: JsonObject): void {
    const { type, usage, choices, message, response } = event;
    const choice: unknown = Array.isArray(choices) ? choices[0] : undefined;
    const isDelta = isObject(choice) || type === "content_block_delta" || String(type).endsWith(".delta");
    if (isDelta) {
      this.firstTokenAt ??= performance.now();
      this.#deltas++;
    }
    if (isObject(choice)) this.#readRunning(countIn(choice.index) ?? 0, usage);
    else if (isObject(response)) this.#readTotal(response.usage);
    else if (isObject(message) && isObject(message.usage)) this.#announcedPrompt = tokensIn(message.usage).prompt;
    else this.#readTotal(usage);
  }

  /** The engine has ended its answer. */
  finish(): void {
    this.#isFinished = true;
  }

  reading(): Reading {
    if (this.#total) return { ...this.#total, source: "reported" };
    if (this.#prompts.size > 0)
      return { prompt: sum(this.#prompts), completion: sum(this.#completions), source: "reported" };
    // An error in a stream, or a route that has no tokens to tell of.
    const wroteNothing = this.#deltas === 0 && (this.#request.format === undefined || this.firstTokenAt === undefined);
    if (this.#isFinished && wroteNothing) return noTokens;
    // A stream has about a token in each event.
    const prompt = this.#announcedPrompt || this.#request.estimatedPromptTokens;
    return { prompt, completion: this.#deltas, source: "estimated" };
  }

  #readTotal(usage: unknown): void {
    if (!isObject(usage)) return;
    const { prompt = this.#total?.prompt ?? this.#announcedPrompt, completion = 0 } = tokensIn(usage);
    // Every prompt has a token, so a report of none is a placeholder.
    if (prompt) this.#total = { prompt, completion };
  }

  #readRunning(index: number, usage: unknown): void {
    if (!isObject(usage)) return;
    const { prompt, completion = 0 } = tokensIn(usage);
    if (!prompt) return;
    const promptIndex = Math.floor(index / this.#request.answersPerPrompt);
    this.#prompts.set(promptIndex, prompt);
    this.#completions.set(this.#request.countsByPrompt ? promptIndex : index, completion);
  }
}
