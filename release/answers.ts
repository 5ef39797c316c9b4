// How the gate asks a model, and reads what it says.
import { apiPaths, type ModelGate } from "./gate-spec.ts";
import { type Endpoint, send } from "./http.ts";

interface Words {
  content?: string | null;
  /** Dynamo's name, and that of older vLLMs. */
  reasoning_content?: string | null;
  reasoning?: string | null;
  tool_calls?: unknown[] | null;
}

/** A whole answer, or one event of a stream. */
interface Body {
  error?: unknown;
  choices?: { text?: string; delta?: Words; message?: Words; finish_reason?: string }[];
  usage?: { completion_tokens?: number };
}

export interface Answer {
  text: string;
  /** What a reasoning parser has taken out of the text. */
  reasoning: string;
  callsTool: boolean;
  /** It reached its limit of tokens. */
  cutShort: boolean;
  tokens?: number;
}

/** What one of the gate's checks found. A fault fails the release. A doubt is only logged. */
export interface Judgement {
  fault?: string;
  doubt?: string;
}

export const post = (gate: ModelGate, endpoint: Endpoint, path: string, request: object): Promise<string> =>
  send(endpoint, path, JSON.stringify({ model: gate.model, ...request }));

export function readAnswer(path: string, json: string): Answer {
  const { error, choices: [choice] = [], usage } = JSON.parse(json) as Body;
  if (error) throw new Error(`${path} failed part way: ${JSON.stringify(error).slice(0, 400)}`);
  const words = choice?.message ?? choice?.delta;
  return {
    text: choice?.text ?? words?.content ?? "",
    reasoning: words?.reasoning_content ?? words?.reasoning ?? "",
    callsTool: Boolean(words?.tool_calls?.length),
    cutShort: choice?.finish_reason === "length",
    tokens: usage?.completion_tokens,
  };
}

/** The model's likeliest answer to one message. */
export async function chat(gate: ModelGate, endpoint: Endpoint, content: unknown, request: object): Promise<Answer> {
  const messages = [{ role: "user", content }];
  return readAnswer(apiPaths.chat, await post(gate, endpoint, apiPaths.chat, { messages, temperature: 0, ...request }));
}

export const quoted = (words: string): string =>
  JSON.stringify(words.length > 300 ? `${words.slice(0, 300)}...` : words);
