import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { test } from "node:test";
import { Ajv } from "ajv";
import { parse } from "yaml";
import { editorSchema } from "../../dev/scripts/editor-schema.ts";
import { generatedFiles } from "../../dev/scripts/generated.ts";

for (const [path, text] of Object.entries(generatedFiles())) {
  test(`${path} is up to date`, () => assert.ok(readFileSync(path, "utf8") === text, "Run: npm run generate"));
}

test("an editor accepts the shipped stacks and overrides, and marks mistakes", () => {
  const valid = new Ajv({ allowUnionTypes: true, validateFormats: false, code: { optimize: false } }).compile(
    editorSchema(),
  );
  const shipped = readdirSync("stacks").map((name) => parse(readFileSync(`stacks/${name}`, "utf8"), { merge: true }));
  const override = {
    extends: "a.yaml",
    cluster: { eks: { version: "1.36" } },
    graphs: { a: null, b: { cpu: 4, env: { A: 1 }, router: null } },
  };
  for (const stack of [...shipped, override]) assert.ok(valid(stack), JSON.stringify(valid.errors));
  for (const graph of [
    { modle: "a" },
    { router: "psychic" },
    { tensorParallel: 0 },
    { dynamo: 1.4 },
    { decode: { args: "a" } },
  ])
    assert.ok(!valid({ graphs: { chat: graph } }), JSON.stringify(graph));
});
