// Which parser a pod's command line meets, and what that parser makes of it.
import { workerImagePins } from "../../catalog/dynamo.ts";
import { isTree } from "../../settings/merge.ts";
import type { Member } from "../pods/member.ts";
import { vllmOf } from "../roles/vllm-release.ts";
import type { GraphShape } from "../types/graphs.ts";
import { dynamoInImage } from "../versions.ts";
import { parseArgs, type Reading } from "../args/parse.ts";
import { type Flag, flagsOf, nearestRelease, type TableName } from "../args/table.ts";

export interface Program {
  /** With the releases whose tables judge it, as in "The mocker of Dynamo 1.6.1". */
  title: string;
  tables: TableName[];
  /** The release that stands for the image in each table, also in those of other programs. */
  releaseOf(table: TableName): string;
  flags: Flag[];
  /** The image holds those very releases, as their makers published them. */
  sure: boolean;
}

export const makerOf = (table: TableName): string => (table === "engine" || table === "server" ? "vLLM" : "Dynamo");

export interface CommandLine extends Reading {
  program: Program;
  words: string[];
  /** Where the stack's own `args` start among the words. */
  ownFrom: number;
}

/** A patch that replaces one of these decides what runs. */
const replacesProgram = ({ pod }: Member["settings"]) =>
  [pod?.containers]
    .flat()
    .some((each) => isTree(each) && each.name === "main" && (each.image ?? each.command ?? each.args));

/** Absent for a program whose parser is not known. */
export function commandLineOf(member: Member, graph: GraphShape): CommandLine | undefined {
  const { launch, settings, role, image } = member;
  const known = launch.parser;
  // With --omni, vLLM hands the whole line to vllm-omni.
  if (!known || settings.args?.includes("--omni")) return undefined;
  const vllm = role && vllmOf(graph, role);
  const dynamo = (graph.settings.dynamo ? undefined : dynamoInImage(image)) ?? graph.dynamo?.version;
  const nearest = (table: TableName) =>
    nearestRelease(table, makerOf(table) === "vLLM" ? (vllm?.version ?? workerImagePins.vllm) : (dynamo ?? ""));
  const releaseOf = (table: TableName) => nearest(table).release;
  const { tables } = known;
  const releases = new Set(tables.map((table) => `${makerOf(table)} ${releaseOf(table)}`));
  const program = {
    title: `The ${known.title} of ${[...releases].join(" with ")}`,
    tables,
    releaseOf,
    flags: tables.flatMap((table) => flagsOf(table, releaseOf(table))),
    sure: tables.every((table) => nearest(table).exact) && vllm?.stock !== false && !replacesProgram(settings),
  };
  const written = launch.args.slice(known.positionals);
  const words = [...written, ...(settings.args ?? [])];
  const { uses, faults } = parseArgs(words, program.flags);
  // Such a frontend hands what it does not know to an engine's parser, of a release that its image does not name.
  const chosen = uses.findLast(({ flag }) => flag.names.includes("--dyn-chat-processor"))?.values[0];
  const handsOn = tables.includes("frontend") && (chosen ?? settings.env?.DYN_CHAT_PROCESSOR ?? "dynamo") !== "dynamo";
  const judged = faults.filter(({ kind }) => !handsOn || (kind !== "unknown" && kind !== "stray"));
  return { program, words, ownFrom: written.length, uses, faults: judged };
}
