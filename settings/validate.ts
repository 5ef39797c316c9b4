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
      // The valid keys are only within reach here; `violationsOf` makes a message for each unknown one from them.
      return Object.keys((issue.inst as z.ZodObject).shape).join(" ");
    default:
      return undefined;
  }
}

// A stack is parsed once, so compiling a fast parser for it would cost more than it saves.
const parsing = { error: explain, jitless: true };

interface Violation {
  rule: string;
  keys: PropertyKey[];
  message: string;
}

function ruleOf({ path, code }: z.core.$ZodIssue): string {
  if (path.at(-1) === "topology") return "topology";
  return code === "invalid_type" ? "type" : "value";
}

function violationsOf(issue: z.core.$ZodIssue): Violation[] {
  if (issue.code === "unrecognized_keys") {
    const validKeys = issue.message.split(" ");
    return issue.keys.map((key) => ({
      rule: "unknown-key",
      keys: [...issue.path, key],
      message: `There is no setting ${key} here. ${suggestion(key, validKeys)}`,
    }));
  }
  if (issue.code === "invalid_key") {
    return [{ rule: "name", keys: issue.path, message: issue.issues[0]?.message ?? issue.message }];
  }
  return [{ rule: ruleOf(issue), keys: issue.path, message: issue.message }];
}

/** zod skips a graph or a pool whose name it refuses, so the settings inside are checked under another name. */
function violationsInside(raw: unknown, { rule, keys }: Violation): Violation[] {
  if (rule !== "name" || keys.length !== 2 || !isTree(raw)) return [];
  const [section = "", name = ""] = keys.map(String);
  const entries = raw[section];
  if (!isTree(entries)) return [];
  const { error } = stackSchema.safeParse({ [section]: { any: entries[name] } }, parsing);
  const violations = error?.issues.flatMap(violationsOf) ?? [];
  return violations.map((violation) => ({ ...violation, keys: violation.keys.with(1, name) }));
}

/** Removes the value at a path. Where that value is missing, or is an item of a list, its nearest parent is removed. */
function removeValue(tree: unknown, [key, ...innerKeys]: PropertyKey[]): boolean {
  if (!isTree(tree) || typeof key !== "string" || !Object.hasOwn(tree, key)) return false;
  const wasRemovedInside = removeValue(tree[key], innerKeys);
  if (!wasRemovedInside) delete tree[key];
  return true;
}

/** Returns whether anything could be removed. */
function removeInvalidValues(tree: unknown, violations: Violation[]): boolean {
  // Two violations in one value, or in one list, must remove it once. A second removal would take its parent.
  const withoutListIndex = (keys: PropertyKey[]) => keys.join(".").replace(/\.\d+(\..*)?$/, "");
  const keysByValue = new Map(violations.map(({ keys }) => [withoutListIndex(keys), keys]));
  let removedAny = false;
  for (const keys of keysByValue.values()) {
    if (removeValue(tree, keys)) removedAny = true;
  }
  return removedAny;
}

/**
 * Checks settings against the schema. What is left once the invalid values are removed is returned too, so that
 * the planner can add its findings to the same report.
 */
export function validate(raw: unknown): { settings: Settings; findings: Finding[] } {
  const remaining: unknown = structuredClone(raw);
  let result = stackSchema.safeParse(remaining, parsing);
  const violations = result.error?.issues.flatMap(violationsOf) ?? [];
  const findings = violations
    .flatMap((violation) => [violation, ...violationsInside(raw, violation)])
    .map(({ rule, keys, message }) => refusal(rule, keys.join("."), message));

  // A removed value may have been required, so its parent goes in the next round. Those rounds are not reported.
  while (result.error && removeInvalidValues(remaining, result.error.issues.flatMap(violationsOf))) {
    result = stackSchema.safeParse(remaining, parsing);
  }
  return { settings: result.data ?? stackSchema.parse({}), findings };
}
