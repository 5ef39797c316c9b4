import type { z } from "zod";
import { type Finding, refusal } from "./finding.ts";
import { isTree } from "./merge.ts";
import { suggestion } from "./nearest.ts";
import { type Settings, stackSchema } from "./stack/schema.ts";

type Issue = z.core.$ZodRawIssue;

const kinds: Record<string, string> = {
  int: "a whole number",
  number: "a number",
  string: "text",
  boolean: "true or false",
  array: "a list, as in [a, b]",
  object: "a map of settings",
  record: "a map of names to values",
};

// A misplaced secret is text, so text is never echoed.
function describe(value: unknown): string {
  if (Array.isArray(value)) return "a list";
  if (isTree(value)) return "a map";
  return typeof value === "string" ? "text" : String(value);
}

function explain(issue: Issue): string | undefined {
  if (issue.input === undefined) return `This setting is required. Add ${String(issue.path?.at(-1))}.`;
  switch (issue.code) {
    case "invalid_type":
      return `This is ${describe(issue.input)}. Write ${kinds[issue.expected] ?? issue.expected}.`;
    case "too_small":
      if (issue.origin === "array") return "This list is empty. Add an item.";
      return `This is too small. Write ${issue.inclusive ? "at least" : "more than"} ${issue.minimum}.`;
    case "too_big":
      return `This is too large. Write at most ${issue.maximum}.`;
    case "unrecognized_keys":
      // The valid keys are only within reach here; `toFaults` makes a message for each unknown one from them.
      return Object.keys((issue.inst as z.ZodObject).shape).join(" ");
    default:
      return undefined;
  }
}

// A stack is parsed once, so compiling a fast parser for it would cost more than it saves.
const parsing = { error: explain, jitless: true };

interface Fault {
  rule: string;
  keys: PropertyKey[];
  message: string;
}

function toFaults(issue: z.core.$ZodIssue): Fault[] {
  if (issue.code === "unrecognized_keys") {
    return issue.keys.map((key) => ({
      rule: "unknown-key",
      keys: [...issue.path, key],
      message: `There is no setting ${key} here. ${suggestion(key, issue.message.split(" "))}`,
    }));
  }
  if (issue.code === "invalid_key")
    return [{ rule: "name", keys: issue.path, message: issue.issues[0]?.message ?? issue.message }];
  const rule = issue.path.at(-1) === "topology" ? "topology" : issue.code === "invalid_type" ? "type" : "value";
  return [{ rule, keys: issue.path, message: issue.message }];
}

const faultsIn = (raw: unknown): Fault[] => stackSchema.safeParse(raw, parsing).error?.issues.flatMap(toFaults) ?? [];

/** zod skips a graph or pool whose name it refuses, so its settings are checked under another name. */
function faultsUnder(raw: unknown, { rule, keys }: Fault): Fault[] {
  const [section, name] = keys.map(String) as [string, string];
  const named = isTree(raw) && rule === "name" && keys.length === 2 ? raw[section] : undefined;
  if (!isTree(named)) return [];
  return faultsIn({ [section]: { any: named[name] } }).map((fault) => ({ ...fault, keys: fault.keys.with(1, name) }));
}

/** Removes the value at `keys`; or its nearest holder, where it is missing or an item of a list. */
function prune(tree: unknown, [key, ...rest]: PropertyKey[]): boolean {
  if (!isTree(tree) || typeof key !== "string" || !Object.hasOwn(tree, key)) return false;
  if (!prune(tree[key], rest)) delete tree[key];
  return true;
}

/**
 * Checks settings against the schema. What is left once the faulty values are removed is returned too, so that
 * the planner can add its findings to the same report.
 */
export function validate(raw: unknown): { settings: Settings; findings: Finding[] } {
  let findings: Finding[] = [];
  const rest: unknown = structuredClone(raw);
  for (let first = true; ; first = false) {
    const result = stackSchema.safeParse(rest, parsing);
    if (result.success) return { settings: result.data, findings };
    const faults = result.error.issues.flatMap(toFaults);
    if (first) {
      findings = faults
        .flatMap((fault) => [fault, ...faultsUnder(raw, fault)])
        .map(({ rule, keys, message }) => refusal(rule, keys.join("."), message));
    }
    // Two faults in one value, or in one list, must not remove its holder too.
    const distinct = new Map(faults.map(({ keys }) => [keys.join(".").replace(/\.\d+(\..*)?$/, ""), keys]));
    if (![...distinct.values()].map((keys) => prune(rest, keys)).includes(true)) {
      return { settings: stackSchema.parse({}), findings };
    }
  }
}
