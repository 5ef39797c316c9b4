// Tables, for a terminal and for Markdown.
import { stripVTControlCharacters } from "node:util";

export const columnGap = "  ";

/** The width of text on a terminal, where colour codes take no room. */
export const widthOf = (text: string): number => stripVTControlCharacters(text).length;

export function columnWidths(rows: string[][]): number[] {
  const widths: number[] = [];
  for (const row of rows) {
    for (const [column, cell] of row.entries()) widths[column] = Math.max(widths[column] ?? 0, widthOf(cell));
  }
  return widths;
}

interface Alignment {
  /** This column and those after it are aligned to the right, as numbers are. */
  firstRightAligned?: number;
  minWidths?: number[];
}

/** Returns one line for each row, with the cells of each column under each other. */
export function textTable(
  rows: string[][],
  { firstRightAligned = Infinity, minWidths = [] }: Alignment = {},
): string[] {
  const widths = columnWidths(rows).map((width, column) => Math.max(width, minWidths[column] ?? 0));
  const pad = (cell: string, column: number) => {
    const padding = " ".repeat((widths[column] ?? 0) - widthOf(cell));
    return column >= firstRightAligned ? padding + cell : cell + padding;
  };
  return rows.map((row) => row.map(pad).join(columnGap).trimEnd());
}

export function markdownRow(cells: string[]): string {
  const escaped = cells.map((cell) => cell.replaceAll("|", "\\|"));
  return `| ${escaped.join(" | ")} |`;
}

export function markdownTable(header: string[], rows: string[][]): string {
  const separator = header.map(() => "---");
  return [header, separator, ...rows].map(markdownRow).join("\n");
}
