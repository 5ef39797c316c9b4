import { dynamoSince } from "../../catalog/dynamo.ts";
import { poolingRoutes } from "../../catalog/pooling.ts";
import { apiPaths, type Gate, type ModelGate, type OwnQuestion } from "../../release/gate-spec.ts";
import type { GraphSettings } from "../../settings/graphs/schema.ts";
import { wordIn } from "../args/read.ts";
import { cacheSaltSince, gatedAgentApis } from "../engines/agent-apis.ts";
import { parserOf } from "../engines/parsers/choice.ts";
import { answeringRole, poolingApis, poolingOf, textApisOf } from "../engines/served-apis.ts";
import { blockSizeOf } from "../engines/vllm-options.ts";
import { isVllmWorker } from "../types/engines.ts";
import type { GraphShape } from "../types/graphs.ts";
import { atLeast } from "../versions.ts";

// The comparison puts a passage of this many tokens into one block.
const smallestBlock = 32;
const speculationFlags = ["--speculative-config", "--spec-method", "--spec-model"];

const transfersSince = ({ engine, disaggregated, dynamo }: GraphShape, release: string) =>
  isVllmWorker(engine) && disaggregated && atLeast(dynamo?.version ?? "", release);

/** The shortest context of any role. Infinite where it is not known. */
export const contextOf = ({ roles, model }: GraphShape): number =>
  Math.min(...roles.map(({ settings }) => settings.maxModelLen ?? model?.architecture?.length ?? Infinity));

/** A limit for an answer, which leaves half the context to its prompt. */
const answerTokens = (graph: GraphShape, wanted: number) => Math.min(wanted, Math.ceil(contextOf(graph) / 2));

function ownQuestionsOf(graph: GraphShape): OwnQuestion[] | undefined {
  // Reasoning does not count as an answer, so a model that thinks needs room to finish.
  const chatTokens = parserOf(graph, "reasoning") ? 8192 : 1024;
  return graph.settings.gate?.questions?.map(({ ask, complete = "", expect, maxTokens }) => ({
    api: ask ? "chat" : "completions",
    text: ask ?? complete,
    expect,
    maxTokens: maxTokens ?? answerTokens(graph, ask ? chatTokens : 32),
  }));
}

function comparisonOf(graph: GraphShape): ModelGate["comparison"] {
  const block = Math.max(smallestBlock, ...graph.roles.map(blockSizeOf));
  const blockTokens = Math.min(block, Math.floor(contextOf(graph) / 3));
  if (blockTokens < smallestBlock) return undefined;
  // The SGLang of Dynamo's XPU image fails a request that has a salt.
  const cacheSalt = transfersSince(graph, cacheSaltSince);
  // For vLLM, 0 is a top-k of size zero in Gaudi's compiled sampler. SGLang gives no more than 0 by default.
  const logprobs = graph.engine.runsVllm ? { logprobs: 1 } : {};
  return { blockTokens, ...(cacheSalt && { cacheSalt }), ...logprobs };
}

/** On Gaudi, a step that checks guessed tokens returns no probabilities (vllm-gaudi 0.26.0, hpu_model_runner.py). */
export function lacksProbabilities(graph: GraphShape): boolean {
  const role = answeringRole(graph);
  if (!graph.engine.runsVllm || role?.pool.accelerator.family !== "gaudi") return false;
  const { ngramSpeculation, args } = role.settings;
  return Boolean(ngramSpeculation) || speculationFlags.some((flag) => wordIn(args, flag));
}

const checksSense = ({ settings, engine }: GraphShape) => settings.gate?.compare ?? !engine.userPrograms;
const compares = (graph: GraphShape) =>
  graph.settings.gate?.compare ?? (checksSense(graph) && !lacksProbabilities(graph));

function parsersOf(graph: GraphShape): ModelGate["parsers"] {
  const tools = parserOf(graph, "tools") !== undefined;
  const reasoningParser = parserOf(graph, "reasoning");
  // MiniMax's "append think" parsers are meant to leave the reasoning in the content.
  const reasoning = reasoningParser !== undefined && !reasoningParser.name.includes("append");
  return tools || reasoning ? { tools, reasoning, maxTokens: answerTokens(graph, 1024) } : undefined;
}

function sightOf(graph: GraphShape): ModelGate["sight"] {
  // Such a model transcribes documents, and answers no questions about them.
  const onlyTranscribes = /ocr|docling/i.test(graph.settings.model ?? "");
  if (!graph.multimodal || onlyTranscribes || !checksSense(graph)) return undefined;
  return { maxTokens: Math.ceil(answerTokens(graph, 1024) / 2) };
}

/** What only a real model can be asked. A key that says nothing is left out, as a changed gate runs the release again. */
function answersOf(graph: GraphShape): Partial<ModelGate> {
  const apis = textApisOf(graph);
  const chats = apis.includes("chat");
  const checks = {
    apis: apis.length === 1 && apis,
    questions: ownQuestionsOf(graph),
    comparison: compares(graph) && apis.includes("completions") && comparisonOf(graph),
    logprobs: graph.engine.runsVllm && !lacksProbabilities(graph) && 1,
    parsers: chats && parsersOf(graph),
    sight: chats && sightOf(graph),
  };
  return Object.fromEntries(Object.entries(checks).filter(([, value]) => value));
}

function speedOf(graph: GraphShape): ModelGate["speed"] {
  const { maxSlowdown } = graph.settings.gate ?? {};
  const api = textApisOf(graph).includes("completions") ? "completions" : "chat";
  return { api, promptTokens: Math.min(256, Math.floor(contextOf(graph) / 4)), ...(maxSlowdown && { maxSlowdown }) };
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
  const agentApis = gatedAgentApis(graph);
  return {
    kind: "model",
    model: servedName,
    adapters: engine.simulated ? [] : Object.keys(settings.lora),
    picture: graph.multimodal && !engine.simulated && !api,
    countsWorkers: engine.dynamo && !engine.userPrograms,
    kvTransfer: transfersSince(graph, dynamoSince.transferCounter),
    ...(agentApis.length > 0 && { agentApis }),
    ...(!api && { speed: speedOf(graph) }),
    ...(api ? { apis: [api], ...(checksSense(graph) && { sense: true }) } : engine.simulated ? {} : answersOf(graph)),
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
