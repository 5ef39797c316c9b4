// Parsers that the program lacks, that do not suit the model, or that Tandem could not choose.
import type { ModelFamily } from "../../../catalog/models/families.ts";
import { markups, type ParserKind, parserKinds, parserPrograms } from "../../../catalog/models/markup.ts";
import { serverOnlyParsers } from "../../../catalog/parser-names.ts";
import { error, type Problem, warning } from "../../../settings/finding.ts";
import { suggestion } from "../../../settings/nearest.ts";
import { switchIn, valueIn } from "../../args/read.ts";
import {
  commonParser,
  familiesServed,
  givenParser,
  givenToEngine,
  type Parser,
  parserOf,
  parserSettings,
  parsersFor,
  parsingRole,
  rivalParser,
  takesDefault,
} from "../../engines/parsers/choice.ts";
import {
  answerRegistry,
  chatProcessorOf,
  dynamoFlags,
  engineRegistry,
  makers,
  type Registry,
} from "../../engines/parsers/registry.ts";
import type { GraphShape, RolePlan } from "../../types/graphs.ts";
import { graphRule, type Rule } from "../rule.ts";

const subjects = { tools: "tool calls", reasoning: "reasoning" };
const pluginFlags = { tools: "--tool-parser-plugin", reasoning: "--reasoning-parser-plugin" };
const effects = { tools: "tool calls are not parsed", reasoning: "any reasoning stays in the answer's content" };

const titlesOf = (families: ModelFamily[]) => families.map(({ title }) => title).join(" or ");
const withoutProcessor = (graph: GraphShape) =>
  chatProcessorOf(graph) ? " To use Dynamo's own parsers, remove --dyn-chat-processor." : "";

/** Whether the stack gives the workers or the frontend this flag. */
const hasFlag = (graph: GraphShape, role: RolePlan, flag: string) =>
  [role.settings.args, graph.settings.frontend.args].some((args) => valueIn(args, flag) !== undefined);

const hasOwnTemplate = (graph: GraphShape, role: RolePlan) =>
  hasFlag(graph, role, "--chat-template") ||
  hasFlag(graph, role, "--custom-jinja-template") ||
  Boolean(role.settings.env?.DYN_CUSTOM_JINJA_TEMPLATE);

/** A name is most often wrong because it is another program's. */
function hintOn(name: string, kind: ParserKind, { program, names }: Registry): string {
  for (const markup of Object.values(markups[kind])) {
    const owner = parserPrograms.find((each) => markup[each]?.includes(name));
    const own = markup[program]?.find((each) => names(kind).includes(each));
    if (owner && owner !== program && own) return `That is ${makers[owner]}'s name for ${own}.`;
  }
  const isServerOnly = Object.values(markups[kind]).some(
    (markup) => Object.values(markup).flat().includes(name) && serverOnlyParsers.includes(markup[program]?.[0] ?? ""),
  );
  if (isServerOnly) return "Only vLLM's own server can run its parsers for GPT-OSS.";
  return suggestion(name, [...names(kind), "none"]);
}

function lacking(graph: GraphShape, registry: Registry, kind: ParserKind, { name, path, givenBy }: Parser): Problem {
  const setting = parserSettings[kind];
  const usual = commonParser(familiesServed(graph, kind), kind, registry.program);
  const hasDefault = usual !== undefined && registry.names(kind).includes(usual);
  const remedy = hasDefault
    ? `Remove ${givenBy ?? "it"}: for this model, ${setting} is ${usual} by default.`
    : `${givenBy ? `Remove ${givenBy}, and set` : "Set"} ${setting} to a name that it has, or to none.`;
  const message =
    `${registry.title} has no parser for ${subjects[kind]} named ${name.slice(0, 100)}. ` +
    `${hintOn(name, kind, registry)} ${remedy}${withoutProcessor(graph)}`;
  return registry.sure
    ? error(path ?? graph.path, message)
    : warning(path ?? graph.path, `${message} This image may hold a fork or another release, which could take it.`);
}

/** The names that stop a program at start, or keep the frontend from serving the model. Part of the rule `flag-value`. */
export function* unknownParsers(graph: GraphShape): Iterable<Problem> {
  const role = parsingRole(graph);
  if (!role) return;
  const lacks = (registry: Registry, kind: ParserKind, { name }: Parser, user: RolePlan) =>
    !registry.names(kind).includes(name) && !(registry.program === "vllm" && hasFlag(graph, user, pluginFlags[kind]));

  const registry = answerRegistry(graph, role);
  for (const kind of parserKinds) {
    const parser = parserOf(graph, kind);
    // The table of the vLLM worker's flags judges this one.
    const isJudged = parser?.givenBy === dynamoFlags[kind] && graph.engine.runsVllm && registry.program === "dynamo";
    if (parser?.path && !isJudged && lacks(registry, kind, parser, role)) yield lacking(graph, registry, kind, parser);
  }
  for (const worker of graph.engine.dynamo ? graph.roles : []) {
    const parser = givenToEngine(worker, "reasoning");
    const own = engineRegistry(graph, worker);
    // SGLang can also choose by the chat template.
    const isAutomatic = own.program === "sglang" && parser?.name === "auto";
    if (parser && !isAutomatic && lacks(own, "reasoning", parser, worker))
      yield lacking(graph, own, "reasoning", parser);
  }
}

type ParserCheck = (kind: ParserKind, role: RolePlan, graph: GraphShape) => Iterable<Problem>;

const parserRule = (id: string, about: string, check: ParserCheck): Rule =>
  graphRule(id, about, (graph) => {
    const role = parsingRole(graph);
    return role ? parserKinds.flatMap((kind) => [...check(kind, role, graph)]) : [];
  });

const conflictRule = parserRule(
  "parser-conflict",
  "`args` or `env` name a parser that a setting turns off, or that Dynamo does not take beside its own.",
  function* (kind, role, graph) {
    const setting = parserSettings[kind];
    const given = givenParser(graph, role, kind);
    if (given?.path && graph.settings[setting] === "none")
      yield error(given.path, `${given.givenBy} names a parser, and ${setting} is none. Remove one of the two.`);

    const rival = rivalParser(graph, role, kind);
    if (!rival?.path) return;
    const remedy = `Remove ${rival.givenBy}, and use the setting ${setting}.`;
    if (parserOf(graph, kind))
      yield error(
        rival.path,
        `Dynamo's worker stops at start where it has both SGLang's parser and its own. ${remedy}`,
      );
    else if (!switchIn(role.settings.args, "--use-sglang-tokenizer") && graph.settings[setting] !== "none")
      yield warning(rival.path, `Dynamo's frontend does not see SGLang's parser, so ${effects[kind]}. ${remedy}`);
  },
);

const mismatchRule = parserRule(
  "parser-mismatch",
  "A parser is not the one for the markup that the model's family writes.",
  function* (kind, role, graph) {
    const { name, path, givenBy } = parserOf(graph, kind) ?? {};
    const { program, names } = answerRegistry(graph, role);
    // A plugin's parser is not known, and a template can teach a model any markup for its calls.
    if (!name || !path || !names(kind).includes(name) || (kind === "tools" && hasOwnTemplate(graph, role))) return;
    const families = familiesServed(graph, kind);
    const suited = [...new Set(families.flatMap((family) => parsersFor(family, kind, program)))];
    if (families.length === 0 || suited.includes(name)) return;

    const effect =
      kind === "tools"
        ? "calls would come back as text, or be lost, with status 200"
        : "the answer could land in the wrong field";
    const usable = suited.filter((each) => names(kind).includes(each));
    const wanted = usable.length > 0 ? usable.join(" or ") : "none";
    yield warning(
      path,
      `The parser ${name} does not read the ${subjects[kind]} of ${titlesOf(families)}, so ${effect}. ` +
        `${givenBy ? `Remove ${givenBy}, and set` : "Set"} ${parserSettings[kind]}: ${wanted}.`,
    );
  },
);

/** Why a model that has this markup, or may have it, got no default. */
function whyNoDefault(graph: GraphShape, registry: Registry, kind: ParserKind, families: ModelFamily[]): string {
  const setting = parserSettings[kind];
  const usual = commonParser(families, kind, registry.program);
  const options = [...new Set(families.map((family) => parsersFor(family, kind, registry.program)[0] ?? "none"))];
  if (options.length > 1 && !usual)
    return `This could be ${titlesOf(families)}, whose parsers differ, so ${effects[kind]}. Set ${setting}: ${options.join(" or ")}.`;
  const lack = `${registry.title} has no parser for the ${subjects[kind]} of ${titlesOf(families)}, so ${effects[kind]}.`;
  const inVllm = registry.program === "dynamo" && commonParser(families, kind, "vllm");
  const other = inVllm ? " vLLM has one: set frontend.args: [--dyn-chat-processor, vllm], or engine: vllm-serve." : "";
  if (!usual || chatProcessorOf(graph))
    return `${lack}${other}${withoutProcessor(graph)} To accept that, set ${setting}: none.`;
  return `${lack} Use an image that has ${usual}, and set ${setting}: ${usual}. Or set it to none.`;
}

/** Whoever names one parser knows of them, and needs no warning that the family is not known. */
const namesAnyParser = (graph: GraphShape, role: RolePlan) =>
  parserKinds.some((kind) => !takesDefault(graph, role, kind) || givenToEngine(role, kind));

const missingRule = parserRule(
  "no-parser",
  "Tandem could not choose a parser: the model's family is not known, or the image's release has none for it.",
  function* (kind, role, graph) {
    if (!takesDefault(graph, role, kind) || parserOf(graph, kind)) return;
    const at = `${graph.path}.model`;
    const setting = parserSettings[kind];
    const families = familiesServed(graph, kind);
    const forEngine = kind === "reasoning" ? givenToEngine(role, kind) : undefined;
    if (forEngine?.path) {
      const message = `Only Dynamo's own parser reaches its frontend, and none is known for ${forEngine.name}, so ${effects[kind]}. Set ${setting}.`;
      yield warning(forEngine.path, message);
    } else if (families.some((family) => family[kind])) {
      yield warning(at, whyNoDefault(graph, answerRegistry(graph, role), kind, families));
    } else if (families.length === 0 && !namesAnyParser(graph, role)) {
      const unknown = familiesServed(graph, "tools").length === 0 ? "this model" : "one of swapModels";
      const pin = graph.model?.config ? "" : " Its config.json may tell: run tandem pin, or set modelConfig.";
      yield warning(
        at,
        `Tandem does not know how ${unknown} marks up tool calls and reasoning, so they are not parsed. ` +
          `Set toolCallParser and reasoningParser to the parsers that its makers name, or to none.${pin}`,
      );
    }
  },
);

const templateRule = parserRule(
  "tool-template",
  "The model's own chat template does not show it a request's tools in the form that its parser needs.",
  function* (kind, role, graph) {
    if (kind !== "tools" || !parserOf(graph, kind) || hasOwnTemplate(graph, role)) return;
    const [family, ...others] = familiesServed(graph, kind);
    if (!family?.toolTemplate || others.length > 0) return;
    const flag = graph.engine.dynamo ? "--custom-jinja-template" : "--chat-template";
    yield warning(
      `${graph.path}.model`,
      `${family.title} calls tools reliably only with another chat template than its own. Mount vLLM's ` +
        `examples/${family.toolTemplate} and give args ${flag} with its path, or set toolCallParser: none.`,
    );
  },
);

export const parserRules = [conflictRule, mismatchRule, missingRule, templateRule];
