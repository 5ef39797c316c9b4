import { closest, distance } from "fastest-levenshtein";

/** The name that a user most likely meant: one that is a few edits away, or else one that the typed name starts with. */
function likelyName(typed: string, names: string[]): string | undefined {
  if (names.length === 0) return undefined;
  const nearest = closest(typed, names);
  const mostEdits = Math.max(2, nearest.length / 3);
  if (distance(typed, nearest) <= mostEdits) return nearest;
  return typed.length > 3 ? names.find((name) => typed.startsWith(name)) : undefined;
}

/** The remedy for a name that is not valid: the valid name that was likely meant, or else the list of them all. */
export function suggestion(typed: string, valid: readonly string[]): string {
  const byLowerCase = new Map(valid.map((name) => [name.toLowerCase(), name]));
  const likely = likelyName(typed.toLowerCase().slice(0, 100), [...byLowerCase.keys()]);
  return likely ? `Did you mean ${byLowerCase.get(likely)}?` : `Use one of: ${valid.join(", ")}.`;
}
