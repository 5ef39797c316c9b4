// Writes catalog/vllm/registry.ts from the makers' wheels: node dev/scripts/model-tables.ts
// To add a release of vLLM, add it to the list below.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { minorOf } from "../../plan/versions.ts";
import { main, run } from "../sandbox/tools/process.ts";
import { pythonEnvironment } from "../sandbox/tools/python.ts";

// Each vLLM, under the newest transformers that its images may hold. From 0.31 on, that is the limit that vLLM sets.
const releases = {
  "==5.14.1": ["0.19.0", "0.20.1", "0.21.0", "0.22.0", "0.23.0", "0.24.0", "0.25.0", "0.26.0", "0.27.1"],
  "<5.18": ["0.28.0", "0.29.0", "0.30.0", "0.31.0"],
  "<5.20": ["0.32.0"],
  "<5.21": ["0.33.0"],
  "<5.23": ["0.34.0"],
  "<5.26": ["0.35.0"],
  "<5.28": ["0.36.0"],
};

type List = "architectures" | "transcribers" | "configTypes" | "attentionBackends";
type Known = Record<List, string[]> & { release: string; dropped: Record<string, string> };

async function readRelease(vllm: string, transformers: string): Promise<Known> {
  const requirements = `vllm==${vllm}\ntransformers${transformers}`;
  const environment = await pythonEnvironment(`vllm-source-${vllm}`, { requirements, exact: true });
  const output = await run([join(environment, "bin/python3"), join(import.meta.dirname, "model_tables.py")]);
  return { ...(JSON.parse(output) as Known), release: minorOf(vllm) };
}

const namesIn = (known: Known[], list: List) => [...new Set(known.flatMap((each) => each[list]))].sort();

/** Words in lines of at most 120 characters. */
const wrapped = (names: string[]) => `\`\n${names.join(" ").replace(/(.{1,120})( |$)/g, "$1\n")}\``;

function byRelease(names: [name: string, release: string | undefined][]): string {
  const used = [...new Set(names.flatMap(([, release]) => release ?? []))];
  const rows = used
    .sort((a, b) => a.localeCompare(b, "en", { numeric: true }))
    .map((release) => `  "${release}": ${wrapped(names.flatMap(([name, own]) => (own === release ? name : [])))},\n`);
  return `{\n${rows.join("")}}`;
}

function tablesOf(known: Known[]): string {
  const firstWith = (list: List, name: string) => known.find((each) => each[list].includes(name))?.release;
  const [oldest, newest] = [known[0] as Known, known.at(-1) as Known];
  const added = namesIn(known, "architectures").filter((name) => !oldest.architectures.includes(name));
  const dropped = Object.keys(newest.dropped).sort();
  const transcribers = namesIn(known, "transcribers");
  return `// Written by dev/scripts/model-tables.ts from the wheels of vLLM ${oldest.release} to ${newest.release}. Do not edit it.
// Each text is a list of words. plan/model/registry.ts reads them.

/** The architectures that each release added. */
export const architecturesAdded = ${byRelease(added.map((name) => [name, firstWith("architectures", name)]))};

/** The architectures that each release was the last to have. */
export const architecturesDropped = ${byRelease(dropped.map((name) => [name, minorOf(newest.dropped[name] ?? "")]))};

/** The architectures that only transcribe, and so have no route for text. */
export const transcribers = ${wrapped(transcribers)};

/** The values of \`model_type\` whose config a release, or its transformers, was the first to read without the model's own code. */
export const configTypesAdded = ${byRelease(namesIn(known, "configTypes").map((name) => [name, firstWith("configTypes", name)]))};

/** What any release takes for \`--attention-backend\`. */
export const attentionBackends = ${wrapped(namesIn(known, "attentionBackends"))};
`;
}

await main(async () => {
  const known: Known[] = [];
  for (const [transformers, versions] of Object.entries(releases))
    for (const vllm of versions) known.push(await readRelease(vllm, transformers));
  writeFileSync(new URL("../../catalog/vllm/registry.ts", import.meta.url), tablesOf(known));
});
