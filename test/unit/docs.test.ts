import assert from "node:assert/strict";
import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { after, test } from "node:test";
import { formatPlan } from "../../cli/plan-text/index.ts";
import { planStack } from "../../plan/index.ts";
import { formatFinding } from "../../settings/finding.ts";
import { loadFile } from "../../settings/load.ts";

const pages = ["README.md", ...readdirSync("docs").map((name) => `docs/${name}`)];
const textOf = (page) => readFileSync(page, "utf8");
const proseOf = (page) => textOf(page).replace(/```[^]*?```/g, "");

const folder = mkdtempSync(join(tmpdir(), "tandem-docs-"));
symlinkSync(resolve("stacks"), join(folder, "stacks"));
after(() => rmSync(folder, { recursive: true }));

for (const page of pages) {
  test(`every YAML example in ${page} plans, and every link leads somewhere`, () => {
    for (const [, example] of textOf(page).matchAll(/```ya?ml\n([^]*?)```/g)) {
      const file = join(folder, /^config:/m.test(example) ? "Pulumi.example.yaml" : "example.yaml");
      writeFileSync(file, example);
      const errors = planStack(loadFile(file)).findings.filter(({ level }) => level === "error");
      assert.deepEqual(errors.map(formatFinding), [], example);
    }
    for (const [link, path, anchor] of proseOf(page).matchAll(/\]\((?!https?:)([^)#]*)#?([^)]*)\)/g)) {
      const target = path ? join(dirname(page), path) : page;
      assert.ok(existsSync(target), link);
      if (!anchor) continue;
      const headings = [...proseOf(target).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
        title
          .toLowerCase()
          .replace(/[^\w -]/g, "")
          .replaceAll(" ", "-"),
      );
      assert.ok(headings.includes(anchor), link);
    }
  });
}

test("the README shows what plan prints", () => {
  assert.ok(textOf("README.md").includes(formatPlan(planStack(loadFile("stacks/gaudi-1p1d.yaml")), false).trim()));
});

test("the README lists every page", () => {
  assert.deepEqual(
    pages.slice(1).filter((page) => !textOf("README.md").includes(`](${page})`)),
    [],
  );
});
