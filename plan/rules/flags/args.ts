// What a stack's own `args` may hold.
import { error, type Problem, warning } from "../../../settings/finding.ts";
import type { Fault } from "../../args/parse.ts";
import { flagOf, valueIn } from "../../args/read.ts";
import { adviceOn } from "../../flags/advice.ts";
import { isRefusedInArgs, ownedFlags, placesRanks } from "../../flags/owned.ts";
import { type CommandLine, commandLineOf } from "../../flags/program.ts";
import type { Member } from "../../pods/member.ts";
import { isVllmWorker } from "../../types/engines.ts";
import type { GraphPlan, RolePlan } from "../../types/graphs.ts";
import { unknownParsers } from "../engines/parsers.ts";
import { memberRule } from "../pods/member-rule.ts";

/** A component that has its own command may take any arguments. */
const ownArgs = ({ settings }: Member) => (settings.command ? [] : (settings.args ?? []));
const joinedFlag = (arg: string) => /^--[\w.-]+(?=\s)/.exec(arg)?.[0];

/** The flags among a member's own arguments, each by the name that its parser reads, and whether Tandem claims it. */
function ownFlags(member: Member, graph: GraphPlan) {
  const args = ownArgs(member);
  if (args.length === 0) return [];
  const line = commandLineOf(member, graph);
  const written = member.launch.args.map(flagOf);
  const removed = member.role && isVllmWorker(graph.engine) ? (graph.dynamo?.profile.removedFlags ?? []) : [];
  const hasRanks = (member.settings.dataParallel ?? 1) > 1;
  const uses = new Map(line?.uses.map((use) => [use.at - line.ownFrom, use]));
  return args.flatMap((arg, index) => {
    const use = uses.get(index);
    const flag = flagOf((use && [use.name, ...use.flag.names].find((name) => name.startsWith("--"))) ?? arg);
    if (!flag) return [];
    const managed = written.includes(flag) || isRefusedInArgs(flag) || (hasRanks && placesRanks(flag));
    return { arg, index, flag, claim: removed.includes(flag) ? "removed" : managed ? "managed" : undefined };
  });
}

/** The path of the setting whose value the member's command line hands on with this flag, if that setting is set. */
function forwardedSettingPath(flag: string, { role }: Member, { settings, path }: GraphPlan): string | undefined {
  const owned = ownedFlags.get(flag);
  if (!role || !owned?.forwarded) return undefined;
  const key = owned.setting;
  if (key in role.settings) return role.pathOf(key as keyof RolePlan["settings"]);
  return (settings as Record<string, unknown>)[key] === undefined ? undefined : `${path}.${key}`;
}

/** vLLM's server checks these pairs after parsing (entrypoints/openai/cli_args.py, `validate_parsed_serve_args`). */
const companions = [
  ["--enable-auto-tool-choice", "--tool-call-parser", "Remove it, and use the setting toolCallParser."],
  ["--enable-log-outputs", "--enable-log-requests", "Add that flag."],
] as const;

function lonelyFlags({ uses }: CommandLine): Fault[] {
  const last = (name: string) => uses.findLast(({ flag }) => flag.names.includes(name));
  return companions.flatMap(([name, needed, remedy]) => {
    const use = last(name);
    const lonely = use?.name === name && !last(needed) && !uses.some(({ name }) => name === "--config");
    return lonely ? [{ at: use.at, kind: "value", name, fault: `needs ${needed}. ${remedy}` } as const] : [];
  });
}

/** The faults that the member's parser would find, but for those that a rule above reports. */
function* parserProblems(
  kinds: Fault["kind"][],
  member: Member,
  pathOf: RolePlan["pathOf"],
  graph: GraphPlan,
): Iterable<Problem> {
  // The tables are read only for a stack that gives a parser something to refuse.
  const typed =
    ownArgs(member).length > 0 || [...ownedFlags.keys()].some((flag) => forwardedSettingPath(flag, member, graph));
  const line = typed ? commandLineOf(member, graph) : undefined;
  if (!line) return;
  const claimed = new Set(ownFlags(member, graph).flatMap(({ index, claim }) => (claim ? index : [])));
  for (const fault of [...line.faults, ...lonelyFlags(line)].filter(({ kind }) => kinds.includes(kind))) {
    const word = line.words[fault.at] ?? "";
    const path = fault.at >= line.ownFrom ? pathOf("args", word) : forwardedSettingPath(word, member, graph);
    if (!path || claimed.has(fault.at - line.ownFrom) || joinedFlag(word)) continue;
    const advice = adviceOn(fault, line);
    yield line.program.sure
      ? error(path, advice)
      : warning(path, `${advice} This image may hold a fork or another release, which could take it.`);
  }
}

export const argRules = [
  memberRule(
    "removed-flag",
    "`args` holds a flag that stops this Dynamo release at start.",
    function* (member, pathOf, graph) {
      for (const { arg, flag } of ownFlags(member, graph).filter(({ claim }) => claim === "removed")) {
        yield error(
          pathOf("args", arg),
          `Dynamo ${graph.dynamo?.version} stops at start on ${flag}. Remove it: Tandem writes the flags for each role.`,
        );
      }
    },
  ),
  memberRule("managed-arg", "`args` holds a flag that a setting owns.", function* (member, pathOf, graph) {
    const host = valueIn(ownArgs(member), "--host") ?? valueIn(ownArgs(member), "--http-host");
    if (/^(localhost|127\.|::1)/.test(host ?? "")) {
      yield error(pathOf("args"), "No other pod could reach a server that listens on loopback. Remove the host flag.");
    }
    for (const { arg, flag, claim } of ownFlags(member, graph)) {
      const { setting, inArgs } = ownedFlags.get(flag) ?? {};
      if (claim === "managed") {
        yield error(
          pathOf("args", arg),
          `Tandem decides ${flag}, and this would contradict it. Remove it${setting ? `, and use the setting ${setting}` : ""}.`,
        );
      } else if (!claim && inArgs === "warned" && !graph.engine.simulated)
        yield warning(
          pathOf("args", arg),
          `A setting stands for ${flag}. Remove it from args, and use the setting ${setting}.`,
        );
    }
  }),
  memberRule(
    "joined-arg",
    "One item of `args` holds a flag and its value, which no shell will split.",
    function* (member, pathOf) {
      for (const arg of ownArgs(member).filter(joinedFlag)) {
        yield error(
          pathOf("args", arg),
          `No shell splits arguments, so ${joinedFlag(arg)} would arrive joined to what follows it. Make each an item of the list.`,
        );
      }
    },
  ),
  memberRule(
    "unknown-flag",
    "`args` holds a flag or a word that the program does not take. A warning for a fork, or a release with no table.",
    (member, pathOf, graph) => parserProblems(["unknown", "ambiguous", "stray"], member, pathOf, graph),
  ),
  memberRule(
    "flag-value",
    "A flag lacks its value, or has one that the program refuses. A warning for a fork, or a release with no table.",
    (member, pathOf, graph) => [...parserProblems(["value"], member, pathOf, graph), ...unknownParsers(graph)],
  ),
];
