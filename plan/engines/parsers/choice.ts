// Which parsers a graph runs: those of its settings, or of its `args` and `env`, or else those of its model's family.
import type { ModelFamily } from "../../../catalog/models/families.ts";
import { markups, type ParserKind, type ParserProgram } from "../../../catalog/models/markup.ts";
import { flagOf, jsonIn, switchIn, valueIn, wordIn } from "../../args/read.ts";
import { familiesOf } from "../../model/family.ts";
import { describeModel, type Model } from "../../model/index.ts";
import type { GraphShape, RolePlan } from "../../types/graphs.ts";
import { atLeast } from "../../versions.ts";
import { answeringRole, poolingOf, textApisOf } from "../served-apis.ts";
import { answerRegistry, chatProcessorOf, dynamoFlags, engineFlags, engineRegistry } from "./registry.ts";

export const parserSettings = { tools: "toolCallParser", reasoning: "reasoningParser" } as const;
const dynamoVariables = { tools: "DYN_TOOL_CALL_PARSER", reasoning: "DYN_REASONING_PARSER" };

/** From this release, Dynamo works with the engine's reasoning parser beside its own. Before, SGLang refused the pair. */
export const pairedParsersSince = "1.3";

export interface Parser {
  name: string;
  /** Where the stack names it. Absent for a default. */
  path?: string;
  /** The flag or variable with which the stack itself hands it to the program, so that Tandem writes none. */
  givenBy?: string;
}

/** The role whose answers are parsed. Absent where the engine takes no parsers, or the model writes no text. */
export function parsingRole(graph: GraphShape): RolePlan | undefined {
  const { features, simulated } = graph.engine;
  return features.includes("toolCallParser") && !simulated && !poolingOf(graph) ? answeringRole(graph) : undefined;
}

function inArgs(
  args: readonly string[] | undefined,
  flag: string,
  path: (word?: string) => string,
): Parser | undefined {
  const name = valueIn(args, flag);
  return name ? { name, path: path(wordIn(args, flag)), givenBy: flag } : undefined;
}

/** What a role's `args` give to vLLM or SGLang itself. */
export function givenToEngine({ settings: { args }, pathOf }: RolePlan, kind: ParserKind): Parser | undefined {
  const path = (word?: string) => pathOf("args", word);
  const flagged = inArgs(args, engineFlags[kind], path);
  if (flagged || kind === "tools") return flagged;
  const givenBy = "--structured-outputs-config";
  const name = jsonIn(args, givenBy)?.reasoning_parser;
  return name && typeof name === "string" ? { name, path: path(wordIn(args, givenBy)), givenBy } : undefined;
}

/** What a worker's `args` or `env` tell Dynamo's frontend to use. */
export function givenToDynamo(graph: GraphShape, role: RolePlan, kind: ParserKind): Parser | undefined {
  const flagged = inArgs(role.settings.args, dynamoFlags[kind], (word) => role.pathOf("args", word));
  const givenBy = dynamoVariables[kind];
  const name = role.settings.env?.[givenBy];
  const readsVariables = atLeast(graph.dynamo?.version ?? "", "1.0");
  if (flagged || !name || !readsVariables) return flagged;
  return { name, path: `${role.pathOf("env", givenBy)}.${givenBy}`, givenBy };
}

function givenToFrontend(graph: GraphShape, kind: ParserKind): Parser | undefined {
  if (!chatProcessorOf(graph)) return undefined;
  return inArgs(graph.settings.frontend.args, engineFlags[kind], () => `${graph.path}.frontend.args`);
}

/** The parser that `args` or `env` give to the program that reads the answers. */
export function givenParser(graph: GraphShape, role: RolePlan, kind: ParserKind): Parser | undefined {
  if (!graph.engine.dynamo) return givenToEngine(role, kind);
  return givenToFrontend(graph, kind) ?? givenToDynamo(graph, role, kind);
}

/** SGLang's own parser, where Dynamo's worker would stop at start if it were also given Dynamo's. */
export function rivalParser(graph: GraphShape, role: RolePlan, kind: ParserKind): Parser | undefined {
  const { engine, dynamo } = graph;
  if (!dynamo || engine.runsVllm || chatProcessorOf(graph)) return undefined;
  const mayPair = kind === "reasoning" && atLeast(dynamo.version, pairedParsersSince);
  return mayPair ? undefined : givenToEngine(role, kind);
}

/** Whether `args` or `env` arrange the chat in a way that a default could break. */
function arrangesChat(graph: GraphShape, { settings: { args, env } }: RolePlan, kind: ParserKind): boolean {
  // Such a worker takes text and returns text, and so bypasses the frontend's parsers.
  const inVariables = [env?.DYN_VLLM_USE_TOKENIZER, env?.DYN_SGL_USE_TOKENIZER].some((on) =>
    /^(1|true|yes|on)$/i.test(on ?? ""),
  );
  const tokenizes = inVariables || switchIn(args, "--use-vllm-tokenizer") || switchIn(args, "--use-sglang-tokenizer");
  // A flag would override what the file says.
  const hasConfigFile = args?.some((word) => flagOf(word) === "--config");
  const refusesTools = kind === "tools" && switchIn(args, "--enable-auto-tool-choice") === false;
  return tokenizes || hasConfigFile || refusesTools || !textApisOf(graph).includes("chat");
}

/** Whether the model's family decides this parser, as nothing in the stack does. */
export const takesDefault = (graph: GraphShape, role: RolePlan, kind: ParserKind): boolean =>
  !graph.settings[parserSettings[kind]] &&
  !givenParser(graph, role, kind) &&
  !rivalParser(graph, role, kind) &&
  !arrangesChat(graph, role, kind);

export const swappedModels = ({ settings, model }: GraphShape): Model[] =>
  Object.values(settings.swapModels).flatMap((id) => describeModel(id, model?.source?.swapped?.get(id)) ?? []);

/** The families that one parser must suit. None where one of the models is not known. */
export function familiesServed(graph: GraphShape, kind: ParserKind): ModelFamily[] {
  const own = graph.model ? familiesOf(graph.model, graph.servedName) : [];
  // A server that swaps models takes a tool parser for each, but one reasoning parser for all.
  const others = kind === "reasoning" ? swappedModels(graph).map((model) => familiesOf(model)) : [];
  const each = [own, ...others];
  return each.every(({ length }) => length > 0) ? [...new Set(each.flat())] : [];
}

export const parsersFor = (family: ModelFamily, kind: ParserKind, program: ParserProgram): readonly string[] =>
  family[kind]?.[program] ?? [];

/** The default of one of these families that suits them all, whether or not the image's release has it. */
export function commonParser(families: ModelFamily[], kind: ParserKind, program: ParserProgram): string | undefined {
  const defaults = families.flatMap((family) => parsersFor(family, kind, program).slice(0, 1));
  const suitsAll = (name: string) => families.every((family) => parsersFor(family, kind, program).includes(name));
  // A reasoning parser that suits a model only in one mode would empty its answers in the other.
  const isDefaultOfAll = (name: string) => defaults.every((each) => each === name);
  return defaults.find((name) => suitsAll(name) && (kind === "tools" || isDefaultOfAll(name)));
}

/** Another program's name for a parser. A name that only suits a markup stands for it where that is the model's. */
export function translated(
  graph: GraphShape,
  kind: ParserKind,
  name: string,
  from: ParserProgram,
  to: ParserProgram,
): string | undefined {
  if (from === to) return name;
  const own = familiesServed(graph, kind).flatMap((family) => family[kind] ?? []);
  const named = [...own, ...Object.values(markups[kind])].find((markup) => markup[from]?.[0] === name);
  const markup = named ?? own.find((each) => each[from]?.includes(name));
  return markup?.[to]?.[0];
}

/** The default for these families, where the release that reads the answers has it. */
export function defaultParser(
  graph: GraphShape,
  role: RolePlan,
  kind: ParserKind,
  families: ModelFamily[],
): Parser | undefined {
  const registry = answerRegistry(graph, role);
  const name = commonParser(families, kind, registry.program);
  return name && registry.names(kind).includes(name) ? { name } : undefined;
}

/** Under Dynamo, the engine's reasoning parser never sees an answer. A stack that gives it means Dynamo's too. */
function impliedByEngine(graph: GraphShape, role: RolePlan): Parser | undefined {
  const given = givenToEngine(role, "reasoning");
  if (!given) return undefined;
  const registry = answerRegistry(graph, role);
  const name = translated(graph, "reasoning", given.name, engineRegistry(graph, role).program, registry.program);
  return name && registry.names("reasoning").includes(name) ? { name, path: given.path } : undefined;
}

/** The parser that takes this kind of markup out of a graph's answers, in the spelling of the program that runs it. */
export function parserOf(graph: GraphShape, kind: ParserKind): Parser | undefined {
  const role = parsingRole(graph);
  const setting = graph.settings[parserSettings[kind]];
  if (!role || setting === "none") return undefined;
  if (takesDefault(graph, role, kind)) {
    const implied = kind === "reasoning" ? impliedByEngine(graph, role) : undefined;
    return implied ?? defaultParser(graph, role, kind, familiesServed(graph, kind));
  }
  if (!setting) return givenParser(graph, role, kind);
  // The frontend's own flag has always come before the setting.
  return givenToFrontend(graph, kind) ?? { name: setting, path: `${graph.path}.${parserSettings[kind]}` };
}
