// Reads the rows of catalog/flags.ts.
import { flagTables } from "../../catalog/flags.ts";
import { atLeast, minorOf } from "../versions.ts";

export type TableName = keyof typeof flagTables;

/** Python's argparse without and with abbreviations, and vLLM's parser. A command line meets them in this order. */
export const styles = ["exact", "abbreviating", "flexible"] as const;
export type Style = (typeof styles)[number];

export interface Flag {
  style: Style;
  /** Its spellings, such as `--tensor-parallel-size` and `-tp`. */
  names: string[];
  /** How many values follow it: a number, `?`, `*` or `+`. */
  values: string;
  /** `text` also stands for any conversion that Tandem does not imitate. `exit` ends the program, as `--help` does. */
  kind: "text" | "integer" | "number" | "size" | "length" | "json" | "exit";
  /** It also takes `None` and the empty word, unless it has choices. */
  optional: boolean;
  /** The only values that it takes, or for JSON the only keys. Empty where any will do. */
  choices: string[];
}

export const releasesOf = (table: TableName): readonly string[] => flagTables[table].releases;

/** The release of the table that comes nearest. It is `exact` for that very release, or for its first two numbers. */
export function nearestRelease(table: TableName, version: string): { release: string; exact: boolean } {
  const releases = releasesOf(table);
  const release =
    releases.find((each) => each === version) ??
    releases.findLast((each) => atLeast(version, minorOf(each))) ??
    releases[0] ??
    "";
  return { release, exact: version === release || version === minorOf(release) };
}

function decode(table: TableName, release: string | undefined): Flag[] {
  const releases = releasesOf(table);
  const inRelease = (word: string): string[] => {
    const [text = "", first, last] = word.split(/@|\.\./);
    if (release === undefined) return [text];
    const at = releases.indexOf(release);
    return (first && at < releases.indexOf(first)) || (last && at > releases.indexOf(last)) ? [] : [text];
  };
  const rows: Partial<Record<Style, string>> = flagTables[table];
  return styles.flatMap((style) =>
    (rows[style]?.trim().split("\n") ?? []).flatMap((row) => {
      const [head = "", values = "0", kind = "text", ...choices] = row.split(" ");
      return inRelease(head).map((names) => ({
        style,
        names: names.replace(/--\[no-\]([^,]+)/g, "--$1,--no-$1").split(","),
        values,
        kind: kind.replace("?", "") as Flag["kind"],
        optional: kind.endsWith("?"),
        choices: choices.flatMap(inRelease).sort(),
      }));
    }),
  );
}

const decoded = new Map<string, Flag[]>();

/** The flags of one release; or, with no release, those that any release has. */
export function flagsOf(table: TableName, release?: string): Flag[] {
  const key = `${table} ${release}`;
  const flags = decoded.get(key) ?? decode(table, release);
  decoded.set(key, flags);
  return flags;
}
