import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { test } from "node:test";
import { parse } from "yaml";
import { builtImages, dynamoReleases, gaudiReleases } from "../../catalog/dynamo.ts";
import { userId } from "../../plan/pods/base.ts";
import { homeFolder } from "../../plan/pods/models.ts";
import { exampleImage } from "../../plan/stack/placeholders.ts";
import { minorOf } from "../../plan/versions.ts";
import { dockerfile } from "../support/dockerfile.ts";

const { software, pytorch } = gaudiReleases[builtImages.gaudi.vllm] ?? assert.fail("No vllm-gaudi has that number.");
const bases = {
  gaudi: `vault.habana.ai/gaudi-docker/${software}/ubuntu24.04/habanalabs/vllm-${builtImages.gaudi.vllm}-ptupstream-${pytorch}:latest`,
  xpu: `docker.io/vllm/vllm-openai-xpu:v${builtImages.xpu.vllm}`,
  cpu: `docker.io/vllm/vllm-openai-cpu:v${builtImages.cpu.vllm}`,
};
const read = (file: string) => readFileSync(file, "utf8");

for (const [family, base] of Object.entries(bases)) {
  const { dynamo, vllm, nixl } = builtImages[family];
  test(`the ${family} image has the catalog's versions, the pods' user, and its command in the manual`, () => {
    const { text, all, requirements, alone } = dockerfile(family);
    assert.equal(dynamoReleases[minorOf(dynamo)], vllm);
    assert.deepEqual(all("FROM"), [base]);
    assert.deepEqual(
      [...requirements, ...alone].filter((each) => each.includes("==")),
      [`ai-dynamo==${dynamo}`, `nixl==${nixl}`, `nixl-cu12==${nixl}`],
    );
    assert.deepEqual(all("WORKDIR"), [homeFolder]);
    // pip reads every folder on its path, and the pods' user may not be able to.
    assert.ok(text.endsWith(`USER ${userId}:${userId}\nRUN python3 /opt/tandem/check.py\nENTRYPOINT []\n`));
    for (const line of all("COPY")) for (const file of line.split(" ").slice(0, -1)) assert.ok(read(`images/${file}`));

    const command = `docker build -f images/${family}.Dockerfile -t registry.example.com/dynamo-${family}:${dynamo} images`;
    assert.ok(text.includes(command));
    assert.ok(read("docs/images.md").includes(command));
  });
}

test("the reference stacks name the tag that the build commands give", () => {
  const stacks = readdirSync("stacks").filter((name) => name.endsWith(".yaml"));
  const named = stacks.flatMap((name) => [...read(`stacks/${name}`).matchAll(/example\.com\/dynamo-(\w+):(\S+)/g)]);
  assert.ok(named.length > 0);
  for (const [image, family, tag] of named) assert.equal(tag, builtImages[family].dynamo, image);
});

test("a stack file that Tandem writes names the tag that its card's build command gives", () => {
  for (const [card, family] of [
    ["gaudi3", "gaudi"],
    ["b60", "xpu"],
    ["cpu", "cpu"],
  ] as const)
    assert.ok(dockerfile(family).text.includes(` -t ${exampleImage(card)} `), card);
});

test("the workflow builds every image", () => {
  const { matrix } = parse(read(".github/workflows/images.yml")).jobs.build.strategy;
  assert.deepEqual(matrix.family, Object.keys(builtImages));
  assert.equal(readdirSync("images").filter((name) => name.endsWith(".Dockerfile")).length, matrix.family.length);
});
