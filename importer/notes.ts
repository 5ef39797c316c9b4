// What an import could not carry over as it was. A note names fields and flags, never a value that could be secret.
import { isDeepStrictEqual } from "node:util";
import { isTree, type Tree } from "../settings/merge.ts";

export type Note = (text: string) => void;

export class Notes {
  readonly #placesByText = new Map<string, Set<string>>();

  about(place: string): Note {
    return (text) => {
      const places = this.#placesByText.get(text) ?? new Set();
      if (place) places.add(place);
      this.#placesByText.set(text, places);
    };
  }

  /** Each note once, after all the places that it is about. */
  list(): string[] {
    return [...this.#placesByText].map(([text, places]) =>
      places.size > 0 ? `${[...places].join(", ")}: ${text}` : text,
    );
  }
}

/** Whether a value is absent, false, empty, or made only of such values. A dump of a live object holds many. */
export function saysNothing(value: unknown): boolean {
  if (typeof value === "object" && value !== null) return Object.values(value).every(saysNothing);
  return !value && value !== 0;
}

export const withoutEmpty = (fields: Tree): Tree =>
  Object.fromEntries(Object.entries(fields).filter(([, value]) => !saysNothing(value)));

export function noteLeftOut(names: string[], note: Note, why: string): void {
  if (names.length > 0) note(`Left out ${names.join(", ")}: ${why}.`);
}

/** Notes as left out those of the fields that have a value. */
export function leaveOut(fields: Tree, note: Note, why = "Tandem has no such setting"): void {
  noteLeftOut(Object.keys(withoutEmpty(fields)), note, why);
}

/** Sets a setting that several services share, at a dotted path. The first value stays, and a later one is noted. */
export function share(settings: Tree, path: string, value: unknown, note: Note): void {
  if (value === undefined) return;
  const [key = "", ...innerKeys] = path.split(".");
  const isNested = innerKeys.length > 0;
  settings[key] ??= isNested ? {} : value;
  const current = settings[key];
  if (isNested && isTree(current)) {
    share(current, innerKeys.join("."), value, note);
  } else if (!isDeepStrictEqual(current, value)) {
    note(`Left out its own ${key}: Tandem has one for all, and took the first.`);
  }
}
