import { isDeepStrictEqual } from "node:util";
import { isTree, type Tree } from "../../settings/merge.ts";

export interface SettingChange {
  path: string;
  /** Absent where the setting is not set. */
  before?: string;
  after?: string;
}

// These can hold a secret that was put in the wrong place, and a summary is read by many.
const unshown =
  /(^|\.)(env|secretEnv|secrets|args|command|pod|\w+Probe|\w*[aA]nnotations|body|token|kubeconfig|credentials|urlSecret)(\.|$)/;
const wholeThing = /^(graphs|pools)\.[^.]+$/;
// A graph or a pool may have any name.
const isHidden = (path: string) => unshown.test(path.replace(/^(graphs|pools)\.[^.]+/, ""));

const within = (path: string, key: string) => (path ? `${path}.${key}` : key);

function inline(value: unknown, path: string): string {
  if (isHidden(path)) return "(set)";
  if (Array.isArray(value)) return value.map((item) => inline(item, path)).join(", ") || "[]";
  if (!isTree(value)) return String(value);
  const entries = Object.entries(value).filter(([, each]) => each !== undefined);
  return `{${entries.map(([key, each]) => `${key}: ${inline(each, within(path, key))}`).join(", ")}}`;
}

/** Of a graph or a pool that comes or goes, what says most. The rest is mostly defaults. */
const headline = (tree: Tree): Tree =>
  Object.fromEntries(
    ["model", "engine", "topology", "accelerator", "instanceType", "nodes"].map((key) => [key, tree[key]]),
  );

/** Every setting that differs, down to single values. */
export function changedSettings(before: unknown, after: unknown, path = ""): SettingChange[] {
  if (isDeepStrictEqual(before, after)) return [];
  const isWhole = wholeThing.test(path);
  const [was, is] = [before, after].map((side) => (isWhole || isHidden(path) ? side : (side ?? {})));
  if (isTree(was) && isTree(is)) {
    const own = (tree: Tree, key: string) => (Object.hasOwn(tree, key) ? tree[key] : undefined);
    const parts = Object.keys({ ...was, ...is }).flatMap((key) =>
      changedSettings(own(was, key), own(is, key), within(path, key)),
    );
    // An empty map can be a setting too.
    if (parts.length > 0 || (before !== undefined && after !== undefined)) return parts;
  }
  const show = (value: unknown) =>
    value === undefined ? undefined : inline(isWhole && isTree(value) ? headline(value) : value, path);
  return [
    {
      path,
      before: show(before),
      after: isHidden(path) && before !== undefined && after !== undefined ? "(changed)" : show(after),
    },
  ];
}

const isPlainMap = (value: unknown): value is Tree =>
  isTree(value) && Object.getPrototypeOf(value) === Object.prototype;
const isScalar = (value: unknown) => ["string", "number", "boolean"].includes(typeof value);

/** The plain values of a component's arguments that may be shown, by dotted path. */
export function shownSettings(value: unknown, path = ""): Record<string, string> {
  if (isHidden(path)) return {};
  if (isScalar(value) || (Array.isArray(value) && value.every(isScalar))) return { [path]: inline(value, path) };
  const parts = isPlainMap(value) || Array.isArray(value) ? Object.entries(value) : [];
  return Object.fromEntries(parts.flatMap(([key, each]) => Object.entries(shownSettings(each, within(path, key)))));
}
