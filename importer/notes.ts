// What an import could not carry over as it was. A note names fields and flags, never a value that could be secret.
import { isDeepStrictEqual } from "node:util";
import { isTree, type Tree } from "../settings/merge.ts";

export type Note = (text: string) => void;

export class Notes {
  readonly #places = new Map<string, Set<string>>();

  about(place: string): Note {
    return (text) => void this.#places.set(text, (this.#places.get(text) ?? new Set()).add(place));
  }

  /** Each remark once, after all the places that it is about. */
  list(): string[] {
    return [...this.#places].map(([text, places]) =>
      [[...places].filter(Boolean).join(", "), text].filter(Boolean).join(": "),
    );
  }
}

/** A dump of a live object holds many fields that say nothing. */
export const saysNothing = (value: unknown): boolean =>
  typeof value === "object" && value !== null ? Object.values(value).every(saysNothing) : !value && value !== 0;

export function leaveOut(fields: Tree, note: Note, why = "Tandem has no such setting"): void {
  const names = Object.keys(fields).filter((name) => !saysNothing(fields[name]));
  if (names.length > 0) note(`Left out ${names.join(", ")}: ${why}.`);
}

/** Sets something that several services share, at a dotted path. The first value stays. */
export function share(settings: Tree, path: string, value: unknown, note: Note): void {
  const [key = "", ...rest] = path.split(".");
  if (value === undefined) return;
  const held = (settings[key] ??= rest.length > 0 ? {} : value);
  if (rest.length > 0 && isTree(held)) share(held, rest.join("."), value, note);
  else if (!isDeepStrictEqual(held, value))
    note(`Left out its own ${key}: Tandem has one for all, and took the first.`);
}
