// The real requests that prove a graph.
import { randomUUID } from "node:crypto";
import type { Gate } from "./gate-spec.ts";

export interface Endpoint {
  url: string;
  apiKey?: string;
}

/** Resolves on a good answer, and rejects with what was wrong with a bad one. */
export type Question = (endpoint: Endpoint) => Promise<void>;

interface Answer {
  error?: unknown;
  choices?: { text?: string; delta?: { content?: string; reasoning_content?: string; reasoning?: string } }[];
  usage?: { completion_tokens?: number };
}

// Without warm-up, Gaudi compiles during the first request.
const answerSeconds = 600;
// A grey square of 32 pixels.
const picture =
  "data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAACAAAAAgCAIAAAD8GO2jAAAAJklEQVR42u3NMQ0AAAwDoEqv9KrYsQQMkB6LQCAQCAQCgUAg+BIMLd4AWwUPN68AAAAASUVORK5CYII=";

async function send({ url, apiKey }: Endpoint, path: string, body: string | undefined): Promise<string> {
  const { status, text } = await fetch(url + path, {
    method: body === undefined ? "GET" : "POST",
    headers: {
      "content-type": "application/json",
      "x-request-id": randomUUID(),
      ...(apiKey && { authorization: `Bearer ${apiKey}` }),
    },
    body,
    signal: AbortSignal.timeout(answerSeconds * 1000),
  })
    .then(async (response) => ({ status: response.status, text: await response.text() }))
    .catch((error: Error) =>
      Promise.reject(
        new Error(`${path} gave no answer: ${(error.cause as Error | undefined)?.message ?? error.message}`),
      ),
    );
  if (status !== 200) throw new Error(`${path} answered ${status}: ${text.slice(0, 400).trim()}`);
  return text;
}

function expectTokens(path: string, texts: string[]): void {
  const answers = texts.map((text) => JSON.parse(text) as Answer);
  const failure = answers.find(({ error }) => error)?.error;
  if (failure) throw new Error(`${path} failed part way: ${JSON.stringify(failure).slice(0, 400)}`);
  const spoke = ({ choices, usage }: Answer) =>
    usage?.completion_tokens ||
    choices?.some(({ text, delta }) => text || delta?.content || delta?.reasoning_content || delta?.reasoning);
  if (!answers.some(spoke)) throw new Error(`${path} answered with no tokens.`);
}

// Each prompt starts differently, so that no cache answers it and no router prefers a worker for it.
const prompt = () => `${randomUUID().slice(0, 8)}. Say hello, and then count to ten.`;

const completion =
  (model: string): Question =>
  async (endpoint) => {
    const path = "/v1/completions";
    expectTokens(path, [await send(endpoint, path, JSON.stringify({ model, prompt: prompt(), max_tokens: 8 }))]);
  };

const streamedChat =
  (model: string, withPicture: boolean): Question =>
  async (endpoint) => {
    const path = "/v1/chat/completions";
    const content = withPicture
      ? [
          { type: "image_url", image_url: { url: picture } },
          { type: "text", text: prompt() },
        ]
      : prompt();
    const request = {
      model,
      messages: [{ role: "user", content }],
      max_tokens: 8,
      stream: true,
      stream_options: { include_usage: true },
    };
    const stream = await send(endpoint, path, JSON.stringify(request));
    if (/^event: ?error/m.test(stream)) throw new Error(`${path} failed part way: ${stream.slice(-400).trim()}`);
    const events = [...stream.matchAll(/^data: ?(.*)$/gm)].map(([, data = ""]) => data);
    expectTokens(
      path,
      events.filter((data) => data !== "[DONE]"),
    );
    if (events.at(-1) !== "[DONE]") throw new Error(`${path} was cut off before its end.`);
  };

export function questionsFor(gate: Gate): Question[] {
  if (gate.kind === "model") {
    return [
      streamedChat(gate.model, false),
      ...[gate.model, ...gate.adapters].map(completion),
      ...(gate.picture ? [streamedChat(gate.model, true)] : []),
    ];
  }
  const { path, body, expect = "" } = gate;
  return [
    async (endpoint) => {
      const text = await send(endpoint, path, body);
      if (!text.includes(expect))
        throw new Error(`${path} answered without ${JSON.stringify(expect)}: ${text.slice(0, 400)}`);
    },
  ];
}
