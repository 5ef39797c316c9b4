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

/** A number as Python reads it, or one of vLLM's sizes: `8k` is 8,000 and `8K` is 8,192. */
export function numberFrom(value: string): number | undefined {
  const [, amount = "", unit = ""] = /^(.*?)([kmgt]?)$/is.exec(value.trim().replaceAll("_", "")) ?? [];
  if (!/^[+-]?[\d.]+(e[+-]?\d+)?$/i.test(amount) || Number.isNaN(Number(amount))) return undefined;
  if (!unit) return Number(amount);
  const base = unit === unit.toUpperCase() ? 1024 : 1000;
  const power = "kmgt".indexOf(unit.toLowerCase()) + 1;
  return Math.trunc(Number(amount) * base ** power);
}

/** JSON as vLLM reads it: with Python's NaN and Infinity, and with sizes such as 80m. Nothing where it is not JSON. */
export function jsonFrom(value: string): unknown {
  const textOrBareWord = /"(?:[^"\\]|\\.)*"?|(\bNaN\b|\bInfinity\b|\b\d+(?:\.\d+)?[kmgt]\b)/gis;
  const plain = value.replace(textOrBareWord, (whole, bare?: string) => (bare ? String(numberFrom(bare) ?? 0) : whole));
  try {
    return JSON.parse(plain);
  } catch {
    return undefined;
  }
}

/** The value of `--flag.key value` is JSON where it can be, and otherwise text. */
export function dottedValue(value: string): unknown {
  const parsed = jsonFrom(value);
  return parsed === undefined ? value : parsed;
}

function jsonFault(value: string, keys: string[]): string | undefined {
  const parsed = jsonFrom(value);
  if (parsed === undefined)
    return "takes JSON, and its value is not. Put keys and text in double quotes, and the whole in one item.";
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
