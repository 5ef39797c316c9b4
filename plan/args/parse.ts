// Reads a command line as Python's argparse does, and as vLLM's FlexibleArgumentParser does on top of it.
import { type Flag, styles } from "./table.ts";
import { dottedValue, valueFault } from "./values.ts";

/** An argument, and its place in the command line. vLLM rewrites arguments, so several may share a place. */
interface Word {
  text: string;
  at: number;
  /** It stands for `--flag.key value`. */
  dotted?: boolean;
}

/** A flag that a parser took. `name` is its full spelling. */
export interface Use {
  at: number;
  flag: Flag;
  name: string;
  values: string[];
  /** It was written `--flag.key value`, and its value is JSON with that one key. */
  dotted?: boolean;
}

export type Fault = { at: number } & (
  | { kind: "unknown"; name: string }
  | { kind: "ambiguous"; name: string; matches: string[] }
  | { kind: "stray" }
  | { kind: "value"; name: string; fault: string }
);

export interface Reading {
  uses: Use[];
  faults: Fault[];
}

interface Match {
  name: string;
  /** A value in the same word. */
  attached?: string;
}

// None of vLLM's configs nests half as deep. A word of many dots must not overflow the stack.
const deepestKey = 16;

function splitAtEquals(text: string): [name: string, value?: string] {
  const at = text.indexOf("=");
  return at < 0 ? [text] : [text.slice(0, at), text.slice(at + 1)];
}

/** The flags that a word may mean. Absent for a word that is a value. */
function matchesOf(text: string, flags: Map<string, Flag>, abbreviates: boolean): Match[] | undefined {
  if (!text.startsWith("-") || text === "-") return undefined;
  const [typed, attached] = splitAtEquals(text);
  if (flags.has(typed)) return [{ name: typed, attached }];
  const matches = [...flags.keys()].flatMap((name): Match[] => {
    if (name === text.slice(0, 2)) return [{ name, attached: text.slice(2) }];
    return abbreviates && name.startsWith(typed) ? [{ name, attached }] : [];
  });
  return matches.length === 0 && (/^-(\d+|\d*\.\d+)$/.test(text) || text.includes(" ")) ? undefined : matches;
}

function countsOf({ values }: Flag): [least: number, most: number] {
  if (/\d/.test(values)) return [Number(values), Number(values)];
  return [values === "+" ? 1 : 0, values === "?" ? 1 : Infinity];
}

function useFault({ flag, values }: Use): string | undefined {
  const [least, most] = countsOf(flag);
  if (flag.kind === "exit") return "prints something and ends the program. Remove it.";
  if (values.length > most) return "takes no value. Remove the value.";
  if (values.length < least)
    return `needs ${least === 1 ? "a value" : `${least} values`}. Add an item after it, or join one that starts with a dash by =.`;
  return values.map((value) => valueFault(flag, value)).find(Boolean);
}

/** argparse's `parse_known_args`: takes the flags that it knows, and returns the other words. */
function takeKnown(words: Word[], known: Flag[], { uses, faults }: Reading): (Word & { isFlag: boolean })[] {
  const flags = new Map(known.flatMap((flag) => flag.names.map((name) => [name, flag] as const)));
  const end = [...words.map(({ text }) => text), "--"].indexOf("--");
  const meanings = words.slice(0, end).map(({ text }) => matchesOf(text, flags, known[0]?.style !== "exact"));
  const rest = [];
  for (let index = 0; index < words.length; index++) {
    const { text, at, dotted } = words[index] as Word;
    const matches = meanings[index];
    const flag = flags.get(matches?.[0]?.name ?? "");
    if (!matches?.[0] || !flag) {
      rest.push({ text, at, isFlag: matches !== undefined });
      continue;
    }
    const { name, attached } = matches[0];
    const most = matches.length > 1 ? Infinity : countsOf(flag)[1];
    const values = attached === undefined ? [] : [attached];
    while (attached === undefined && values.length < most && index + 1 < end && !meanings[index + 1])
      values.push(words[++index]?.text ?? "");
    if (matches.length > 1) {
      faults.push({ at, kind: "ambiguous", name: splitAtEquals(text)[0], matches: matches.map((each) => each.name) });
      continue;
    }
    const use = { at, flag, name, values, dotted };
    const fault = useFault(use);
    uses.push(use);
    if (fault) faults.push({ at, kind: "value", name, fault });
  }
  return rest;
}

/** vLLM reads underscores as dashes, up to a dot or a value, and `-O3` as a level. */
function respelled({ text, at }: Word, next: Word | undefined, hasLevels: boolean): Word[] {
  const level = { text: "--optimization-level", at };
  if (text.startsWith("--")) return [{ text: text.replace(/^[^.=]*/, (name) => name.replaceAll("_", "-")), at }];
  // Before it meant a level, -O was short for this flag, and vLLM 0.12 still takes its keys.
  if (text.startsWith("-O.")) return [{ text: text.replace("-O", "--compilation-config"), at }];
  if (!hasLevels) return [{ text, at }];
  if (text === "-O") return [/^[0-3]$/.test(next?.text ?? "") ? level : { text, at }];
  return text.startsWith("-O") ? [level, { text: text.replace(/^-O=?/, ""), at }] : [{ text, at }];
}

/** vLLM turns `--flag.key value` into JSON at the end of the line. With `--flag.key+ a,b`, the value is a list. */
function withDottedKeysAsJson(words: Word[], { faults }: Reading): Word[] {
  const plain: Word[] = [];
  const json: Word[] = [];
  for (let index = 0; index < words.length; index++) {
    const { text, at } = words[index] as Word;
    const [typed, attached] = splitAtEquals(text);
    const [name = "", ...keys] = typed.replace(/\+$/, "").split(".");
    if (!text.startsWith("-") || keys.length === 0) {
      plain.push({ text, at });
      continue;
    }
    const value = attached ?? words[++index]?.text;
    if (value === undefined) {
      faults.push({ at, kind: "value", name, fault: "needs a value for its key. Add an item after it." });
      continue;
    }
    const innermost = typed.endsWith("+") ? value.split(",") : dottedValue(value);
    const nested = keys.slice(0, deepestKey).reduceRight<unknown>((inner, key) => ({ [key]: inner }), innermost);
    json.push({ text: name, at, dotted: true }, { text: JSON.stringify(nested), at });
  }
  return [...plain, ...json];
}

function asVllmReads(words: Word[], known: Flag[], reading: Reading): Word[] {
  // The flags in that file are known only to the pod.
  const config = words.findIndex(
    ({ text }, index) => text === "--config" && /\.ya?ml$/.test(words[index + 1]?.text ?? ""),
  );
  const own = config < 0 ? words : words.toSpliced(config, 2);
  const hasLevels = known.some(({ names }) => names.includes("--optimization-level"));
  return withDottedKeysAsJson(
    own.flatMap((word, index) => respelled(word, own[index + 1], hasLevels)),
    reading,
  );
}

/** Each parser of a program takes its own flags and hands on the rest. What the last one leaves stops the program. */
export function parseArgs(args: readonly string[], flags: Flag[]): Reading {
  const reading: Reading = { uses: [], faults: [] };
  let rest = args.map((text, at) => ({ text, at, isFlag: false }));
  for (const style of styles) {
    const known = flags.filter((flag) => flag.style === style);
    if (known.length > 0)
      rest = takeKnown(style === "flexible" ? asVllmReads(rest, known, reading) : rest, known, reading);
  }
  rest.forEach(({ text, at, isFlag }, index) => {
    // The words after an unknown flag are its values, and several strays in a row are one fault.
    const follows = at - (rest[index - 1]?.at ?? -Infinity) <= 1;
    if (isFlag) reading.faults.push({ at, kind: "unknown", name: splitAtEquals(text)[0] });
    else if (!follows) reading.faults.push({ at, kind: "stray" });
  });
  return reading;
}
