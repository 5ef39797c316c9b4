// The command for the first owner of a card, on a node that has none.
import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { test } from "node:test";
import { nodeName } from "../../../dev/sandbox/cluster/addresses.ts";
import { attempt, succeed } from "../../support/live-stack.ts";
import { writeFiles } from "../../support/planned.ts";

async function tryStack(...args) {
  const cwd = dirname(writeFiles({ ".keep": "" }));
  const { code, output } = await attempt(["node", resolve("cli/tandem.js"), "try", ...args], { cwd });
  assert.deepEqual(readdirSync(cwd), [".keep", "tandem-report.md"], output.slice(-4000));
  assert.doesNotMatch(await succeed(["kubectl", "get", "namespaces"]), /tandem-try.* Active/);
  const report = readFileSync(join(cwd, "tandem-report.md"), "utf8");
  assert.doesNotMatch(report, /node\d|10\.(244|96)\.|127\.0\.0\.1|tandem-test-/);
  return { code, report };
}

test("a trial that passes reports versions and figures, and leaves nothing", async () => {
  const { code, report } = await tryStack("mocker");
  assert.equal(code, 0, report);
  assert.match(report, /Tandem \d[^]*NODE-1 \| v1\.\d+[^]*answers every question[^]*Throughput +\d+ tokens\/s/);
});

test("a trial that fails reports why, and leaves nothing", async () => {
  const settings = ["graphs.chat.startupTimeout=1m", "pools.gaudi.installPlugins=false"].map((each) => `--set=${each}`);
  const { code, report } = await tryStack("gaudi-qwen-14b", `--node=${nodeName}`, ...settings);
  assert.equal(code, 1, report);
  assert.match(report, /with the gate \| \*\*failed[^]*NODE-1[^]*habana\.ai\/gaudi/);
});
