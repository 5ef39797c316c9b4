// The flags that put a graph's parsers to work.
import { type ParserKind, parserKinds } from "../../../catalog/models/markup.ts";
import { switchIn, wordIn } from "../../args/read.ts";
import { familiesOf } from "../../model/family.ts";
import type { GraphShape, RolePlan } from "../../types/graphs.ts";
import { atLeast } from "../../versions.ts";
import { option, toggle } from "../launch.ts";
import {
  defaultParser,
  givenToDynamo,
  givenToEngine,
  pairedParsersSince,
  parserOf,
  swappedModels,
  takesDefault,
  translated,
} from "./choice.ts";
import { answerRegistry, chatProcessorOf, dynamoFlags, engineFlags, engineRegistry } from "./registry.ts";

/** The parser's name, unless the stack hands it on itself. */
function nameToWrite(graph: GraphShape, kind: ParserKind): string | undefined {
  const parser = parserOf(graph, kind);
  return parser?.givenBy ? undefined : parser?.name;
}

const engineArgs = (graph: GraphShape) =>
  parserKinds.flatMap((kind) => option(engineFlags[kind], nameToWrite(graph, kind)));

/** For vLLM's own server, which ignores a tool parser unless it is also told to let the model choose. */
export function serverParserArgs(graph: GraphShape, { settings }: RolePlan): string[] {
  const enabler = "--enable-auto-tool-choice";
  const needsEnabler = parserOf(graph, "tools") !== undefined && switchIn(settings.args, enabler) === undefined;
  return [...toggle(enabler, needsEnabler), ...engineArgs(graph)];
}

/** For Dynamo's frontend, where it borrows an engine's parsers. */
export const frontendParserArgs = (graph: GraphShape): string[] => (chatProcessorOf(graph) ? engineArgs(graph) : []);

/** The engine's own reasoning parser. With it, the grammar of a structured answer starts only once the model has thought. */
function grammarParser(graph: GraphShape, role: RolePlan): string | undefined {
  const parser = parserOf(graph, "reasoning");
  if (!parser || !atLeast(graph.dynamo?.version ?? "", pairedParsersSince)) return undefined;
  if (givenToEngine(role, "reasoning") || switchIn(role.settings.args, "--skip-tokenizer-init")) return undefined;
  const engine = engineRegistry(graph, role);
  const name = translated(graph, "reasoning", parser.name, answerRegistry(graph, role).program, engine.program);
  return name && engine.names("reasoning").includes(name) ? name : undefined;
}

/** For a worker under Dynamo, which tells the frontend what to parse its answers with. */
export function workerParserArgs(graph: GraphShape, role: RolePlan): string[] {
  const forFrontend = parserKinds.flatMap((kind) => {
    // A role whose answers nobody parses may name a parser of its own, to no effect.
    const keepsOwn = givenToDynamo(graph, role, kind) && !parserOf(graph, kind)?.path;
    return chatProcessorOf(graph) || keepsOwn ? [] : option(dynamoFlags[kind], nameToWrite(graph, kind));
  });
  return [...forFrontend, ...option(engineFlags.reasoning, grammarParser(graph, role))];
}

/** vllm-gaudi's swap server never builds an engine from its flags, which is where vLLM copies the parser to this one. */
export function swapParserArgs(graph: GraphShape, { settings }: RolePlan): string[] {
  const flag = "--structured-outputs-config";
  const name = parserOf(graph, "reasoning")?.name;
  return name && !wordIn(settings.args, flag) ? option(flag, { reasoning_parser: name }) : [];
}

/** The keys of one model in that server's file. A model that is swapped in gets the tool parser of its own family. */
export function swapParserKeys(graph: GraphShape, role: RolePlan, id?: string): object {
  const forGrammar = { reasoning_parser: parserOf(graph, "reasoning")?.name };
  const model = swappedModels(graph).find((each) => each.id === id);
  if (!model || !takesDefault(graph, role, "tools")) return forGrammar;
  const name = defaultParser(graph, role, "tools", familiesOf(model))?.name;
  return { ...forGrammar, enable_auto_tool_choice: name !== undefined, tool_call_parser: name };
}
