import { stripVTControlCharacters, styleText } from "node:util";

export const columns = 80;

export type TextStyle = Parameters<typeof styleText>[0];
export type Paint = (style: TextStyle, text: string) => string;
export const painter =
  (colour: boolean): Paint =>
  (style, text) =>
    colour && text ? styleText(style, text, { validateStream: false }) : text;

export const widthOf = (text: string): number => stripVTControlCharacters(text).length;

/** Fills lines of plain text. A setting stays with its value, and a word too long for a line is cut. */
export function wrap(text: string, indent: string, firstIndent = indent): string[] {
  const room = columns - Math.max(indent.length, firstIndent.length);
  const line = new RegExp(`\\S.{0,${room - 1}}(?=$|(?<!\\b[a-z]\\w*:)\\s)|\\S.{0,${room - 1}}`, "gm");
  return (text.match(line) ?? []).map((each, index) => (index === 0 ? firstIndent : indent) + each.trimEnd());
}

/**
 * Aligns rows under each other. Columns from `firstRight` on are aligned to the right. Where the rows are too wide,
 * the first column is cut, so its long cells must be plain text.
 */
export function table(rows: string[][], firstRight = Infinity): string[] {
  const [first = 0, ...rest] = (rows[0] ?? []).map((_, column) =>
    Math.max(...rows.map((row) => widthOf(row[column] ?? ""))),
  );
  const room = Math.max(8, Math.min(first, columns - 2 - rest.reduce((sum, width) => sum + 2 + width, 0)));
  const widths = [Math.min(first, room), ...rest];
  return rows.map(([head = "", ...others]) => {
    const cells = [widthOf(head) > room ? `${head.slice(0, room - 1)}…` : head, ...others].map((cell, column) => {
      const gap = " ".repeat((widths[column] ?? 0) - widthOf(cell));
      return column >= firstRight ? gap + cell : cell + gap;
    });
    return `  ${cells.join("  ")}`.trimEnd();
  });
}

export type Segment = [share: number, glyph: string, style: TextStyle];

/** A bar whose parts can be told apart without colour. A part that is not empty gets at least one cell. */
export function bar(width: number, segments: Segment[], paint: Paint): string {
  let left = width;
  const parts = segments.map(([share, glyph, style]) => {
    const cells = share > 0 ? Math.min(left, Math.max(1, Math.round(share * width))) : 0;
    left -= cells;
    return paint(style, glyph.repeat(cells));
  });
  return parts.join("") + paint("dim", "·".repeat(left));
}
