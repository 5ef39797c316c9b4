// Reads a request's body, and writes the one that the engine gets.
//
// What is judged is what is sent on. Each piece that is kept has passed `JSON.parse` by itself, so no piece can open or
// close another. The members that the endpoint judges are never kept: they are written anew, from the judged values.
import { isUtf8 } from "node:buffer";
import { type ApiFault, faults, invalidBody } from "../errors.ts";
import { isObject, type JsonObject, membersOf, parseJson, PunctuationScanner } from "../json.ts";
import { estimateTokens } from "./estimate.ts";

/** The members that the engine gets from the endpoint's own hand. */
export interface JudgedMembers {
  model: string;
  stream?: boolean | null;
  stream_options?: JsonObject | null;
  cache_salt?: string | null;
}

export interface ParsedBody {
  judged: JudgedMembers;
  /** The byte ranges of all other members. */
  kept: [start: number, end: number][];
  /** What the requests of one conversation have in common, where the client says. */
  conversation?: string;
  /** `n`: the answers to each prompt. */
  answersPerPrompt: number;
  estimatedPromptTokens: number;
}

export type Verdict = { parsed: ParsedBody } | { fault: ApiFault };

// 32 MiB of empty objects would take seconds and most of the pod's memory to parse.
const mostAllocations = 1_000_000;
// The main thread handles the judged values, so they must be short.
const longestJudgedBytes = 4096;

const isText = (value: unknown): value is string => typeof value === "string";

// vLLM takes "true" and 1 for true. Such a request would be judged as a whole answer, and answered with a stream.
const judgedTypes = new Map<string, { isValid(value: unknown): boolean; wanted: string }>([
  ["model", { isValid: isText, wanted: "a string" }],
  ["stream", { isValid: (value) => value === null || typeof value === "boolean", wanted: "true or false" }],
  ["stream_options", { isValid: (value) => value === null || isObject(value), wanted: "an object" }],
  ["cache_salt", { isValid: (value) => value === null || isText(value), wanted: "a string" }],
]);

function conversationOf(values: Map<string, unknown>): string | undefined {
  const metadata = values.get("metadata");
  // Anthropic's API has the user in `metadata`.
  const names = [values.get("prompt_cache_key"), values.get("user"), isObject(metadata) && metadata.user_id];
  return names.filter(isText).find(Boolean)?.slice(0, longestJudgedBytes);
}

export function parseBody(body: Buffer): Verdict {
  // As Latin-1, an offset in the text is an offset in the bytes.
  const scanner = new PunctuationScanner();
  const members = isUtf8(body) ? membersOf(body.toString("latin1"), scanner) : undefined;
  const first = members?.[0];
  const last = members?.at(-1);
  if (!members || !first || !last) return { fault: faults.notJson };
  // `trim` also drops the byte order mark that some editors save.
  const around = body.toString("utf8", 0, first.start - 1) + body.toString("utf8", last.end + 1);
  if (around.trim() !== "") return { fault: faults.notJson };
  if (scanner.allocations > mostAllocations)
    return { fault: invalidBody("The body has over a million strings, arrays and objects. Split the request.") };

  const values = new Map<string, unknown>();
  const judged: JsonObject = {};
  const kept: ParsedBody["kept"] = [];
  for (const { start, colon, end } of members) {
    const name = parseJson(body.toString("utf8", start, colon));
    const value = parseJson(body.toString("utf8", colon + 1, end));
    if (!isText(name) || value === undefined) return { fault: faults.notJson };
    const type = judgedTypes.get(name);
    if (!type) kept.push([start, end]);
    else if (values.has(name)) return { fault: invalidBody(`The body has ${name} twice. Send it once.`) };
    else if (!type.isValid(value)) return { fault: invalidBody(`${name} must be ${type.wanted}.`) };
    else if (body.toString("latin1", colon + 1, end).trim().length > longestJudgedBytes)
      return { fault: invalidBody(`${name} may have at most ${longestJudgedBytes} bytes.`) };
    else judged[name] = value;
    values.set(name, value);
  }
  if (!isText(judged.model)) return { fault: faults.notJson };

  const n = values.get("n");
  return {
    parsed: {
      judged: { ...judged, model: judged.model },
      kept,
      conversation: conversationOf(values),
      answersPerPrompt: typeof n === "number" && n >= 1 ? n : 1,
      estimatedPromptTokens: estimateTokens(values),
    },
  };
}

const separator = Buffer.from(",");

/** The pieces of the body for the engine. The judged members come last, as a parser that ignores case takes the last. */
export function writeBody(body: Buffer, { kept }: ParsedBody, judged: JudgedMembers): Buffer[] {
  const others = kept.flatMap(([start, end]) => [body.subarray(start, end), separator]);
  return [Buffer.from("{"), ...others, Buffer.from(JSON.stringify(judged).slice(1))];
}
