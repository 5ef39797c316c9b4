// Whether a parser would convert a flag's value, as Python's int, float and json.loads and vLLM's sizes do.
import { suggestion } from "../../settings/nearest.ts";
import type { Flag } from "./table.ts";

const digits = String.raw`\p{Nd}+(_\p{Nd}+)*`;
const integer = `[+-]?${digits}`;
const number = String.raw`[+-]?((${digits}(\.(${digits})?)?|\.${digits})(e${integer})?|inf|infinity|nan)`;
const suffixed = String.raw`\d+(\.\d+)?[kmgt]|\d+[KMGT]`;

const forms: Partial<Record<Flag["kind"], [pattern: string, flags: string, wanted: string]>> = {
  integer: [integer, "u", "a whole number"],
  number: [number, "ui", "a number"],
  size: [`${integer}|${suffixed}`, "u", "a whole number, such as 8192 or 8K"],
  length: [`${integer}|${suffixed}|[aA][uU][tT][oO]`, "u", "a whole number, such as 8192 or 8K, or auto"],
};

/** Python also reads NaN and Infinity, and vLLM sizes such as 80m. */
const asPlainJson = (text: string) =>
  text.replace(/"(?:[^"\\]|\\.)*"?|(\bNaN\b|\bInfinity\b|\b\d+(?:\.\d+)?[kmgt]\b)/gis, (whole, bare?: string) =>
    bare ? "0" : whole,
  );

function jsonFault(value: string, keys: string[]): string | undefined {
  let parsed: unknown;
  try {
    parsed = JSON.parse(asPlainJson(value));
  } catch {
    return "takes JSON, and its value is not. Put keys and text in double quotes, and the whole in one item.";
  }
  if (keys.length === 0) return undefined;
  if (typeof parsed !== "object" || !parsed || Array.isArray(parsed)) return "takes a JSON object. Put it in braces.";
  const unknown = Object.keys(parsed).find((key) => !keys.includes(key));
  return unknown === undefined ? undefined : `has no key ${unknown.slice(0, 60)}. ${suggestion(unknown, keys)}`;
}

/** What is wrong with a value, to follow the flag's name. It never repeats the value, which could be a secret. */
export function valueFault({ kind, optional, choices }: Flag, value: string): string | undefined {
  // vLLM lists the word None among a flag's choices, and converts it to a value that is not among them.
  const offered = choices.filter((choice) => !(optional && choice === "None"));
  if (optional && (value === "" || value === "None") && (kind === "json" || choices.length === 0)) return undefined;
  if (kind === "json") return jsonFault(value, choices);
  const [pattern, flags, wanted] = forms[kind] ?? [];
  if (pattern && !new RegExp(`^(${pattern})$`, flags).test(value.trim())) return `takes ${wanted}. Correct its value.`;
  const converted = kind === "integer" ? String(Number(value.replaceAll("_", ""))) : value;
  return choices.length === 0 || offered.includes(converted)
    ? undefined
    : `does not take this value. ${suggestion(value, offered)}`;
}
