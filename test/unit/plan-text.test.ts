import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { test } from "node:test";
import { stripVTControlCharacters } from "node:util";
import { formatPlan } from "../../cli/plan-text/index.ts";
import { planStack } from "../../plan/index.ts";
import { loadFile, loadValues } from "../../settings/load.ts";

const longName = (letter: string, length: number) => letter.repeat(length);
const crowded = {
  budget: { monthlyUsd: 5 },
  pools: {
    [longName("p", 30)]: { accelerator: "cloud-ai-100", selector: { a: "b" }, nodes: 9999, hourlyUsdPerNode: 99 },
  },
  graphs: {
    [longName("g", 24)]: {
      model: `a/${longName("m", 96)}`,
      image: "a:1.4.2",
      topology: "999E999P999D",
      tensorParallel: 256,
    },
    own: {
      engine: "custom",
      image: "a",
      components: Object.fromEntries([..."abcdefg"].map((letter) => [longName(letter, 16), { command: ["run"] }])),
    },
  },
};

test("every plan fits 80 columns, and colour changes nothing but colour", () => {
  const specs = [
    ...readdirSync("stacks")
      .filter((name) => name.endsWith(".yaml"))
      .map((name) => loadFile(`stacks/${name}`)),
    loadValues(crowded, "crowded"),
  ];
  for (const plan of specs.map(planStack)) {
    const [plain, coloured] = [formatPlan(plan, false), formatPlan(plan, true)];
    assert.deepEqual(
      plain.split("\n").filter((line) => line.length > 80 || line.endsWith(" ")),
      [],
    );
    assert.notEqual(coloured, plain);
    assert.equal(stripVTControlCharacters(coloured), plain);
  }
});

test("a plan shows the graph, memory, cards, release, cost and findings", () => {
  const pools = { gaudi: { accelerator: "gaudi2", nodes: ["a"], cardsPerNode: 4, hourlyUsdPerNode: 10 } };
  const graphs = { chat: { model: "meta-llama/Llama-3.1-70B", image: "a:1.4.2", topology: "2P2D" } };
  const text = formatPlan(planStack(loadValues({ pools, graphs }, "lab")), false);
  assert.match(text, /│ proxy │──▶│ frontend │──▶│ prefill +│═KV═▶│ decode/);
  assert.match(text, /decode +█{20} +131\.4 +0\.0 +94\.6/);
  assert.match(text, /4 of 4 cards/);
  assert.match(text, /about half the capacity/);
  assert.match(text, /Pod Security level privileged/);
  assert.match(text, /Total +\$10\.000 +\$7,300\.00/);
  assert.match(
    text,
    /^error graphs.chat.tensorParallel \[model-fit\]\n {2}Llama-3.1-70B needs.*\n {2}Set tensorParallel: 2/m,
  );
  assert.match(text, /✗ 1 error\.$/);
});

test("a file that cannot be read shows only its finding, and users' text cannot drive the terminal", () => {
  assert.match(
    formatPlan(planStack(loadFile("absent.yaml")), false),
    /^error absent.yaml \[file\]\n.*\n\n✗ 1 error\.$/,
  );
  const text = formatPlan(planStack(loadValues({ cluster: { context: "\x1b[2J" } }, "\x1b[31m")), false);
  assert.ok(!text.includes("\x1b"));
});

test("the plan command loads no Pulumi SDK, also for an EKS stack", () => {
  const hook = `import { registerHooks } from "node:module";
    registerHooks({ load: (url, context, next) => (console.log(url), next(url, context)) });`;
  const traced = ["--import", `data:text/javascript,${encodeURIComponent(hook)}`];
  const output = String(execFileSync(process.execPath, [...traced, "cli/tandem.js", "plan", "stacks/eks-cpu.yaml"]));
  assert.match(output, /node_modules\/zod\/[^]*No errors/);
  assert.doesNotMatch(output, /@pulumi|unbash/);
});
