import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { basename, dirname } from "node:path";
import { test } from "node:test";
import * as fc from "fast-check";
import { parse, stringify } from "yaml";
import { planStack } from "../../plan/index.ts";
import type { Plan } from "../../plan/types/stack.ts";
import { formatFinding } from "../../settings/finding.ts";
import { graphSchema } from "../../settings/graphs/schema.ts";
import { loadFile } from "../../settings/load.ts";
import { poolSchema } from "../../settings/pools/schema.ts";
import { stackSchema } from "../../settings/stack/schema.ts";
import { assertHas, briefly, planWith, writeFiles } from "../support/planned.ts";

const clean = `pools:
  gaudi:
    accelerator: gaudi3
    nodes: [gaudi-01]
graphs:
  chat:
    model: Qwen/Qwen3-0.6B
    image: example.com/dynamo:1.4.2
    topology: 1P1D
`;
/** The clean file with more settings in its graph, from line 10. */
const plus = (...lines: string[]) => clean + lines.map((line) => `    ${line}\n`).join("");
const asConfig = (text: string) => `config:\n${text.replace(/^(?=\w)/gm, "tandem:").replace(/^(?=.)/gm, "  ")}`;

const planFiles = (files: Record<string, string | Uint8Array>) => planStack(loadFile(writeFiles(files)));
const planText = (text: string | Uint8Array) => planFiles({ "lab.yaml": text });
const planConfig = (text: string) => planFiles({ "Pulumi.lab.yaml": text });
const placed = ({ findings }: Plan) =>
  findings.map(({ file = "", line, path, rule }) => `${basename(file)}:${line} ${path} [${rule}]`);
const outcome = ({ findings, graphs }: Plan) => ({ findings, workloads: graphs.map((graph) => graph.workloads) });

const token = `hf_${"x".repeat(34)}`;
const bomb = ["a0: &a0 [x, x]", ...Array.from({ length: 40 }, (_, n) => `a${n + 1}: &a${n + 1} [*a${n}, *a${n}]`)];

// prettier-ignore
const refused: Record<string, [text: string | Uint8Array, place: string, remedy: RegExp]> = {
  "an unknown key": [plus("tensorParalel: 2"), "10 graphs.chat.tensorParalel [unknown-key]", /Did you mean tensorParallel\?/],
  "vLLM's name for a key": [plus("max_model_len: 9"), "10 graphs.chat.max_model_len [unknown-key]", /mean maxModelLen\?/],
  "a key like no other": [`${clean}zzzzzz: 1`, "10 zzzzzz [unknown-key]", /Use one of: .*pools, graphs/],
  "text for a number": [plus("maxNumSeqs: many"), "10 graphs.chat.maxNumSeqs [type]", /This is text. Write a/],
  "a fraction for a count": [plus("tensorParallel: 1.5"), "10 graphs.chat.tensorParallel [type]", /a whole number/],
  "a percentage for a share": [plus("memoryUtilization: 90"), "10 graphs.chat.memoryUtilization [value]", /at most 1/],
  "text for a list": [plus("args: --enforce-eager"), "10 graphs.chat.args [type]", /Write a list/],
  "a list for a map": [plus("env: [A=1]"), "10 graphs.chat.env [type]", /Write a map/],
  "a map in a list of text": [plus("args:", "  - a", "  - b: c"), "12 graphs.chat.args.1 [type]", /a map. Write text/],
  "a number for a file": [`${clean}extends: 5`, "10 extends [type]", /Write text/],
  "a duplicate key": [plus("topology: 2P2D"), "10 graphs.chat.topology [duplicate-key]", /on line 9. Remove one/],
  "an unknown card": [clean.replace("gaudi3", "gaudy3"), "3 pools.gaudi.accelerator [value]", /mean gaudi3\?/],
  "an unknown engine": ["graphs:\n  chat: { engine: moker, model: a/b }", "2 graphs.chat.engine [value]", /mean mocker\?/],
  "an unknown pool": [plus("pool: gaudy"), "10 graphs.chat.pool [pool]", /mean gaudi\?/],
  "a graph with no model": [clean.replace(/ +model.*\n/, ""), "6 graphs.chat.model [required]", /Set model/],
  "a graph whose engine has no image": [clean.replace(/image.*/, "engine: sglang"), "6 graphs.chat.image [required]", /No image is published.*Set image/],
  "a tag with no version": [clean.replace("1.4.2", "latest"), "6 graphs.chat.dynamo [required]", /dynamo: "1.4.2"/],
  "a name with a capital": [clean.replace("chat", "Chat_1"), "6 graphs.Chat_1 [name]", /lower-case/],
  "a long name": [clean.replace("chat", "c".repeat(25)), `6 graphs.${"c".repeat(25)} [name]`, /at most 24/],
  "a bad namespace": [`${clean}namespace: my.team`, "10 namespace [value]", /Kubernetes would refuse/],
  "a bad node name": [clean.replace("gaudi-01", "Gaudi_01"), "4 pools.gaudi.nodes.0 [value]", /Kubernetes would refuse/],
  "a bad variable name": [plus("env: { A-B: 1 }"), "10 graphs.chat.env.A-B [name]", /underscores/],
  "a reserved name": [plus("env: { __proto__: 1 }"), "10 graphs.chat.env.__proto__ [name]", /Choose another/],
  "a comma in a served name": [plus("servedName: a,b"), "10 graphs.chat.servedName [value]", /one name/],
  "an API key listed twice": [plus("apiKeys: [a, a]"), "10 graphs.chat.apiKeys [value]", /Remove one/],
  "an encrypted value": [plus("env:", "  A: { secure: v1:abc }"), "11 graphs.chat.env.A [misplaced-secret]", /--secret/],
  "a pasted token": [`${clean}huggingFace: { token: ${token} }`, "10 huggingFace.token [misplaced-secret]", /--secret/],
  "a token in args": [plus(`args: [--hf-token, ${token}]`), "10 graphs.chat.args.1 [misplaced-secret]", /--secret/],
  "a password in a URL": [`${clean}httpProxy: { url: "http://a:b@c" }`, "10 httpProxy.url [misplaced-secret]", /--secret/],
  "secrets in a stack file": [`${clean}secrets: { a: b }`, "10 secrets [misplaced-secret]", /tandem:secrets/],
  "a missing base": [`${clean}extends: gone.yaml`, "10 extends [file]", /gone.yaml does not exist. Check/],
  "a folder for a base": [`${clean}extends: .`, "10 extends [file]", /is a folder/],
  "a file that extends itself": [`${clean}extends: lab.yaml`, "10 extends [extends-cycle]", /Remove one extends/],
  "a missing model config": [plus("modelConfig: gone.json"), "10 graphs.chat.modelConfig [file]", /does not exist/],
  "a tab": ["graphs:\n\tchat: {}", "2  [syntax]", /Indent with spaces/],
  "a no-break space": [clean.replace("topology: ", "topology:\u00a0"), "9  [syntax]", /no-break space/],
  "Markdown's fence": [`\`\`\`yaml\n${clean}\`\`\``, "1  [syntax]", /Remove Markdown's fence/],
  "a second document": [`${clean}---\na: 1`, "10  [syntax]", /one YAML document/],
  "an alias with no anchor": [plus("prefill: *role"), "10 graphs.chat.prefill [syntax]", /no anchor &role/],
  "a list for a file": ["- a", "1  [type]", /not a map of settings/],
  "a file over 1 MiB": [`${clean}#${"x".repeat(2 ** 20)}`, "undefined  [file]", /larger than 1 MiB/],
  "an alias bomb": [bomb.join("\n"), "undefined  [file]", /aliases expand/],
  "many aliases of one long text": [`a: &a ${"x".repeat(100_000)}\nb: [${"*a,".repeat(200)}]`, "undefined  [file]", /16 MiB/],
  "a longer wait to shrink than Kubernetes can keep": [plus("scale: { max: 2P2D, shrinkAfter: 61m }"), "10 graphs.chat.scale.shrinkAfter [value]", /Write 1h or less/],
  "an emptied file": ["# nothing\n", "1 graphs [empty-stack]", /would remove all/],
  "an alias that holds itself": ["a: &a [*a]", "undefined  [file]", /aliases expand/],
};

for (const [what, [text, place, remedy]] of Object.entries(refused)) {
  test(`${what} is refused with its place and a remedy`, () => {
    const plan = planText(text);
    assert.equal(plan.ok, false);
    assert.deepEqual(placed(plan), [`lab.yaml:${place}`]);
    assert.match(plan.findings[0]?.message ?? "", remedy);
    assert.ok(!JSON.stringify(plan.findings).includes(token));
  });
}

test("a stack of too many graphs is refused before any is planned", () => {
  const more = Array.from({ length: 250 }, (_, index) => `  g${index}: *g\n`).join("");
  const plan = planText(`graphs:\n  first: &g { engine: mocker, model: a/b }\n${more}`);
  assert.deepEqual([placed(plan), plan.graphs.length], [["lab.yaml:1 graphs [value]"], 0]);
  assert.match(plan.findings[0].message, /at most 250 graphs/);
});

test("only whole topologies are taken", () => {
  for (const topology of ["1P", "2D", "0P1D", "1D1P", "1P1D1A", "1E", "P1D", "1.5P1D", "1 1P1D", "1000A", "2", '""']) {
    const plan = planText(clean.replace("1P1D", topology));
    assert.deepEqual(placed(plan), ["lab.yaml:9 graphs.chat.topology [topology]"], topology);
  }
});

test("all findings come at once and in order, the planner's too", () => {
  const plan = planText(
    `${plus("routr: kv", "tensorParallel: 8", "tensorParallel: 8")}  Bad_Name:\n    topology: 3X\nprotect: maybe\n`,
  );
  assert.deepEqual(placed(plan), [
    "lab.yaml:9 graphs.chat.topology [pool-capacity]",
    "lab.yaml:10 graphs.chat.routr [unknown-key]",
    "lab.yaml:12 graphs.chat.tensorParallel [duplicate-key]",
    "lab.yaml:13 graphs.Bad_Name [name]",
    "lab.yaml:14 graphs.Bad_Name.topology [topology]",
    "lab.yaml:15 protect [type]",
  ]);
});

test("a finding cannot drive the terminal", () => {
  const [finding] = planText(plus('"\\e[2J": 1')).findings;
  assert.ok(finding && !formatFinding(finding).includes("\x1b"));
});

const tuned = plus("tensorParallel: 2", "prefixCaching: false", 'env: { A: "1", B: "true" }', 'args: ["--seed", "7"]');
const utf16 = (text: string) => Buffer.from(text, "utf16le");
const saved: Record<string, string | Uint8Array> = {
  "a byte-order mark": `\ufeff${tuned}`,
  CRLF: tuned.replaceAll("\n", "\r\n"),
  "UTF-16": utf16(`\ufeff${tuned.replaceAll("\n", "\r\n")}`),
  "big-endian UTF-16": utf16(`\ufeff${tuned}`).swap16(),
  "Latin-1 in a comment": Buffer.from(`# caf\u00e9\n${tuned}`, "latin1"),
  "a quoted number": tuned.replace(": 2", ': "2"'),
  "no for false": tuned.replace("false", "No"),
  "1p1d": tuned.replace("1P1D", "1p1d"),
  "1P 1D": tuned.replace("1P1D", "1P 1D"),
  "Gaudi 3": tuned.replace("gaudi3", "Gaudi 3"),
  "bare numbers and booleans": tuned.replaceAll('"', ""),
  "document markers": `---\n${tuned}...\n---\n`,
  "anchors and merge keys": plus(
    "<<: [{ prefixCaching: false }, { prefixCaching: true, topology: 9A }]",
    "prefill: &role { tensorParallel: 2, env: { A: 1, B: true }, args: [--seed, 7] }",
    "decode: { <<: *role }",
  ),
  JSON: JSON.stringify(parse(tuned)),
};

for (const [what, text] of Object.entries(saved)) {
  test(`a file with ${what} gives the same pods as a clean one`, () => {
    const podsOf = (plan: Plan) => [plan.findings, plan.graphs[0]?.workloads.map(({ template }) => template)];
    assert.deepEqual(podsOf(planText(text)), podsOf(planText(tuned)));
    assert.ok(planText(text).ok);
  });
}

test("a file whose encoding would change a value is refused, with the cause", () => {
  for (const bytes of [utf16(tuned), Buffer.from(plus("env: { A: caf\u00e9 }"), "latin1")])
    assert.match(planText(bytes).findings[0]?.message ?? "", /UTF-.*Save (it|the file) as UTF-8/);
});

test("a stack file keeps numbers as they were typed, wherever they are text", () => {
  const text = plus("dynamo: 1.10", "revision: 1e10", "env: { A: 1.10, B: 007, C: True }", "args: [0x10, 0.50]");
  for (const name of ["chat", "pod"]) {
    assertHas(planText(text.replace("chat", name)).settings.graphs[name], {
      dynamo: "1.10",
      revision: "1e10",
      env: { A: "1.10", B: "007", C: "True" },
      args: ["0x10", "0.50"],
    });
  }
  const patch = plus("pod: { priority: 5, containers: [{ name: main, env: [{ name: A, value: 1.10 }] }] }");
  assert.deepEqual(planText(patch).settings.graphs.chat?.pod, {
    priority: 5,
    containers: [{ name: "main", env: [{ name: "A", value: "1.10" }] }],
  });
});

test("a probe's numbers may be quoted", () => {
  const probe = 'readinessProbe: { tcpSocket: { port: "80" }, periodSeconds: "2" }';
  const { graphs } = planText(plus(`components: { a: { command: [a], ${probe} } }`)).settings;
  assert.deepEqual(graphs.chat?.components.a?.readinessProbe, { tcpSocket: { port: 80 }, periodSeconds: 2 });
});

test("Pulumi's config gives the same plan as a stack file, also as JSON in a string", () => {
  const expected = outcome(planText(tuned));
  assert.deepEqual(outcome(planConfig(`encryptionsalt: x\n${asConfig(tuned)}  aws:region: x\n`)), expected);
  const { pools, graphs } = parse(tuned) as Record<string, object>;
  const config = { "tandem:pools": JSON.stringify(pools), "tandem:graphs": JSON.stringify(graphs) };
  assert.deepEqual(outcome(planConfig(stringify({ config }))), expected);
});

test("Pulumi's config is refused where Pulumi would alter a value, ignore it, or leave a secret in the clear", () => {
  const secrets = "secrets:\n  hub: plain\n  good: { secure: v1:abc }\n";
  const plan = planConfig(`${asConfig(plus("dynamo: 1.10", "env: { A: 1.10 }") + secrets)}tandem:protect: true\n`);
  assert.deepEqual(placed(plan), [
    "Pulumi.lab.yaml:11 graphs.chat.dynamo [type]",
    "Pulumi.lab.yaml:12 graphs.chat.env.A [type]",
    "Pulumi.lab.yaml:14 secrets.hub [plain-secret]",
    "Pulumi.lab.yaml:16 tandem:protect [unknown-key]",
  ]);
  assert.match(plan.findings[1]?.message ?? "", /Quote it: "1.10"/);
  assert.deepEqual(briefly(planConfig(asConfig(`${clean}secrets: plain`))), ["error type secrets"]);
});

test("a graph may be called secure", () => assert.deepEqual(planText(clean.replace("chat", "secure")).findings, []));

test("extends merges maps, replaces lists, removes with null, and never passes on protect or ttl", () => {
  const { settings, findings } = planFiles({
    "Pulumi.lab.yaml": asConfig("extends: team/middle.yaml\ngraphs:\n  chat: { topology: 2P2D, warmup: null }\n"),
    "team/middle.yaml": "extends: ..\\base.yaml\nttl: 1h\ngraphs:\n  chat: { env: { B: 2 }, args: [--enforce-eager] }",
    "base.yaml": `${plus("env: { A: 1, B: 1 }", "args: [--trust-remote-code]", "warmup: false")}protect: true`,
  });
  assert.deepEqual(findings, []);
  assertHas(settings, { protect: false, ttl: undefined });
  assertHas(settings.graphs.chat, {
    topology: "2P2D",
    env: { A: "1", B: "2" },
    args: ["--enforce-eager"],
    warmup: undefined,
  });
});

test("a finding names the file that holds the value, and a cycle names its files", () => {
  const files = { "top.yaml": "extends: base.yaml\ngraphs: { chat: { dtype: int3 } }", "base.yaml": plus("routr: kv") };
  assert.deepEqual(placed(planFiles(files)), [
    "base.yaml:10 graphs.chat.routr [unknown-key]",
    "top.yaml:2 graphs.chat.dtype [value]",
  ]);
  const { findings } = planFiles({ "a.yaml": "extends: b.yaml", "b.yaml": "extends: a.yaml" });
  assert.equal(findings.length, 1);
  assert.match(findings[0]?.message ?? "", /a\.yaml > .*b\.yaml > .*a\.yaml/);
});

test("an emptied base is refused, whatever the files above it still declare", () => {
  for (const emptied of ["", "\n", "# a comment\n", "---\n", "{}"]) {
    const top = "extends: base.yaml\npools: { cards: { accelerator: gaudi3, nodes: [one] } }";
    const plan = planFiles({ "Pulumi.lab.yaml": asConfig(top), "base.yaml": emptied });
    assert.deepEqual(placed(plan), ["Pulumi.lab.yaml:2 extends [file]"]);
    assert.match(plan.findings[0]?.message ?? "", /base.yaml has no settings/);
  }
});

test("the last graph can be removed on purpose: from a stack that keeps its pools, or with allow", () => {
  for (const text of ["pools: { cards: { accelerator: gaudi3, nodes: [one] } }", "allow: [empty-stack]"])
    assert.deepEqual(placed(planText(text)), []);
});

test("no value of any setting makes the planner throw", async () => {
  const words = fc.constantFrom("containers", "volumeMounts", "name", "main", "/a", "constructor", "2A", "cpu", "8Gi");
  const leaf = fc.oneof(words, fc.constantFrom(0, 2, -1, 1e9, 0.5, true, false, null, "", "custom", "vllm-swap"));
  const value = fc.oneof(leaf, fc.anything({ key: words, values: [leaf], maxDepth: 4, maxKeys: 2 }));
  const some = ({ shape }: { shape: object }) =>
    fc.dictionary(fc.constantFrom(...Object.keys(shape)), value, { maxKeys: 3 });
  const changes = fc.record({ graph: some(graphSchema), pool: some(poolSchema), stack: some(stackSchema) });
  await fc.assert(
    fc.property(changes, (each) => {
      for (const { message } of planWith(each).findings) assert.doesNotMatch(message, /undefined|Invalid input|NaN/);
    }),
    { seed: 1, numRuns: 300 },
  );
});

test("tandem plan --json answers bad input with JSON, exit code 1 and no stack trace", () => {
  const file = writeFiles({ "lab.yaml": plus("routr: kv") });
  const cases = [
    [file, { rule: "unknown-key", path: "graphs.chat.routr", line: 10 }],
    [`${dirname(file)}/gone.yaml`, { rule: "file", path: "" }],
  ] as const;
  for (const [path, expected] of cases) {
    const run = spawnSync(process.execPath, ["cli/tandem.js", "plan", path, "--json"], { encoding: "utf8" });
    assertHas(run, { status: 1, stderr: "" });
    const answer = JSON.parse(run.stdout) as { ok: boolean; diagnostics: object[] };
    assert.deepEqual(Object.keys(answer), ["ok", "diagnostics", "graphs", "pools", "cost"]);
    assert.equal(answer.ok, false);
    assertHas(answer.diagnostics[0], { level: "error", file: path, ...expected });
  }
});
