import { dynamoSince } from "../../catalog/dynamo.ts";
import { poolingRoutes } from "../../catalog/pooling.ts";
import { apiPaths, type Gate, type ModelGate, type OwnQuestion } from "../../release/gate-spec.ts";
import type { GraphSettings } from "../../settings/graphs/schema.ts";
import { poolingApis, poolingOf, textApisOf } from "../engines/served-apis.ts";
import { blockSizeOf } from "../engines/vllm-options.ts";
import { isVllmWorker } from "../types/engines.ts";
import type { GraphShape } from "../types/graphs.ts";
import { atLeast } from "../versions.ts";

// The comparison puts a passage of this many tokens into one block.
const smallestBlock = 32;
// The earliest release whose frontend has been seen to hand a `cache_salt` on.
const cacheSaltSince = "1.4";

const transfersSince = ({ engine, disaggregated, dynamo }: GraphShape, release: string) =>
  isVllmWorker(engine) && disaggregated && atLeast(dynamo?.version ?? "", release);

/** The shortest context of any role. Infinite where it is not known. */
export const contextOf = ({ roles, model }: GraphShape): number =>
  Math.min(...roles.map(({ settings }) => settings.maxModelLen ?? model?.architecture?.length ?? Infinity));

function ownQuestionsOf(graph: GraphShape): OwnQuestion[] | undefined {
  return graph.settings.gate?.questions?.map(({ ask, complete = "", expect, maxTokens }) => ({
    api: ask ? "chat" : "completions",
    text: ask ?? complete,
    expect,
    maxTokens: maxTokens ?? Math.min(ask ? 1024 : 32, Math.ceil(contextOf(graph) / 2)),
  }));
}

function comparisonOf(graph: GraphShape): ModelGate["comparison"] {
  const block = Math.max(smallestBlock, ...graph.roles.map(blockSizeOf));
  const blockTokens = Math.min(block, Math.floor(contextOf(graph) / 3));
  if (blockTokens < smallestBlock) return undefined;
  // The SGLang of Dynamo's XPU image fails a request that has a salt.
  const cacheSalt = transfersSince(graph, cacheSaltSince);
  return { blockTokens, ...(cacheSalt && { cacheSalt }) };
}

const compares = ({ settings, engine }: GraphShape) => settings.gate?.compare ?? !engine.userPrograms;

/** What only a real model can be asked. A key that says nothing is left out, as a changed gate runs the release again. */
function answersOf(graph: GraphShape): Pick<ModelGate, "apis" | "questions" | "comparison"> {
  const apis = textApisOf(graph);
  const questions = ownQuestionsOf(graph);
  const comparison = compares(graph) && apis.includes("completions") ? comparisonOf(graph) : undefined;
  return { ...(apis.length === 1 && { apis }), ...(questions && { questions }), ...(comparison && { comparison }) };
}

/** Whether a graph of these settings has a gate, and so a proxy and keys. */
export const takesRequests = ({ gate, servedName, model }: Partial<GraphSettings>): boolean =>
  Boolean(gate?.path ?? servedName ?? model);

/** What a generation must answer before it gets traffic; nothing where the graph takes no requests. */
export function gateOf(graph: GraphShape): Gate | undefined {
  const { engine, settings, servedName } = graph;
  const { path, body, expect } = settings.gate ?? {};
  if (path)
    return { kind: "route", path, ...(body !== undefined && { body }), ...(expect !== undefined && { expect }) };
  if (!servedName) return undefined;
  const task = poolingOf(graph)?.task;
  if (task === "classify" || task === "pool") {
    const { server, dynamo, request, key } = poolingRoutes[task];
    const body = JSON.stringify({ model: servedName, ...request });
    return { kind: "route", path: engine.dynamo ? dynamo : server, body, expect: key };
  }
  const api = task && poolingApis[task];
  return {
    kind: "model",
    model: servedName,
    adapters: engine.simulated ? [] : Object.keys(settings.lora),
    picture: graph.multimodal && !engine.simulated && !api,
    countsWorkers: engine.dynamo && !engine.userPrograms,
    kvTransfer: transfersSince(graph, dynamoSince.transferCounter),
    ...(api ? { apis: [api], ...(compares(graph) && { sense: true }) } : engine.simulated ? {} : answersOf(graph)),
  };
}

const greetings = {
  chat: { messages: [{ role: "user", content: "Hello" }], max_tokens: 32 },
  completions: { prompt: "Hello", max_tokens: 32 },
  embeddings: { input: "Hello" },
  rerank: { query: "Hello", documents: ["Goodbye", "Hello there"] },
};

/** A request for a person to try first. */
export function sampleRequest(gate: Gate): { path: string; body?: string } {
  if (gate.kind === "route") return gate;
  const [api = "chat"] = gate.apis ?? [];
  return { path: apiPaths[api], body: JSON.stringify({ model: gate.model, ...greetings[api] }) };
}
