// Which program reads a graph's answers, and which parsers its release has.
import { dynamoReleases } from "../../../catalog/dynamo.ts";
import type { ParserKind, ParserProgram } from "../../../catalog/models/markup.ts";
import * as known from "../../../catalog/parser-names.ts";
import { valueIn } from "../../args/read.ts";
import { flagsOf, nearestRelease } from "../../args/table.ts";
import { isAmong, vllmOf } from "../../roles/vllm-release.ts";
import type { GraphShape, RolePlan } from "../../types/graphs.ts";
import { minorOf } from "../../versions.ts";

export interface Registry {
  program: ParserProgram;
  /** As in "vLLM 0.26.0". */
  title: string;
  names(kind: ParserKind): string[];
  /** The image holds that very release, so that it surely lacks any other name. */
  sure: boolean;
}

export const makers: Record<ParserProgram, string> = { dynamo: "Dynamo", vllm: "vLLM", sglang: "SGLang" };

export const dynamoFlags = { tools: "--dyn-tool-call-parser", reasoning: "--dyn-reasoning-parser" };
/** vLLM and SGLang spell these alike. */
export const engineFlags = { tools: "--tool-call-parser", reasoning: "--reasoning-parser" };

const namesIn = (rows: readonly known.ParserRow[], version: string) =>
  rows.flatMap(([since, names, until]) => (isAmong(version, { since, until }) ? names.split(" ") : [])).sort();

function dynamoRegistry(graph: GraphShape, role: RolePlan): Registry {
  const version = graph.dynamo?.version ?? "";
  const { release, exact } = nearestRelease("worker", version);
  const flagFor = (kind: ParserKind) =>
    flagsOf("worker", release).find(({ names }) => names.includes(dynamoFlags[kind]));
  return {
    program: "dynamo",
    title: `Dynamo ${version}`,
    names: (kind) => flagFor(kind)?.choices ?? [],
    sure: exact && vllmOf(graph, role)?.stock !== false,
  };
}

function vllmRegistry(graph: GraphShape, role: RolePlan): Registry {
  const pinned = dynamoReleases[minorOf(graph.dynamo?.version ?? "")];
  const { version = pinned, stock = false } = vllmOf(graph, role) ?? {};
  const onGaudi = role.pool.accelerator.family === "gaudi";
  // Where the image does not name its release, only the oldest names are safe to pass.
  const release = version ?? known.vllmParsersRead.since;
  return {
    program: "vllm",
    title: version ? `vLLM ${version}` : "The oldest vLLM that this image could hold",
    names: (kind) => namesIn([...known.vllmParsers[kind], ...(onGaudi ? known.gaudiParsers[kind] : [])], release),
    sure: stock && isAmong(version, known.vllmParsersRead),
  };
}

function sglangRegistry({ dynamo }: GraphShape): Registry {
  const version = dynamo?.version ?? "";
  const { since } = known.sglangParsersRead;
  return {
    program: "sglang",
    title: `The SGLang of Dynamo ${version}`,
    names: (kind) => namesIn(known.sglangParsers[kind], isAmong(version, { since }) ? version : since),
    // SGLang was not read for Dynamo 1.5.
    sure: isAmong(version, known.sglangParsersRead) && minorOf(version) !== "1.5",
  };
}

/** The parsers of vLLM or SGLang in a role's own image. */
export const engineRegistry = (graph: GraphShape, role: RolePlan): Registry =>
  graph.engine.runsVllm ? vllmRegistry(graph, role) : sglangRegistry(graph);

/** The engine whose code Dynamo's frontend borrows in place of its own, to write prompts and read answers. */
export function chatProcessorOf({ engine, settings: { frontend } }: GraphShape): "vllm" | "sglang" | undefined {
  const chosen = valueIn(frontend.args, "--dyn-chat-processor") ?? frontend.env?.DYN_CHAT_PROCESSOR;
  return engine.dynamo && (chosen === "vllm" || chosen === "sglang") ? chosen : undefined;
}

/** The parsers that can take tool calls and reasoning out of this role's answers. */
export function answerRegistry(graph: GraphShape, role: RolePlan): Registry {
  if (!graph.engine.dynamo) return vllmRegistry(graph, role);
  const processor = chatProcessorOf(graph);
  if (!processor) return dynamoRegistry(graph, role);
  const borrowed = processor === "vllm" ? vllmRegistry(graph, role) : sglangRegistry(graph);
  return {
    ...borrowed,
    title: `With --dyn-chat-processor ${processor}, the frontend`,
    names: (kind) => borrowed.names(kind).filter((name) => !known.serverOnlyParsers.includes(name)),
  };
}
