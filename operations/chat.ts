import { text } from "node:stream/consumers";
import { createParser } from "eventsource-parser";
import type { GraphPlan } from "../plan/types/graphs.ts";
import { apiPaths, type TextApi } from "../release/gate-spec.ts";
import { type Endpoint, open } from "../release/http.ts";
import { UserError } from "../settings/user-error.ts";

export interface Message {
  role: "user" | "assistant";
  content: string;
}

export interface ChatRequest {
  api: TextApi;
  model: string;
  messages: Message[];
  maxTokens?: number;
}

interface Delta {
  content?: string | null;
  reasoning_content?: string | null;
  reasoning?: string | null;
}

interface Chunk {
  choices?: { text?: string; delta?: Delta; finish_reason?: string | null }[];
  error?: { message?: string };
}

/** How a graph is asked for text. A model with no chat template only continues a prompt. */
export function textApiOf({ gate }: GraphPlan): TextApi | undefined {
  return gate?.kind === "model"
    ? (["chat", "completions"] as const).find((api) => gate.apis?.includes(api) ?? true)
    : undefined;
}

/** Hands over any reasoning and then the answer, as they are written. Returns the answer, and whether a limit of tokens cut it short. */
export async function ask(
  endpoint: Endpoint,
  { api, model, messages, maxTokens }: ChatRequest,
  write: (piece: string) => void,
  writeReasoning?: (piece: string) => void,
): Promise<{ answer: string; isCut: boolean }> {
  const input = api === "chat" ? { messages } : { prompt: messages.at(-1)?.content };
  const body = JSON.stringify({ model, ...input, max_tokens: maxTokens, stream: true });
  const fail = (what: string) => new UserError(`${what}\nSee how the graph is with: tandem status`);
  let [answer, ending] = ["", ""];
  const parser = createParser({
    onEvent({ data }) {
      if (data === "[DONE]") return;
      const { choices: [choice] = [], error } = JSON.parse(data) as Chunk;
      if (error) throw fail(`The answer broke off: ${error.message}`);
      const thought = choice?.delta?.reasoning_content ?? choice?.delta?.reasoning;
      if (thought) writeReasoning?.(thought);
      const piece = choice?.delta?.content ?? choice?.text ?? "";
      ending ||= choice?.finish_reason ?? "";
      answer += piece;
      write(piece);
    },
  });
  try {
    const response = await open(endpoint, apiPaths[api], body);
    const { statusCode: status = 503 } = response;
    if (status !== 200) {
      const refusal = `The model answered ${status}: ${(await text(response)).slice(0, 400).trim()}`;
      throw status < 500 ? new UserError(refusal) : fail(refusal);
    }
    for await (const chunk of response.setEncoding("utf8") as AsyncIterable<string>) parser.feed(chunk);
  } catch (error) {
    throw error instanceof UserError ? error : fail(`The model gave no whole answer: ${(error as Error).message}`);
  }
  if (!ending) throw fail("The answer broke off.");
  return { answer, isCut: ending === "length" };
}
