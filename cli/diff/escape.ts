// Users' text must stay text: it may not become a link, a mention, a table cell, HTML or a part of a diagram.
import { printable } from "../../settings/finding.ts";

const oneLine = (text: string) => printable(text).replaceAll("\n", " ");
const entities = (text: string, opening: string) =>
  oneLine(text).replace(/[^\w ./,×→-]|_/gu, (each) => `${opening}${each.codePointAt(0)};`);

export const code = (text: string): string =>
  /^[\w .,/:@=+()-]+$/.test(text) ? `\`${text}\`` : `<code>${entities(text, "&#")}</code>`;

/** A quoted Mermaid label of several lines. */
export const mermaidLabel = (...lines: string[]): string =>
  `"${lines.map((line) => entities(line, "#")).join("<br/>")}"`;

export function fenced(language: string, text: string): string {
  const fence = "`".repeat(Math.max(2, ...(text.match(/`+/g) ?? []).map(({ length }) => length)) + 1);
  return `${fence}${language}\n${text}\n${fence}`;
}
