// The real requests that show whether a graph answers at all.
import { randomUUID } from "node:crypto";
import { askAgentApi } from "./agent-apis.ts";
import { post, quoted, readAnswer } from "./answers.ts";
import { apiPaths, type Gate, type ModelGate, type OwnQuestion, type RouteGate } from "./gate-spec.ts";
import { type Endpoint, Refusal, send } from "./http.ts";
import { matchParaphrases } from "./paraphrases.ts";
import { withPicture } from "./pictures.ts";

/** Resolves on a good answer, and rejects with what was wrong with a bad one. */
type Question = (endpoint: Endpoint) => Promise<unknown>;

function expectTokens(path: string, events: string[]): void {
  const answers = events.map((json) => readAnswer(path, json));
  if (!answers.some(({ tokens, text, reasoning }) => tokens || text || reasoning))
    throw new Error(`${path} answered with no tokens.`);
}

const isNotFound = (error: unknown) => error instanceof Refusal && error.status === 404;

/** The words that vLLM refuses a chat with, when the model's tokenizer has no template. */
const lacksChatTemplate = (error: unknown): boolean =>
  error instanceof Refusal && error.message.includes("you must provide a chat template");

/** What is wrong with the model's likeliest answer to a stack's own question, if anything. */
export async function faultInAnswer(gate: ModelGate, endpoint: Endpoint, question: OwnQuestion) {
  const { api, text, expect, maxTokens } = question;
  const input = api === "chat" ? { messages: [{ role: "user", content: text }] } : { prompt: text };
  const answer = await post(gate, endpoint, apiPaths[api], { ...input, max_tokens: maxTokens, temperature: 0 });
  const said = readAnswer(apiPaths[api], answer);
  if (said.text.includes(expect)) return undefined;
  const stillThinking = said.reasoning && !said.text ? ", while it was still thinking" : "";
  const ending = said.cutShort ? ` It stopped at maxTokens (${maxTokens})${stillThinking}.` : "";
  return `The answer to ${quoted(text)} lacks ${quoted(expect)}: ${quoted(said.text)}.${ending}`;
}

// Each prompt starts differently, so that no cache answers it and no router prefers a worker for it.
const prompt = () => `${randomUUID().slice(0, 8)}. Say hello, and then count to ten.`;

async function completion(gate: ModelGate, endpoint: Endpoint, model: string): Promise<void> {
  const path = apiPaths.completions;
  expectTokens(path, [await post(gate, endpoint, path, { model, prompt: prompt(), max_tokens: 8 })]);
}

async function streamedChat(gate: ModelGate, endpoint: Endpoint, model: string, content: unknown = prompt()) {
  const path = apiPaths.chat;
  const stream = await post(gate, endpoint, path, {
    model,
    messages: [{ role: "user", content }],
    max_tokens: 8,
    stream: true,
    stream_options: { include_usage: true },
  });
  if (/^event: ?error/m.test(stream)) throw new Error(`${path} failed part way: ${stream.slice(-400).trim()}`);
  const events = [...stream.matchAll(/^data: ?(.*)$/gm)].map(([, data = ""]) => data);
  expectTokens(
    path,
    events.filter((data) => data !== "[DONE]"),
  );
  if (events.at(-1) !== "[DONE]") throw new Error(`${path} was cut off before its end.`);
}

function modelQuestions(gate: ModelGate): Question[] {
  const { apis = ["chat", "completions"] } = gate;
  const models = [gate.model, ...gate.adapters];
  const pooling = apis.find((api) => api === "embeddings" || api === "rerank");
  if (pooling) return models.map((model) => (endpoint) => matchParaphrases(endpoint, pooling, model, gate.sense));
  const askEachChatApi = async (endpoint: Endpoint) => {
    await streamedChat(gate, endpoint, gate.model);
    for (const api of gate.agentApis ?? []) await askAgentApi(endpoint, api, gate.model, prompt());
  };
  const chat: Question = (endpoint) =>
    askEachChatApi(endpoint).catch((error: Error) => {
      if (lacksChatTemplate(error)) return;
      // Dynamo's frontend leaves such a model out altogether, and says why only in its log.
      if (gate.countsWorkers && isNotFound(error) && error.message.startsWith(apiPaths.chat))
        error.message += "\nIf the model has no chat template, set args: [--dyn-endpoint-types, completions].";
      throw error;
    });
  const plain = apis.includes("completions") ? completion : streamedChat;
  const picture: Question = (endpoint) => streamedChat(gate, endpoint, gate.model, withPicture(prompt()));
  return [
    ...(apis.includes("chat") ? [chat] : []),
    ...models.map((model) => (endpoint: Endpoint) => plain(gate, endpoint, model)),
    ...(gate.picture ? [picture] : []),
  ];
}

const routeQuestion =
  ({ path, body, expect = "" }: RouteGate): Question =>
  async (endpoint) => {
    const text = await send(endpoint, path, body);
    if (!text.includes(expect))
      throw new Error(`${path} answered without ${JSON.stringify(expect)}: ${text.slice(0, 400)}`);
  };

const questionsFor = (gate: Gate): Question[] => (gate.kind === "model" ? modelQuestions(gate) : [routeQuestion(gate)]);

/** Rejects with what was wrong with the first bad answer. */
export async function askAll(gate: Gate, endpoint: Endpoint): Promise<void> {
  try {
    for (const ask of questionsFor(gate)) await ask(endpoint);
  } catch (error) {
    // vLLM also takes a model for one that embeds by files that the plan has not seen, and then has no routes for text.
    if (!isNotFound(error) || gate.kind !== "model" || gate.countsWorkers || gate.apis || gate.questions?.length)
      throw error;
    await askAll({ ...gate, apis: ["embeddings"], sense: gate.comparison !== undefined }, endpoint).catch(
      (other: Error) => Promise.reject(other instanceof Refusal ? error : other),
    );
  }
}
