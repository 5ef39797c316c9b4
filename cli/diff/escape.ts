// Users' text must stay text: it may not become a link, a mention, a table cell, HTML or a part of a diagram.
import { printable } from "../../settings/finding.ts";

/** Writes each special character as a numeric entity, which starts with `&#` in HTML and with `#` in Mermaid. */
function withEntities(text: string, entityPrefix: string): string {
  const oneLine = printable(text).replaceAll("\n", " ");
  return oneLine.replace(/[^\w ./,×→-]|_/gu, (character) => `${entityPrefix}${character.codePointAt(0)};`);
}

export function code(text: string): string {
  const isSafeInBackticks = /^[\w .,/:@=+()-]+$/.test(text);
  return isSafeInBackticks ? `\`${text}\`` : `<code>${withEntities(text, "&#")}</code>`;
}

export function mermaidLabel(...lines: string[]): string {
  const escaped = lines.map((line) => withEntities(line, "#"));
  return `"${escaped.join("<br/>")}"`;
}

/** A code block whose fence is longer than any run of backticks in the text. */
export function fenced(language: string, text: string): string {
  const backtickRuns = text.match(/`+/g) ?? [];
  const fence = "`".repeat(Math.max(3, ...backtickRuns.map((run) => run.length + 1)));
  return `${fence}${language}\n${text}\n${fence}`;
}
