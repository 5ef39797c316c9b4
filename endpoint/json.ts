// Cuts the text of a JSON object into its outermost members, so that one can be changed and the rest kept as written.
// Parsing and writing again would round a `seed` beyond 2^53, and reorder the keys of a schema that look like numbers.
// Nothing here judges whether text is JSON: `JSON.parse` does, on each piece.

export type JsonObject = Record<string, unknown>;

export const isObject = (value: unknown): value is JsonObject =>
  typeof value === "object" && value !== null && !Array.isArray(value);

/** Nothing for text that is not JSON. */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

const quote = 0x22;
const comma = 0x2c;
const colon = 0x3a;
const openBracket = 0x5b;
const backslash = 0x5c;
const closeBracket = 0x5d;
const openBrace = 0x7b;
const closeBrace = 0x7d;

/** Finds the outermost value's own punctuation, in text that may come in pieces. */
export class PunctuationScanner {
  /** The strings, arrays and objects so far. Each costs `JSON.parse` an allocation. */
  allocations = 0;
  #depth = 0;
  #inString = false;
  #escaped = false;

  /** The offset of the next mark from `start` on, or -1 where the piece has no more. */
  next(piece: string, start: number): number {
    for (let at = start; at < piece.length; at++) {
      const code = piece.charCodeAt(at);
      if (this.#inString) {
        if (this.#escaped) this.#escaped = false;
        else if (code === backslash) this.#escaped = true;
        else if (code === quote) this.#inString = false;
      } else if (code === quote) {
        this.#inString = true;
        this.allocations++;
      } else if (code === openBrace || code === openBracket) {
        this.allocations++;
        if (++this.#depth === 1) return at;
      } else if (code === closeBrace || code === closeBracket) {
        if (--this.#depth === 0) return at;
      } else if (this.#depth === 1 && (code === comma || code === colon)) return at;
    }
    return -1;
  }
}

/** The offsets of one `"name": value`, without the punctuation around it. */
export interface Member {
  start: number;
  colon: number;
  end: number;
}

const mostMembers = 1000;

/** The members between the first brace and its match. Nothing where the text has no such form, or too many. */
export function membersOf(text: string, scanner = new PunctuationScanner()): Member[] | undefined {
  const members: Member[] = [];
  let mark = scanner.next(text, 0);
  if (text[mark] !== "{") return undefined;
  while (members.length < mostMembers) {
    const start = mark + 1;
    const colon = scanner.next(text, start);
    if (text[colon] !== ":") return undefined;
    mark = scanner.next(text, colon + 1);
    members.push({ start, colon, end: mark });
    if (text[mark] === "}") return members;
    if (text[mark] !== ",") return undefined;
  }
  return undefined;
}

/** The text of a JSON object, less one member. */
export function withoutMember(text: string, name: string): string {
  const kept = membersOf(text)?.filter(({ start, colon }) => text.slice(start, colon).trim() !== `"${name}"`);
  return kept ? `{${kept.map(({ start, end }) => text.slice(start, end)).join()}}` : text;
}

/** Finds one short outermost member of an object that passes by in pieces, and holds nothing else of it. */
export class MemberFinder {
  value: unknown;
  readonly #prefix: string;
  readonly #scanner = new PunctuationScanner();
  /** The start of the member that the last piece ended in. */
  #member = "";

  constructor(name: string) {
    this.#prefix = `"${name}"`;
  }

  feed(piece: string): void {
    let start = 0;
    for (let at = this.#scanner.next(piece, 0); at >= 0; at = this.#scanner.next(piece, at + 1)) {
      if (piece[at] === ":") continue;
      this.#append(piece.slice(start, at));
      const member = this.#member.trimStart();
      if (member.startsWith(this.#prefix)) this.value = parseJson(member.slice(member.indexOf(":") + 1));
      this.#member = "";
      start = at + 1;
    }
    this.#append(piece.slice(start));
  }

  #append(text: string): void {
    const longest = 16_384;
    this.#member += text.slice(0, longest - this.#member.length);
  }
}
