// How text gets into nginx's configuration, where quotes, backslashes and dollar signs all have a meaning.

const hex = (code: number, digits: number) => code.toString(16).toUpperCase().padStart(digits, "0");

const escapeBytes = (text: string, prefix: string) =>
  text.replace(/[^\w/-]+/g, (run) => [...Buffer.from(run)].map((byte) => prefix + hex(byte, 2)).join(""));

/** A regular expression that matches this text and no other. */
export const asPattern = (text: string): string => escapeBytes(text, "\\x");

export const asUrlPath = (text: string): string => escapeBytes(text, "%");

/** What goes between the quotes of a JSON string. */
export const asJsonText = (text: string): string =>
  text.replace(/[^\w/.-]/g, (unit) => `\\u${hex(unit.charCodeAt(0), 4)}`);

export const indented = (spaces: number, lines: string[]): string => lines.join(`\n${" ".repeat(spaces)}`);
