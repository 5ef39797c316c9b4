// What to tell the user about a fault in a command line.
import { closest } from "fastest-levenshtein";
import { suggestion } from "../../settings/nearest.ts";
import { engineFor } from "../engines/index.ts";
import { atLeast } from "../versions.ts";
import type { Fault } from "../args/parse.ts";
import { type CommandLine, makerOf, type Program } from "./program.ts";
import { flagsOf, releasesOf, type TableName } from "../args/table.ts";

/** What takes the place of a flag that only another program knows. */
const replacements: [RegExp, string][] = [
  [/^--(enable-auto-tool-choice|(dyn-)?tool-call-parser)$/, "the setting toolCallParser"],
  [/^--(dyn-)?reasoning-parser$/, "the setting reasoningParser"],
  [/^--lora-modules$/, "the setting lora"],
  [/^--(host|port|root-path|ssl-[a-z-]+)$/, "the setting expose"],
  [/^--shutdown-timeout$/, "the setting drainTimeout"],
  [/^--chat-template$/, "--custom-jinja-template"],
  [/^--custom-jinja-template$/, "--chat-template"],
];

/** Whose flag it is, and where it would work. */
const homes: Partial<Record<TableName, [owner: string, remedy: string]>> = {
  engine: ["vLLM's engine", "Give it only to workers that run vLLM."],
  server: [
    "vLLM's HTTP server, which does not run under Dynamo",
    `Remove it, or use engine: ${engineFor.withoutDynamo.name}.`,
  ],
  frontend: ["Dynamo's frontend", "Move it to frontend.args, in a graph that runs under Dynamo."],
  worker: ["Dynamo's vLLM worker", `Give it only to workers of engine: ${engineFor.default.name}.`],
};

const has = (table: TableName, release: string, name: string) =>
  flagsOf(table, release).some(({ names }) => names.includes(name));

function fromAnotherProgram({ tables, releaseOf, flags }: Program, name: string): string | undefined {
  const others = (Object.keys(homes) as TableName[]).filter((table) => !tables.includes(table));
  const home = others.find((table) => has(table, releaseOf(table), name));
  if (!home) return undefined;
  const [owner, remedy] = homes[home] ?? [];
  const instead = replacements.find(([pattern]) => pattern.test(name))?.[1];
  const usable = instead && (!instead.startsWith("-") || flags.some(({ names }) => names.includes(instead)));
  return `It belongs to ${owner}. ${usable ? `Remove it, and use ${instead}.` : remedy}`;
}

/** Whether a flag that the program lacks was in an earlier release of it. */
export const wasRetired = ({ tables, releaseOf }: Program, name: string): boolean =>
  tables.some((table) => releasesOf(table).some((each) => !atLeast(each, releaseOf(table)) && has(table, each, name)));

function fromAnotherRelease({ tables, releaseOf }: Program, name: string): string | undefined {
  for (const table of tables) {
    const at = releasesOf(table).indexOf(releaseOf(table));
    const later = releasesOf(table).find((release, index) => index > at && has(table, release, name));
    const earlier = releasesOf(table).findLast((release, index) => index < at && has(table, release, name));
    if (later) return `${makerOf(table)} ${later} has it. Remove it, or use a newer image.`;
    if (earlier) return `${makerOf(table)} ${earlier} still had it. Remove it.`;
  }
  return undefined;
}

function unknownAdvice(program: Program, typed: string): string {
  const name = typed.replaceAll("_", "-");
  const names = program.flags.flatMap((flag) => flag.names);
  if (names.includes(name)) return `Write ${name}: only vLLM's own flags may have underscores.`;
  const elsewhere = fromAnotherProgram(program, name) ?? fromAnotherRelease(program, name);
  const near = suggestion(name, names);
  const isNear = near.startsWith("Did you mean");
  return elsewhere ?? (isNear ? near : `Remove it or correct it. The nearest is ${closest(name, names)}.`);
}

export function adviceOn(fault: Fault, { program, uses }: CommandLine): string {
  const { title } = program;
  if (fault.kind === "value") return `${title} stops at start: ${fault.name} ${fault.fault}`;
  if (fault.kind === "stray") {
    const before = uses.filter(({ at }) => at < fault.at).sort((a, b) => b.at - a.at)[0];
    // The word itself could be a secret.
    return `${title} stops at start on a word that no flag takes${before ? `, after ${before.name}` : ""}. Remove it, or put its flag before it.`;
  }
  const name = fault.name.slice(0, 100);
  return fault.kind === "unknown"
    ? `${title} has no flag ${name}, and stops at start on it. ${unknownAdvice(program, name)}`
    : `${title} stops at start on ${name}, which could mean ${fault.matches.slice(0, 5).join(", ")}${fault.matches.length > 5 ? " and more" : ""}. Write it in full.`;
}
