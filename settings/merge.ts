export type Tree = Record<string, unknown>;

export const isTree = (value: unknown): value is Tree =>
  typeof value === "object" && value !== null && !Array.isArray(value);

/** Lays `over` on `under`: maps merge, lists and scalars replace, and `null` removes. */
export function overlay(under: unknown, over: unknown): unknown {
  if (!isTree(over)) return over;
  const merged = new Map(Object.entries(isTree(under) ? under : {}));
  for (const [key, value] of Object.entries(over)) {
    if (value === null) merged.delete(key);
    else if (value !== undefined) merged.set(key, overlay(merged.get(key), value));
  }
  return Object.fromEntries(merged);
}
