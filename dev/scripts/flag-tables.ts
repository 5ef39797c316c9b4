// Adds releases to catalog/flags.ts, from their own parsers: node dev/scripts/flag-tables.ts dynamo-1.6.1 vllm-0.27.1
// A Dynamo release brings the vLLM that it pins. Releases that are not named stay as they are.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import compare from "semver/functions/compare.js";
import { flagTables } from "../../catalog/flags.ts";
import { type Flag, flagsOf, releasesOf, styles, type TableName } from "../../plan/args/table.ts";
import { type Described, describeDynamo, describeVllm } from "../sandbox/parser/describe.ts";
import { main, SandboxError } from "../sandbox/tools/process.ts";

const header = `// Written by dev/scripts/flag-tables.ts from the parsers in the makers' wheels. Do not edit it.
// \`engine\` and \`server\` go by vLLM's release, and the others by Dynamo's. A server and a worker also take the engine's flags.
// A row is a flag's names; how many values it takes; their kind; and the only values, or JSON keys, that it takes.
// \`@first..last\` limits a word to those releases. plan/args/table.ts reads the rows.
`;

/** Each unbroken run of releases that have a word: its text, with the limits that the runs around it do not imply. */
function runsOf(word: string, has: boolean[], releases: string[], [from, to] = [0, releases.length - 1]) {
  assert.doesNotMatch(word, /^$|[\s@`$\\]|\.\./, "A row cannot hold this word.");
  return has.flatMap((present, first) => {
    if (!present || has[first - 1]) return [];
    const last = [...has, false].indexOf(false, first) - 1;
    const limits = `@${first > from ? releases[first] : ""}..${last < to ? releases[last] : ""}`;
    return [{ text: limits === "@.." ? word : word + limits, span: [first, last] as [number, number] }];
  });
}

const shapeOf = ({ names, values, kind, optional, choices }: Flag) =>
  JSON.stringify([names, values, kind, optional, choices.length > 0]);

function rowsOf(byRelease: Flag[][], releases: string[]): string[] {
  const shapes = new Map(byRelease.flat().map((flag) => [shapeOf(flag), flag]));
  const rows = [...shapes].flatMap(([shape, { names, values, kind, optional }]) => {
    const forms = byRelease.map((flags) => flags.find((flag) => shapeOf(flag) === shape));
    const head = names.join().replace(/--([^,]+),--no-\1(?=,|$)/g, "--[no-]$1");
    const takes = values === "0" && kind === "text" ? [] : [values, kind + (optional ? "?" : "")];
    return runsOf(head, forms.map(Boolean), releases).map(({ text, span }) => {
      const lists = forms.map((flag, at) => (at >= span[0] && at <= span[1] ? (flag?.choices ?? []) : []));
      const choices = [...new Set(lists.flat())].sort().flatMap((choice) =>
        runsOf(
          choice,
          lists.map((list) => list.includes(choice)),
          releases,
          span,
        ),
      );
      return { name: names.join(), row: [text, ...takes, ...choices.map((each) => each.text)].join(" ") };
    });
  });
  return rows.sort((a, b) => Number(a.name > b.name) - Number(a.name < b.name)).map(({ row }) => row);
}

function tableText(table: TableName, described: Described[]): string {
  const flags = new Map(releasesOf(table).map((release) => [release, flagsOf(table, release)]));
  for (const each of described) if (each.table === table) flags.set(each.release, each.flags);
  const releases = [...flags.keys()].sort(compare);
  const sections = styles.flatMap((style) => {
    const byRelease = releases.map((release) => flags.get(release)?.filter((flag) => flag.style === style) ?? []);
    const rows = rowsOf(byRelease, releases);
    return rows.length > 0 ? [`    ${style}: \`\n${rows.join("\n")}\n\`,\n`] : [];
  });
  const list = releases.map((release) => `"${release}"`).join(", ");
  return `  ${table}: {\n    releases: [${list}],\n${sections.join("")}  },\n`;
}

await main(async () => {
  const described: Described[] = [];
  for (const name of process.argv.slice(2)) {
    const [, program, release] = /^(dynamo|vllm)-(\d+\.\d+\.\d+)$/.exec(name) ?? [];
    if (!release) throw new SandboxError(`${name} is no release. Write dynamo-1.6.1 or vllm-0.27.1.`);
    described.push(...(await (program === "dynamo" ? describeDynamo(release) : describeVllm(release))));
  }
  const tables = (Object.keys(flagTables) as TableName[]).map((table) => tableText(table, described));
  const text = `${header}\n// prettier-ignore\nexport const flagTables = {\n${tables.join("")}};\n`;
  writeFileSync(new URL("../../catalog/flags.ts", import.meta.url), text);
});
