// Gets an admitted request its answer.
import type { Exchange } from "./clients/exchange.ts";
import { dispatch, type Dispatch } from "./graphs/dispatch.ts";
import type { Graph } from "./graphs/graph.ts";
import { relay, type WantedUsage } from "./graphs/relay.ts";
import type { EngineRequest } from "./graphs/send.ts";
import { writeBody } from "./requests/body.ts";
import type { HeldBody } from "./requests/receive.ts";
import { countTokensPath, writingRoutes } from "./routes.ts";
import type { Account } from "./usage/accounts.ts";
import { Meter } from "./usage/meter.ts";

export interface Admitted extends Pick<Dispatch, "model" | "wakeSeconds" | "enter"> {
  body: HeldBody;
  cacheSalt: string;
  account: Account;
}

/** On these routes a stream reports its tokens only when asked. Running counts serve where its client leaves. */
const mustAskForUsage = ({ path }: Exchange, { parsed }: HeldBody) =>
  writingRoutes.get(path) === "completions" && parsed.judged.stream === true;

function engineRequest(exchange: Exchange, { body, model, cacheSalt }: Admitted, { policy }: Graph): EngineRequest {
  const judged = { ...body.parsed.judged, model: model.name };
  if (mustAskForUsage(exchange, body))
    judged.stream_options = { ...judged.stream_options, include_usage: true, continuous_usage_stats: true };
  const isSalted = policy.saltedRoutes.includes(exchange.path);
  if (isSalted) judged.cache_salt = cacheSalt;
  return { body: writeBody(body.bytes, body.parsed, judged), cacheSalt: isSalted ? cacheSalt : undefined };
}

function usageWantedBy(exchange: Exchange, body: HeldBody): WantedUsage {
  if (!mustAskForUsage(exchange, body)) return { atEnd: true, inEachEvent: true };
  const options = body.parsed.judged.stream_options;
  const atEnd = Boolean(options?.include_usage);
  return { atEnd, inEachEvent: atEnd && Boolean(options?.continuous_usage_stats) };
}

export async function forward(exchange: Exchange, admitted: Admitted): Promise<void> {
  const { body, account } = admitted;
  const { conversation, estimatedPromptTokens, answersPerPrompt } = body.parsed;
  const format = writingRoutes.get(exchange.path);
  const meterFor = ({ policy }: Graph) =>
    new Meter({ format, estimatedPromptTokens, answersPerPrompt, countsByPrompt: policy.dynamo !== undefined });

  const { graph, answer, release } = await dispatch({
    ...admitted,
    exchange,
    conversation,
    requestFor: (graph) => engineRequest(exchange, admitted, graph),
    onHandOver(graph) {
      account.graph = graph?.policy.name ?? "";
      account.meter = graph && meterFor(graph);
    },
  }).catch((error: unknown) => {
    // A prompt counts where its client left the engine at work, and not where the engine failed.
    if (!exchange.signal.aborted) account.meter = undefined;
    throw error;
  });

  try {
    body.release();
    const meter = meterFor(graph);
    const costsTokens = answer.statusCode === 200 && exchange.path !== countTokensPath;
    account.graph = graph.policy.name;
    account.meter = costsTokens ? meter : undefined;
    exchange.response.setHeader("x-tandem-graph", graph.policy.name);
    await relay(answer, exchange, meter, usageWantedBy(exchange, body));
  } finally {
    answer.destroy();
    release();
  }
}
