// A new generation reloads a model, so a change to Tandem may cause one only on purpose, and with a line in CHANGELOG.md.
// Then run: node --test --test-update-snapshots test/unit/upgrade.test.ts
import { readdirSync } from "node:fs";
import { test } from "node:test";
import { planStack } from "../../plan/index.ts";
import { loadFile } from "../../settings/load.ts";

test("the shipped stack files keep their generations", (t) => {
  const generations = readdirSync("stacks").flatMap((file) =>
    planStack(loadFile(`stacks/${file}`)).graphs.map(({ name, generation }) => `${file} ${name} ${generation}`),
  );
  t.assert.snapshot(generations);
});
