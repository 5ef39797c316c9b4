import { isScalar, LineCounter, parseAllDocuments, type YAMLError } from "yaml";
import { type Finding, refusal } from "./finding.ts";
import { FileError, readTextFile } from "./text-file.ts";
import { type OnLiteral, YamlConverter } from "./yaml-value.ts";

export interface YamlFile {
  /** Absent where the file could not be read at all. */
  value?: unknown;
  /** The line of every key and item, by dotted path. */
  lines: Map<string, number>;
  findings: Finding[];
}

/** The parser's message without the line that it may quote, since that line can hold a secret. */
export const withoutExcerpt = ({ message }: YAMLError): string => message.split(/: |\n/)[0] ?? "";

function remedyFor({ code }: YAMLError, line: string): string {
  if (line.includes("\u00a0")) return "This line holds a no-break space, as copied text does. Type a plain one.";
  if (line.startsWith("```")) return "Remove Markdown's fence from around the settings.";
  if (code === "TAB_AS_INDENT") return "Indent with spaces.";
  if (code === "BLOCK_AS_IMPLICIT_KEY")
    return "Check the indentation, and quote a value that holds a colon and a space.";
  return "Check the YAML on this line.";
}

export function readYamlFile(file: string, onLiteral: OnLiteral): YamlFile {
  const lines = new Map<string, number>();
  const findings: Finding[] = [];
  const lineCounter = new LineCounter();
  const lineAt = (offset: number) => lineCounter.linePos(offset).line;

  function refuse(rule: string, keys: string[], message: string, offset?: number): void {
    const line = offset === undefined ? undefined : lineAt(offset);
    findings.push(refusal(rule, keys.join("."), message, { file, line }));
  }

  function parse(text: string): unknown {
    if (text.includes("\0")) {
      throw new FileError(`${file} holds NUL characters, as UTF-16 with no byte-order mark does. Save it as UTF-8.`);
    }
    const documents = parseAllDocuments(text, {
      lineCounter,
      uniqueKeys: false,
      prettyErrors: false,
      logLevel: "silent",
    });
    // The errors after the first mostly follow from it.
    const [firstError] = documents.flatMap(({ errors, warnings }) => [...errors, ...warnings]);
    if (firstError) {
      const [offset] = firstError.pos;
      const line = text.split("\n")[lineAt(offset) - 1] ?? "";
      refuse("syntax", [], `${withoutExcerpt(firstError)}. ${remedyFor(firstError, line)}`, offset);
      return undefined;
    }
    const [document, second] = documents.filter(({ contents }) => !isScalar(contents) || contents.value !== null);
    if (second) {
      refuse("syntax", [], "A stack file holds one YAML document. Remove this second one.", second.range[0]);
      return undefined;
    }
    if (!document) return {};
    return new YamlConverter({ file, onLiteral, lineAt, refuse, lines }).convert(document.contents);
  }

  try {
    return { value: parse(readTextFile(file)), lines, findings };
  } catch (error) {
    if (error instanceof FileError) refuse("file", [], error.message);
    else if (error instanceof RangeError) refuse("file", [], `${file} is nested too deeply. Flatten it.`);
    else throw error;
    return { lines, findings };
  }
}
