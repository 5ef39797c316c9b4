import { isTree, type Tree } from "../../settings/merge.ts";

/** A model that cannot be sized. The message completes "Tandem cannot size this model, as …". */
export class Unsizable extends Error {}

/** Reads a `config.json`, in which every maker has its own name for the same thing. */
export interface Config {
  values: Tree;
  /** The first of these keys that holds a positive number. */
  size(...keys: string[]): number | undefined;
  need(...keys: [string, ...string[]]): number;
  /** The first of these keys that holds a list with items. */
  list(...keys: string[]): unknown[] | undefined;
}

export const treeAt = (tree: Tree, ...keys: string[]): Tree | undefined => keys.map((key) => tree[key]).find(isTree);

/** The language model's part of a multimodal model's config, or else all of it. */
export const textConfigOf = (config: Tree): Tree =>
  treeAt(config, "text_config", "llm_config", "language_config") ?? config;

export function readConfig(values: Tree): Config {
  const size: Config["size"] = (...keys) =>
    keys
      .map((key) => values[key])
      .find((value): value is number => typeof value === "number" && value > 0 && value < 2 ** 40);
  return {
    values,
    size,
    need(...keys) {
      const value = size(...keys);
      if (value === undefined) throw new Unsizable(`its config has no ${keys[0]}`);
      return value;
    },
    list: (...keys) =>
      keys.map((key) => values[key]).find((value) => Array.isArray(value) && value.length > 0) as unknown[] | undefined,
  };
}
