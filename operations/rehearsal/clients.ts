// The clients of a rehearsal: one for each key and each name that the key may ask for.
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { apiPaths } from "../../release/gate-spec.ts";
import { httpPort } from "../../release/contract.ts";
import { randomText } from "../../release/speed.ts";
import type { Plan } from "../../plan/types/stack.ts";
import type { Opener } from "../kubernetes/api.ts";

export interface StackOutputs {
  graphs?: Record<string, { service?: string; model?: string; generation: string }>;
  apiKeys?: Record<string, Record<string, string>>;
  endpoint?: { service: string };
  teamKeys?: Record<string, Record<string, string>>;
}

export interface Client {
  /** Who it is, as in "team search". */
  owner: string;
  keyName: string;
  model: string;
  /** Resolves with how the request failed, or with nothing. */
  ask(promptTokens?: number): Promise<string | undefined>;
}

/** The status of a request that its team's limits turned away. */
export const limited = "status 429";

/** Each request goes through the API server to a Service, and so to whichever pod is ready, as a client's does. */
export function clientsOf(open: Opener, { namespace, endpoint }: Plan, outputs: StackOutputs): Client[] {
  async function ask(service: string, key: string, model: string, promptTokens = 20): Promise<string | undefined> {
    const path = `/api/v1/namespaces/${namespace}/services/${service}:${httpPort}/proxy${apiPaths.chat}`;
    const body = JSON.stringify({
      model,
      messages: [{ role: "user", content: randomText(promptTokens) }],
      max_tokens: 50,
      stream: true,
    });
    // The API server keeps the header `authorization` for itself.
    const headers = { "content-type": "application/json", "x-api-key": key };
    try {
      const response = await open(path, { method: "POST", headers, body, signal: AbortSignal.timeout(120_000) });
      const answer = await text(response);
      if (response.statusCode !== 200) return `status ${response.statusCode}`;
      return answer.includes("data: [DONE]") && !/^data: ?{"error"/m.test(answer) ? undefined : "a cut answer";
    } catch {
      return "no answer";
    }
  }
  const clients = (owner: string, service: string, keys: Record<string, string> = {}, models: string[]) =>
    Object.entries(keys).flatMap(([keyName, key]) =>
      models.map((model): Client => ({ owner, keyName, model, ask: (tokens) => ask(service, key, model, tokens) })),
    );

  const ofGraphs = Object.entries(outputs.graphs ?? {}).flatMap(([name, { service, model }]) =>
    service && model ? clients(`graph ${name}`, service, outputs.apiKeys?.[name], [model]) : [],
  );
  const names = [...(endpoint?.models ?? []), ...(endpoint?.aliases ?? [])].map(({ name }) => name);
  const ofTeams = Object.entries(outputs.teamKeys ?? {}).flatMap(([team, keys]) =>
    clients(`team ${team}`, outputs.endpoint?.service ?? "", keys, names),
  );
  return [...ofGraphs, ...ofTeams];
}

/** How each client's one request fails. They go in turn, so that none meets its team's limit on open requests. */
export async function askEach(clients: Client[]): Promise<Map<Client, string | undefined>> {
  const results = new Map<Client, string | undefined>();
  for (const client of clients) results.set(client, await client.ask());
  return results;
}

export interface Outcome {
  client: Client;
  failure?: string;
}

const lanes = 4;

/** Keeps the clients asking in turn, every fourth with a long prompt, until `work` has ended. */
export async function underLoad<Result>(clients: Client[], work: Promise<Result>): Promise<[Result, Outcome[]]> {
  const outcomes: Outcome[] = [];
  let sent = 0;
  let isOver = clients.length === 0;
  async function lane(): Promise<void> {
    while (!isOver) {
      const client = clients[sent % clients.length] as Client;
      const round = Math.floor(sent++ / clients.length);
      outcomes.push({ client, failure: await client.ask(round % 4 === 3 ? 1000 : undefined) });
      await sleep(100);
    }
  }
  const [result] = await Promise.all([work.finally(() => (isOver = true)), ...Array.from({ length: lanes }, lane)]);
  return [result, outcomes];
}
