// What a list of `args` says, in any spelling that its program takes. Every question goes through parse.ts.
// Ask by a flag's full name: `valueIn(args, "--max-model-len")` also finds `--max_model_len=8k` and `--max-model 8k`.
import { isTree, overlay, type Tree } from "../../settings/merge.ts";
import { parseArgs, type Use } from "./parse.ts";
import { type Flag, flagsOf } from "./table.ts";
import { jsonFrom, numberFrom } from "./values.ts";

type Args = readonly string[] | undefined;

// These hold the flags of every release, so that no caller needs to know the image. The rules on `args` report a
// flag that the image's own release lacks.
let workerFlags: Flag[] | undefined;
const flagsOfWorkers = () => (workerFlags ??= [...flagsOf("worker"), ...flagsOf("server"), ...flagsOf("engine")]);

/** The flags of the program that has this one. SGLang has no table, so its flag is read alone. */
function flagsBeside(name: string): Flag[] {
  const hasIt = (flags: Flag[]) => flags.some(({ names }) => names.includes(name));
  if (hasIt(flagsOfWorkers())) return flagsOfWorkers();
  if (hasIt(flagsOf("frontend"))) return flagsOf("frontend");
  return [{ style: "exact", names: [name], values: "?", kind: "text", optional: false, choices: [] }];
}

const readings = new WeakMap<readonly string[], Map<Flag[], Use[]>>();

/** Each use of a flag, in the order in which the program meets them. A list is parsed once for each program. */
function usesOf(args: Args, name: string): Use[] {
  if (!args?.length) return [];
  const flags = flagsBeside(name);
  const byProgram = readings.get(args) ?? new Map<Flag[], Use[]>();
  const uses = byProgram.get(flags) ?? parseArgs(args, flags).uses;
  readings.set(args, byProgram.set(flags, uses));
  return uses.filter(({ flag }) => flag.names.includes(name));
}

/** The item of `args` that gives a flag, as it was typed, for a finding's place. Nothing where the flag is absent. */
export function wordIn(args: Args, name: string): string | undefined {
  const use = usesOf(args, name).at(-1);
  return use && args?.[use.at];
}

/** Whether a spelling of a switch turns it off: its `--no-` form, or from vLLM 0.33 `--disable-` for `--enable-`. */
export function negates(spelling: string, name: string): boolean {
  const verbOf = (flag: string) => /^--(enable|disable)[-_]/.exec(flag)?.[1];
  const verbs = [verbOf(spelling), verbOf(name)];
  return /^--no[-_]/.test(spelling) || (verbs.includes("enable") && verbs.includes("disable"));
}

/** Whether a switch is on. Of it and its opposite, the last one wins. */
export function switchIn(args: Args, name: string): boolean | undefined {
  const use = usesOf(args, name).at(-1);
  return use && !negates(use.name, name);
}

/** The last value of a flag. */
export const valueIn = (args: Args, name: string): string | undefined => usesOf(args, name).at(-1)?.values[0];

/** The last value of a flag, where that is a positive number. */
export function amountIn(args: Args, name: string): number | undefined {
  const amount = numberFrom(valueIn(args, name) ?? "") ?? 0;
  return amount > 0 && Number.isFinite(amount) ? amount : undefined;
}

/** The JSON object of a flag. Its dotted keys add up, and together replace an object that is given whole. */
export function jsonIn(args: Args, name: string): Tree | undefined {
  const uses = usesOf(args, name);
  const dotted = uses.filter((use) => use.dotted);
  const objects = (dotted.length > 0 ? dotted : uses.slice(-1)).map(({ values }) => jsonFrom(values[0] ?? ""));
  const merged = objects.reduce(overlay, undefined);
  return isTree(merged) ? merged : undefined;
}

/** The full name of the flag in one word, without `no-`. A flag that no worker has keeps its name. Nothing for a value. */
export function flagOf(word: string): string | undefined {
  const typed = /^--?[a-z][\w-]*/i.exec(word)?.[0].replaceAll("_", "-");
  if (!typed) return undefined;
  const [use] = parseArgs([typed], flagsOfWorkers()).uses;
  const name = use?.flag.names.find((each) => each.startsWith("--")) ?? typed;
  return name.replace(/^--no-/, "--");
}
