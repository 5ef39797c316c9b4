import { closest, distance } from "fastest-levenshtein";

/** The remedy for a name that is not among the valid ones: the nearest if one is near, or else all of them. */
export function suggestion(typed: string, valid: readonly string[]): string {
  const byLowerCase = new Map(valid.map((name) => [name.toLowerCase(), name]));
  const wanted = typed.toLowerCase().slice(0, 100);
  const best = valid.length > 0 ? closest(wanted, [...byLowerCase.keys()]) : undefined;
  const near = best && distance(wanted, best) <= Math.max(2, best.length / 3) ? best : undefined;
  const match = near ?? [...byLowerCase.keys()].find((name) => wanted.length > 3 && wanted.startsWith(name));
  return match ? `Did you mean ${byLowerCase.get(match)}?` : `Use one of: ${valid.join(", ")}.`;
}
