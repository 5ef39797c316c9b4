import { styleText } from "node:util";
import { columnGap, columnWidths, textTable, widthOf } from "../table.ts";

export const pageWidth = 80;
const narrowestFirstColumn = 8;

export type TextStyle = Parameters<typeof styleText>[0];
export type Paint = (style: TextStyle, text: string) => string;

export function painter(useColour: boolean): Paint {
  return (style, text) => (useColour && text ? styleText(style, text, { validateStream: false }) : text);
}

/** Fills lines with plain text. A setting stays on one line with its value, and a word too long for a line is cut. */
export function wrap(text: string, indent: string, firstIndent = indent): string[] {
  const width = pageWidth - Math.max(indent.length, firstIndent.length);
  const fullLine = `\\S.{0,${width - 1}}`;
  const atLineBreak = "(?=$|(?<!\\b[a-z]\\w*:)\\s)";
  const lines = text.match(new RegExp(`${fullLine}${atLineBreak}|${fullLine}`, "gm")) ?? [];
  return lines.map((line, index) => (index === 0 ? firstIndent : indent) + line.trimEnd());
}

/** An indented table that fits the page. The first column is cut to make it fit, so its long cells must have no colour. */
export function fittedTable(rows: string[][], firstRightAligned?: number): string[] {
  const indent = "  ";
  const [firstWidth = 0, ...otherWidths] = columnWidths(rows);
  const taken = otherWidths.reduce((total, width) => total + columnGap.length + width, indent.length);
  const allowed = Math.max(narrowestFirstColumn, Math.min(firstWidth, pageWidth - taken));
  const shorten = (cell: string) => (widthOf(cell) > allowed ? `${cell.slice(0, allowed - 1)}…` : cell);
  const shortened = rows.map(([first = "", ...others]) => [shorten(first), ...others]);
  return textTable(shortened, { firstRightAligned }).map((line) => indent + line);
}

interface BarSegment {
  share: number;
  glyph: string;
  style: TextStyle;
}

/** Draws a bar whose segments can be told apart without colour. A segment that is not empty gets at least one cell. */
export function bar(width: number, segments: BarSegment[], paint: Paint): string {
  let drawn = "";
  let freeCells = width;
  for (const { share, glyph, style } of segments) {
    const wanted = share > 0 ? Math.max(1, Math.round(share * width)) : 0;
    const cells = Math.min(freeCells, wanted);
    drawn += paint(style, glyph.repeat(cells));
    freeCells -= cells;
  }
  return drawn + paint("dim", "·".repeat(freeCells));
}
