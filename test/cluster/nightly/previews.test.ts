import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { test } from "node:test";
import { parse } from "yaml";
import { LiveStack } from "../../support/live-stack.ts";

const files = readdirSync("stacks").map((name) => `stacks/${name}`);

for (const file of files.filter((each) => !parse(readFileSync(each, "utf8")).cluster?.eks)) {
  test(`${file} goes through a real preview`, async () => {
    const stack = await LiveStack.create(`preview-${file.slice("stacks/".length, -".yaml".length)}`, { extends: file });
    assert.match(await stack.pulumi("preview"), /kubernetes:batch\/v1:Job \S+ create/);
  });
}
