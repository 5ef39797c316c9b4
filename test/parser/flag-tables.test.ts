// Holds catalog/flags.ts, and Tandem's reading of a command line, to the real parsers.
// TANDEM_PARSER_DYNAMO checks another release, and TANDEM_PARSER_LINES sets the seeded lines for each program.
import assert from "node:assert/strict";
import { test } from "node:test";
import { workerImagePins } from "../../catalog/dynamo.ts";
import { describeDynamo } from "../../dev/sandbox/parser/describe.ts";
import { parseCommandLines } from "../../dev/sandbox/parser/index.ts";
import { parseArgs } from "../../plan/args/parse.ts";
import { flagsOf, type TableName } from "../../plan/args/table.ts";
import { seededArgs } from "./seeded.ts";

const dynamo = process.env.TANDEM_PARSER_DYNAMO ?? workerImagePins.dynamo;
const count = Number(process.env.TANDEM_PARSER_LINES ?? 100);
const described = await describeDynamo(dynamo);

for (const { table, release, flags } of described) {
  test(`the table ${table} has the flags of ${release}`, () => {
    const byName = (list: typeof flags) => new Map(list.map((flag) => [`${flag.style} ${flag.names.join()}`, flag]));
    assert.deepEqual(byName(flagsOf(table, release)), byName(flags));
  });
}

const model = "Qwen/Qwen3-0.6B";
const programs: { command: string[]; written: string[]; tables: TableName[] }[] = [
  { command: ["python3", "-m", "dynamo.vllm"], written: ["--model", model], tables: ["worker", "engine"] },
  { command: ["python3", "-m", "dynamo.frontend"], written: [], tables: ["frontend"] },
  { command: ["python3", "-m", "dynamo.mocker"], written: ["--model-path", model], tables: ["mocker"] },
  { command: ["vllm", "serve", model], written: ["--port", "8000"], tables: ["server", "engine"] },
];
const batches = programs.map(async ({ command, written, tables }) => {
  const flags = described.filter(({ table }) => tables.includes(table)).flatMap((each) => each.flags);
  // vLLM moves this flag to the model's place, and the rule managed-arg refuses it.
  const seeded = (await seededArgs(flags, count, 11)).filter((own) => !own.some((arg) => /^--model(=|$)/.test(arg)));
  return seeded.map((own) => {
    const args = [...written, ...own];
    return { program: command, command: [...command, ...args], env: {}, faults: parseArgs(args, flags).faults };
  });
});
const lines = (await Promise.all(batches)).flat();
const verdicts = await parseCommandLines(lines, dynamo);

// What argparse itself says. The programs refuse more afterwards, such as a value out of range or a missing file.
const ofSyntax =
  /unrecognized arguments|Unknown arguments|ambiguous option|expected (one|at least one|\d+) argument|ignored explicit|invalid choice|invalid (int|float) value/;

for (const { command } of programs) {
  test(`Tandem refuses only what ${command.join(" ")} does, and all of its faults of syntax`, (t) => {
    const judged = lines.flatMap((line, at) => (line.program === command ? { ...line, real: verdicts[at] } : []));
    const accepted = judged.filter(({ real }) => real?.accepted);
    const refused = judged.filter(({ faults }) => faults.length > 0);
    assert.deepEqual(
      accepted.filter((line) => refused.includes(line)).map((line) => [line.command, line.faults]),
      [],
    );
    const missed = judged.filter(
      ({ real, faults }) => faults.length === 0 && real?.accepted === false && ofSyntax.test(real.refusal),
    );
    assert.deepEqual(
      missed.map((line) => [line.command, line.real]),
      [],
    );
    assert.ok(accepted.length > count / 10 && refused.length > count / 10, "Both verdicts must be common.");
    t.diagnostic(`${judged.length} lines: ${accepted.length} accepted by both, ${refused.length} refused by both`);
  });
}
