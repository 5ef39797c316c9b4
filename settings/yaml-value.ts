// From a parsed YAML document to plain values. The library's own conversion keeps neither the lines of the values nor
// the text that was typed for them, least of all through aliases.
import { type Alias, isAlias, isMap, isNode, isScalar, isSeq, type Scalar, type YAMLMap } from "yaml";
import { FileError } from "./text-file.ts";

/** Chooses the value of a number or a boolean. `typed` is its text in the file, such as `1.10` for the value 1.1. */
export type OnLiteral = (literal: { keys: string[]; value: number | boolean; typed: string }) => unknown;

interface Source {
  file: string;
  onLiteral: OnLiteral;
  lineAt(offset: number): number;
  refuse(rule: string, keys: string[], message: string, offset?: number): void;
  /** The converter records here the line of every key and item, by dotted path. */
  lines: Map<string, number>;
}

// These limits are far above what any stack needs, and low enough for aliases to expand in an instant.
const mostValues = 200_000;
const mostCharacters = 16 * 2 ** 20;
const deepest = 64;

export class YamlConverter {
  readonly #source: Source;
  readonly #anchors = new Map<string, unknown>();
  // An anchor can be defined again, and a node is visited again for each alias of it. So only a node's first visit
  // defines its anchor, and an alias keeps the target that it had where it was written.
  readonly #visited = new Set<unknown>();
  readonly #aliasTargets = new Map<Alias, unknown>();
  #valueCount = 0;
  #characterCount = 0;

  constructor(source: Source) {
    this.#source = source;
  }

  convert(node: unknown, keys: string[] = [], depth = 0): unknown {
    this.#checkLimits(node, keys, depth);
    if (isAlias(node)) return this.convert(this.#resolve(node, keys), keys, depth + 1);
    if (!isScalar(node) && !isSeq(node) && !isMap(node)) return null;

    if (node.anchor && !this.#visited.has(node)) this.#anchors.set(node.anchor, node);
    this.#visited.add(node);
    if (isScalar(node)) return this.#convertScalar(node, keys);
    if (isMap(node)) return this.#convertMap(node, keys, depth);
    return node.items.map((item, index) => {
      const itemKeys = [...keys, String(index)];
      this.#recordLine(itemKeys, item);
      return this.convert(item, itemKeys, depth + 1);
    });
  }

  #checkLimits(node: unknown, keys: string[], depth: number): void {
    const { file } = this.#source;
    this.#valueCount += 1;
    if (this.#valueCount > mostValues || depth > deepest) {
      throw new FileError(
        `${file} nests too deeply, or its aliases expand without bound. Write the values out, or use extends.`,
      );
    }
    // Every value is kept with its path, so a long key counts for each value under it.
    for (const key of keys) this.#characterCount += key.length;
    if (isScalar(node)) this.#characterCount += node.source?.length ?? 0;
    if (this.#characterCount > mostCharacters) {
      throw new FileError(
        `${file} holds more than ${mostCharacters / 2 ** 20} MiB once its aliases expand. Give long text to pods with mounts, and not in each setting.`,
      );
    }
  }

  #resolve(alias: Alias, keys: string[]): unknown {
    if (!this.#aliasTargets.has(alias)) this.#aliasTargets.set(alias, this.#anchors.get(alias.source));
    const target = this.#aliasTargets.get(alias);
    if (!target) {
      const message = `There is no anchor &${alias.source} above. Define it, or quote the value.`;
      this.#source.refuse("syntax", keys, message, alias.range?.[0]);
    }
    return target;
  }

  #recordLine(keys: string[], node: unknown): void {
    const offset = isNode(node) ? node.range?.[0] : undefined;
    if (offset !== undefined) this.#source.lines.set(keys.join("."), this.#source.lineAt(offset));
  }

  #convertScalar({ value, source: typed = "" }: Scalar, keys: string[]): unknown {
    if (typeof value === "number" || typeof value === "boolean") return this.#source.onLiteral({ keys, value, typed });
    return value === null || typeof value === "string" ? value : typed;
  }

  #convertMap(map: YAMLMap, keys: string[], depth: number): unknown {
    const { lines, refuse } = this.#source;
    const entries = new Map<string, unknown>();
    const mergedMaps: unknown[] = [];
    for (const { key, value } of map.items) {
      const name = isScalar(key) ? (key.source ?? String(key.value)) : String(key);
      const entryKeys = [...keys, name];
      const offset = isScalar(key) ? key.range?.[0] : undefined;
      if (name === "<<") {
        mergedMaps.push(...this.#convertMerge(value, keys, [...entries.keys()], depth));
      } else if (entries.has(name)) {
        const firstLine = lines.get(entryKeys.join("."));
        refuse("duplicate-key", entryKeys, `${name} is already set on line ${firstLine}. Remove one of them.`, offset);
      } else if (name === "__proto__") {
        refuse("name", entryKeys, "This name is reserved. Choose another.", offset);
      } else {
        this.#recordLine(entryKeys, key);
        entries.set(name, this.convert(value, entryKeys, depth + 1));
      }
    }
    if (mergedMaps.some((merged) => typeof merged !== "object" || Array.isArray(merged))) {
      refuse("syntax", keys, "A merge key takes maps. Point << at the anchor of a map.", map.range?.[0]);
    }
    // In YAML, the map's own entries win over merged ones, and an earlier merged map over a later one.
    return Object.assign({}, ...mergedMaps.reverse(), Object.fromEntries(entries));
  }

  /** Converts the maps that a merge key names. The entries in `ownNames` win over theirs, and so keep their lines. */
  #convertMerge(value: unknown, keys: string[], ownNames: string[], depth: number): unknown[] {
    const { lines } = this.#source;
    const ownPaths = ownNames.map((name) => [...keys, name].join("."));
    const ownLines = new Map(ownPaths.map((path) => [path, lines.get(path)]));
    const nodes = isSeq(value) ? value.items : [value];
    const maps = nodes.map((node) => this.convert(node, keys, depth + 1));
    for (const [path, line] of ownLines) if (line) lines.set(path, line);
    return maps;
  }
}
