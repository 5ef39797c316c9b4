// The gate's question on each API that agents use beside chat. An engine translates these, and that can fail by itself.
import { type AgentApi, apiPaths } from "./gate-spec.ts";
import { type Endpoint, send } from "./http.ts";

// The least that OpenAI's Responses API takes.
const maxTokens = 16;

const requests: Record<AgentApi, (prompt: string) => object> = {
  responses: (prompt) => ({ input: prompt, max_output_tokens: maxTokens }),
  messages: (prompt) => ({ messages: [{ role: "user", content: prompt }], max_tokens: maxTokens }),
};

/** Rejects unless the answer has tokens. Both APIs count them under one name, which the endpoint's usage rests on. */
export async function askAgentApi(endpoint: Endpoint, api: AgentApi, model: string, prompt: string): Promise<void> {
  const path = apiPaths[api];
  const answer = await send(endpoint, path, JSON.stringify({ model, ...requests[api](prompt) }));
  const { usage } = JSON.parse(answer) as { usage?: { output_tokens?: number } | null };
  if (!usage?.output_tokens) throw new Error(`${path} answered with no tokens: ${answer.slice(0, 400)}`);
}
