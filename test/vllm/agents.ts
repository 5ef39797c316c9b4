// What an agent does, with the makers' own clients: each API, streamed, with a tool call and its result.
import assert from "node:assert/strict";
import Anthropic from "@anthropic-ai/sdk";
import OpenAI from "openai";

const name = "get_weather";
// So small a model calls a tool only under a grammar, and this one leaves it a single way to.
const schema = {
  type: "object",
  properties: { city: { type: "string", enum: ["Oslo"] } },
  required: ["city"],
  additionalProperties: false,
};
const call = { city: "Oslo" };
const user = { role: "user", content: "What is the weather in Oslo?" };
const result = "It snows.";
const maxTokens = 64;

async function chat(client, model) {
  const request = { model, max_tokens: maxTokens, temperature: 0, stream_options: { include_usage: true } };
  const tools = [{ type: "function", function: { name, parameters: schema } }];
  const ask = (more) => client.chat.completions.stream({ ...request, tools, ...more }).finalChatCompletion();
  const first = await ask({ messages: [user], tool_choice: { type: "function", function: { name } } });
  const { tool_calls } = first.choices[0].message;
  assert.deepEqual(JSON.parse(tool_calls[0].function.arguments), call);
  const answered = { role: "tool", tool_call_id: tool_calls[0].id, content: result };
  const second = await ask({ messages: [user, { role: "assistant", content: "", tool_calls }, answered] });
  assert.ok(second.choices[0].message.content);
  return [first, second].map(({ usage }) => [usage.prompt_tokens, usage.completion_tokens]);
}

async function responses(client, model) {
  const request = { model, max_output_tokens: maxTokens, temperature: 0, stream: true };
  const tools = [{ type: "function", name, parameters: schema }];
  const ask = async (more) =>
    (await Array.fromAsync(await client.responses.create({ ...request, tools, ...more }))).at(-1).response;
  const first = await ask({ input: [user], tool_choice: { type: "function", name } });
  const called = first.output.find(({ type }) => type === "function_call");
  assert.deepEqual(JSON.parse(called.arguments), call);
  const second = await ask({
    input: [user, called, { type: "function_call_output", call_id: called.call_id, output: result }],
  });
  assert.ok(second.output.some(({ type }) => type === "message"));
  return [first, second].map(({ usage }) => [usage.input_tokens, usage.output_tokens]);
}

async function messages(client, model) {
  const request = { model, max_tokens: maxTokens, temperature: 0, tools: [{ name, input_schema: schema }] };
  const ask = (more) => client.messages.stream({ ...request, ...more }).finalMessage();
  const first = await ask({ messages: [user], tool_choice: { type: "tool", name } });
  const called = first.content.find(({ type }) => type === "tool_use");
  assert.deepEqual(called.input, call);
  const answered = { role: "user", content: [{ type: "tool_result", tool_use_id: called.id, content: result }] };
  const second = await ask({ messages: [user, { role: "assistant", content: [called] }, answered] });
  assert.ok(second.content.some(({ text }) => text));
  return [first, second].map(({ usage }) => [
    usage.input_tokens + (usage.cache_read_input_tokens ?? 0),
    usage.output_tokens,
  ]);
}

const openai = ({ url, apiKey }) => new OpenAI({ baseURL: `${url}/v1`, apiKey, maxRetries: 0 });
const anthropic = ({ url, apiKey }) => new Anthropic({ baseURL: url, apiKey, authToken: null, maxRetries: 0 });

/** Each returns the prompt and answer tokens that its client was told, for each of its requests. */
export const agents = {
  chat: (at) => chat(openai(at), at.model),
  responses: (at) => responses(openai(at), at.model),
  messages: (at) => messages(anthropic(at), at.model),
};

/** How much of one long prompt the engine had in its cache. */
export async function cachedTokens(at) {
  const content = "The weather is fine today. ".repeat(80);
  const request = { model: at.model, messages: [{ role: "user", content }], max_tokens: 1 };
  return (await openai(at).chat.completions.create(request)).usage.prompt_tokens_details?.cached_tokens ?? 0;
}
