// Requests and tokens by team, model and graph, from the endpoint's usage lines or from its counters in Prometheus.
import * as z from "zod";
import { send } from "../../release/http.ts";
import { UserError } from "../../settings/user-error.ts";

export interface Counts {
  requests: number;
  promptTokens: number;
  completionTokens: number;
}

export interface Usage extends Counts {
  team: string;
  model: string;
  graph: string;
}

// A request that was refused may have no team, model or tokens.
const name = z.string().nullish();
const count = z.number().nonnegative().nullish();
const names = z.object({ team: name, model: name, graph: name });
const usageLine = names
  .extend({ status: z.union([z.number(), z.string()]), prompt_tokens: count, completion_tokens: count })
  .refine((line) => line.team !== undefined || line.prompt_tokens !== undefined);

function add(tally: Map<string, Usage>, labels: z.infer<typeof names>, counts: Partial<Counts>): void {
  const whose = { team: labels.team ?? "", model: labels.model ?? "", graph: labels.graph ?? "" };
  const key = JSON.stringify(whose);
  const usage = tally.get(key) ?? { ...whose, requests: 0, promptTokens: 0, completionTokens: 0 };
  for (const [field, amount] of Object.entries(counts)) usage[field as keyof Counts] += amount;
  tally.set(key, usage);
}

function jsonIn(text: string): unknown {
  try {
    // `kubectl logs` and `tandem logs` may start a line with its pod or its time.
    return JSON.parse(text.slice(text.indexOf("{")));
  } catch {
    return undefined;
  }
}

export async function usageInLines(lines: AsyncIterable<string> | Iterable<string>): Promise<Usage[]> {
  const tally = new Map<string, Usage>();
  for await (const text of lines) {
    const line = text.includes("{") ? usageLine.safeParse(jsonIn(text)).data : undefined;
    if (!line) continue;
    const tokens = { promptTokens: line.prompt_tokens ?? 0, completionTokens: line.completion_tokens ?? 0 };
    add(tally, line, { requests: 1, ...tokens });
  }
  return [...tally.values()];
}

const counters: Record<keyof Counts, string> = {
  requests: "tandem_requests_total",
  promptTokens: "tandem_prompt_tokens_total",
  completionTokens: "tandem_completion_tokens_total",
};
const vector = z.object({
  data: z.object({ result: z.array(z.object({ metric: names, value: z.tuple([z.number(), z.coerce.number()]) })) }),
});

/** The scrape config labels a stack's series with its namespace. */
export async function usageInPrometheus(
  { url, token }: { url: string; token?: string },
  namespace: string,
  seconds: number,
): Promise<Usage[]> {
  const remedy = "Check --prometheus, and TANDEM_PROMETHEUS_TOKEN if it needs a token.";
  const tally = new Map<string, Usage>();
  const endpoint = { url: url.replace(/\/+$/, ""), apiKey: token, answerSeconds: 120 };
  for (const [field, counter] of Object.entries(counters)) {
    const query = `sum by (team, model, graph) (increase(${counter}{stack=${JSON.stringify(namespace)}}[${seconds}s]))`;
    const answer = await send(endpoint, `/api/v1/query?${new URLSearchParams({ query })}`, undefined).catch(
      ({ message }: Error) => Promise.reject(new UserError(`${message.replace(/^\S+/, "Prometheus")}\n${remedy}`)),
    );
    const { data } = vector.safeParse(jsonIn(answer));
    if (!data) throw new UserError(`What answered is not Prometheus' API.\n${remedy}`);
    for (const { metric, value } of data.data.result) add(tally, metric, { [field]: Math.round(value[1]) });
  }
  return [...tally.values()];
}
