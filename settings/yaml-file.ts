import { type Document, isAlias, isMap, isScalar, isSeq, LineCounter, parseAllDocuments, type YAMLError } from "yaml";
import { type Finding, refusal } from "./finding.ts";
import { FileError, readTextFile } from "./text-file.ts";

/** A number or boolean with the characters that were typed for it, which its value may not give back. */
export type OnLiteral = (literal: { keys: string[]; value: number | boolean; typed: string }) => unknown;

export interface YamlFile {
  /** Absent where the file could not be read at all. */
  value?: unknown;
  /** The line of every key and item, by dotted path. */
  lines: Map<string, number>;
  findings: Finding[];
}

// Far more than any stack needs, and few enough to expand in an instant.
const mostValues = 200_000;
const mostCharacters = 16 * 2 ** 20;
const deepest = 64;

function remedyFor({ code }: YAMLError, line: string): string {
  if (line.includes("\u00a0")) return "This line holds a no-break space, as copied text does. Type a plain one.";
  if (line.startsWith("```")) return "Remove Markdown's fence from around the settings.";
  if (code === "TAB_AS_INDENT") return "Indent with spaces.";
  if (code === "BLOCK_AS_IMPLICIT_KEY")
    return "Check the indentation, and quote a value that holds a colon and a space.";
  return "Check the YAML on this line.";
}

export function readYamlFile(file: string, onLiteral: OnLiteral): YamlFile {
  const result: YamlFile = { lines: new Map(), findings: [] };
  const counter = new LineCounter();
  const refuse = (rule: string, keys: string[], message: string, offset?: number) =>
    result.findings.push(
      refusal(rule, keys.join("."), message, {
        file,
        line: offset === undefined ? undefined : counter.linePos(offset).line,
      }),
    );

  try {
    const options = { lineCounter: counter, uniqueKeys: false, prettyErrors: false, logLevel: "silent" } as const;
    const text = readTextFile(file);
    if (text.includes("\0"))
      throw new FileError(`${file} holds NUL characters, as UTF-16 with no byte-order mark does. Save it as UTF-8.`);
    const all = parseAllDocuments(text, options);
    // The errors after the first mostly follow from it.
    const [fault] = all.flatMap(({ errors, warnings }) => [...errors, ...warnings]);
    if (fault) {
      const line = text.split("\n")[counter.linePos(fault.pos[0]).line - 1] ?? "";
      // The parser's message can quote the line, and the line can hold a secret.
      refuse("syntax", [], `${fault.message.split(/: |\n/)[0]}. ${remedyFor(fault, line)}`, fault.pos[0]);
      return result;
    }
    const [document, second] = all.filter(({ contents }) => !isScalar(contents) || contents.value !== null);
    if (second) refuse("syntax", [], "A stack file holds one YAML document. Remove this second one.", second.range[0]);
    else result.value = document ? toValue(document) : {};
  } catch (error) {
    if (!(error instanceof FileError || error instanceof RangeError)) throw error;
    refuse("file", [], error instanceof FileError ? error.message : `${file} is nested too deeply. Flatten it.`);
  }
  return result;

  // The library's own conversion keeps neither lines nor typed text, through aliases least of all.
  function toValue(document: Document): unknown {
    const anchors = new Map<string, unknown>();
    // An anchor can be defined again, so an alias keeps the meaning that it had where it was written.
    const defined = new Set<unknown>();
    const targets = new Map<unknown, unknown>();
    let [values, characters] = [0, 0];

    function convert(node: unknown, keys: string[], depth: number): unknown {
      if (++values > mostValues || depth > deepest) {
        throw new FileError(
          `${file} nests too deeply, or its aliases expand without bound. Write the values out, or use extends.`,
        );
      }
      // Every value is kept with its path, so a long key counts for each value under it.
      characters += keys.reduce((sum, { length }) => sum + length, isScalar(node) ? (node.source?.length ?? 0) : 0);
      if (characters > mostCharacters)
        throw new FileError(
          `${file} holds more than ${mostCharacters / 2 ** 20} MiB once its aliases expand. Give long text to pods with mounts, and not in each setting.`,
        );
      if (isAlias(node)) {
        if (!targets.has(node)) targets.set(node, anchors.get(node.source));
        if (!targets.get(node))
          refuse(
            "syntax",
            keys,
            `There is no anchor &${node.source} above. Define it, or quote the value.`,
            node.range?.[0],
          );
        return convert(targets.get(node), keys, depth + 1);
      }
      if (!isScalar(node) && !isSeq(node) && !isMap(node)) return null;
      if (node.anchor && !defined.has(node)) anchors.set(node.anchor, node);
      defined.add(node);
      if (isScalar(node)) {
        const { value, source = "" } = node;
        if (typeof value === "number" || typeof value === "boolean") return onLiteral({ keys, value, typed: source });
        return value === null || typeof value === "string" ? value : source;
      }
      const child = (key: string, at: unknown, value: unknown) => {
        const offset = (at as { range?: number[] } | null)?.range?.[0];
        if (offset !== undefined) result.lines.set([...keys, key].join("."), counter.linePos(offset).line);
        return convert(value, [...keys, key], depth + 1);
      };
      if (isSeq(node)) return node.items.map((item, index) => child(String(index), item, item));

      const own = new Map<string, unknown>();
      const merged: unknown[] = [];
      for (const { key, value } of node.items) {
        const name = isScalar(key) ? (key.source ?? String(key.value)) : String(key);
        if (name === "<<") {
          const lines = [...own.keys()]
            .map((each) => [...keys, each].join("."))
            .map((path) => [path, result.lines.get(path)] as const);
          merged.push(...(isSeq(value) ? value.items : [value]).map((source) => convert(source, keys, depth + 1)));
          for (const [path, line] of lines) if (line) result.lines.set(path, line);
          continue;
        }
        const offset = isScalar(key) ? key.range?.[0] : undefined;
        if (own.has(name)) {
          const first = result.lines.get([...keys, name].join("."));
          refuse(
            "duplicate-key",
            [...keys, name],
            `${name} is already set on line ${first}. Remove one of them.`,
            offset,
          );
        } else if (name === "__proto__")
          refuse("name", [...keys, name], "This name is reserved. Choose another.", offset);
        else own.set(name, child(name, key, value));
      }
      if (merged.some((source) => typeof source !== "object" || Array.isArray(source))) {
        refuse("syntax", keys, "A merge key takes maps. Point << at the anchor of a map.", node.range?.[0]);
      }
      return Object.assign({}, ...merged.reverse(), Object.fromEntries(own));
    }
    return convert(document.contents, [], 0);
  }
}
