import { isDeepStrictEqual } from "node:util";
import { isTree, type Tree } from "../../settings/merge.ts";

export interface SettingChange {
  path: string;
  /** Absent where the setting is not set. */
  before?: string;
  after?: string;
}

// These can hold a secret that was put in the wrong place, and a summary is read by many.
const hiddenSettings =
  /(^|\.)(env|secretEnv|secrets|args|command|pod|\w+Probe|\w*[aA]nnotations|body|token|kubeconfig|credentials|urlSecret)(\.|$)/;
const graphOrPoolPath = /^(graphs|pools)\.[^.]+$/;

export function isHidden(path: string): boolean {
  // A graph or a pool may be named like a hidden setting.
  const withoutName = path.replace(/^(graphs|pools)\.[^.]+/, "");
  return hiddenSettings.test(withoutName);
}

const childPath = (path: string, key: string) => (path ? `${path}.${key}` : key);
const ownValue = (tree: Tree, key: string) => (Object.hasOwn(tree, key) ? tree[key] : undefined);

function formatValue(value: unknown, path: string): string {
  if (isHidden(path)) return "(set)";
  if (Array.isArray(value)) return value.map((item) => formatValue(item, path)).join(", ") || "[]";
  if (!isTree(value)) return String(value);
  const entries = Object.entries(value)
    .filter(([, child]) => child !== undefined)
    .map(([key, child]) => `${key}: ${formatValue(child, childPath(path, key))}`);
  return `{${entries.join(", ")}}`;
}

/** A graph or a pool that comes or goes is shown by these settings alone. Its others are mostly defaults. */
const mainSettings = ["model", "engine", "topology", "accelerator", "instanceType", "nodes"];

function formatSide(value: unknown, path: string): string | undefined {
  if (value === undefined) return undefined;
  if (!graphOrPoolPath.test(path) || !isTree(value)) return formatValue(value, path);
  return formatValue(Object.fromEntries(mainSettings.map((key) => [key, value[key]])), path);
}

/** Every setting that differs, down to single values. */
export function changedSettings(before: unknown, after: unknown, path = ""): SettingChange[] {
  if (isDeepStrictEqual(before, after)) return [];
  const isOnBothSides = before !== undefined && after !== undefined;
  // A map that comes or goes is listed entry by entry, unless it is a graph, a pool or hidden.
  const absentMap = graphOrPoolPath.test(path) || isHidden(path) ? undefined : {};
  const oldMap = before ?? absentMap;
  const newMap = after ?? absentMap;
  if (isTree(oldMap) && isTree(newMap)) {
    const changes = Object.keys({ ...oldMap, ...newMap }).flatMap((key) =>
      changedSettings(ownValue(oldMap, key), ownValue(newMap, key), childPath(path, key)),
    );
    // An empty map that comes or goes has no entry to list, and is still a change.
    if (changes.length > 0 || isOnBothSides) return changes;
  }
  const shownAfter = isHidden(path) && isOnBothSides ? "(changed)" : formatSide(after, path);
  return [{ path, before: formatSide(before, path), after: shownAfter }];
}

const isPlainMap = (value: unknown): value is Tree =>
  isTree(value) && Object.getPrototypeOf(value) === Object.prototype;
const isScalar = (value: unknown) => ["string", "number", "boolean"].includes(typeof value);

/** The plain values of a component's arguments that may be shown, by dotted path. */
export function shownSettings(value: unknown, path = ""): Record<string, string> {
  if (isHidden(path)) return {};
  if (isScalar(value) || (Array.isArray(value) && value.every(isScalar))) return { [path]: formatValue(value, path) };
  if (!isPlainMap(value) && !Array.isArray(value)) return {};
  const shown: Record<string, string> = {};
  for (const [key, child] of Object.entries(value)) Object.assign(shown, shownSettings(child, childPath(path, key)));
  return shown;
}
