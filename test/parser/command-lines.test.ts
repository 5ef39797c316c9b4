// Checks the release that the Gaudi image pins. TANDEM_PARSER_DYNAMO=0.9.1 checks another against its own wheels.
import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { workerImagePins } from "../../catalog/dynamo.ts";
import { parseCommandLines, type ParserInput } from "../../dev/sandbox/parser/index.ts";
import { checkout } from "../../dev/sandbox/tools/cache.ts";
import { planStack } from "../../plan/index.ts";
import { atLeast } from "../../plan/versions.ts";
import { loadFile, loadValues, type Spec } from "../../settings/load.ts";
import { commandLinesOf } from "./rendered.ts";
import { pools, variations } from "./variations.ts";

const dynamo = process.env.TANDEM_PARSER_DYNAMO ?? workerImagePins.dynamo;

function planForRelease(name: string, spec: Spec) {
  for (const graph of Object.values(spec.settings.graphs)) {
    if (graph.engine === "vllm" || graph.engine === "mocker") graph.dynamo = dynamo;
  }
  const plan = planStack(spec);
  return { name, plan, errors: plan.findings.filter(({ level }) => level === "error"), lines: commandLinesOf(plan) };
}

const stacks = join(checkout, "stacks");
const fromFiles = readdirSync(stacks)
  .filter((file) => file.endsWith(".yaml"))
  .map((file) => planForRelease(`stacks/${file}`, loadFile(join(stacks, file))))
  .filter(({ lines }) => lines.length > 0);
const fromFeatures = variations.map(({ name, graph }) =>
  planForRelease(name, loadValues({ pools, graphs: { chat: graph } }, "parser")),
);

// Tandem renders nothing that it knows to be too new for the release, and `vllm serve` runs on images of its own.
const cases = [...fromFiles, ...fromFeatures].filter(
  ({ plan, errors }) =>
    !errors.some(({ rule }) => rule === "dynamo-version") &&
    (dynamo === workerImagePins.dynamo || plan.graphs.every((graph) => graph.dynamo)),
);

const worker = ["python3", "-m", "dynamo.vllm", "--model", "Qwen/Qwen3-0.6B"];
const mistakes = [
  { since: "1.4", command: [...worker, "--is-prefill-worker"], refusal: /--is-prefill-worker/ },
  { since: "1.0", command: [...worker, "--connector", "nixl"], refusal: /--connector is no longer supported/ },
  { since: "1.0", command: [...worker, "--disaggregation-mode", "prefill"], refusal: /--kv-transfer-config/ },
  { since: "0.7", command: [...worker, "--no-such-flag"], refusal: /--no-such-flag/ },
  { since: "0.7", command: ["python3", "-m", "dynamo.frontend", "--router-mode", "psychic"], refusal: /psychic/ },
  { since: "0.7", command: ["vllm", "serve", "Qwen/Qwen3-0.6B", "--dtype", "int3"], refusal: /int3/ },
]
  .filter(({ since }) => atLeast(dynamo, since))
  .map((mistake) => ({ ...mistake, env: {} }));

const batch: ParserInput[] = [...cases.flatMap(({ lines }) => lines), ...mistakes];
const verdicts = await parseCommandLines(batch, dynamo);

function refusalOf(line: ParserInput): string | undefined {
  const verdict = verdicts[batch.indexOf(line)];
  assert.ok(verdict);
  return verdict.accepted ? undefined : verdict.refusal;
}

test("the stack files render command lines", () => assert.notEqual(fromFiles.length, 0));

for (const { name, errors, lines } of cases) {
  test(`Dynamo ${dynamo} and its vLLM accept ${name}`, () => {
    assert.deepEqual(errors, []);
    assert.notEqual(lines.length, 0);
    for (const line of lines) assert.equal(refusalOf(line), undefined, `${line.command.join(" ")}\n${refusalOf(line)}`);
  });
}

for (const mistake of mistakes) {
  test(`Dynamo ${dynamo} and its vLLM refuse ${mistake.command.join(" ")}`, () => {
    assert.match(refusalOf(mistake) ?? "accepted", mistake.refusal);
  });
}
