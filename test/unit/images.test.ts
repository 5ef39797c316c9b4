import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { test } from "node:test";
import { builtImages, dynamoReleases, gaudiReleases } from "../../catalog/dynamo.ts";
import { userId } from "../../plan/pods/base.ts";
import { homeFolder } from "../../plan/pods/models.ts";
import { minorOf } from "../../plan/versions.ts";

const { software, pytorch } = gaudiReleases[builtImages.gaudi.vllm] ?? assert.fail("No vllm-gaudi has that number.");
const bases = {
  gaudi: `vault.habana.ai/gaudi-docker/${software}/ubuntu24.04/habanalabs/vllm-${builtImages.gaudi.vllm}-ptupstream-${pytorch}:latest`,
  xpu: `docker.io/vllm/vllm-openai-xpu:v${builtImages.xpu.vllm}`,
  cpu: `docker.io/vllm/vllm-openai-cpu:v${builtImages.cpu.vllm}`,
};
const read = (file: string) => readFileSync(file, "utf8");

for (const [family, base] of Object.entries(bases)) {
  const { dynamo, vllm, nixl } = builtImages[family];
  const pinned: Record<string, string> = { "ai-dynamo": dynamo, nixl, "nixl-cu12": nixl };
  test(`the ${family} image has the catalog's versions, the pods' user, and its command in the manual`, () => {
    assert.equal(dynamoReleases[minorOf(dynamo)], vllm);
    const text = read(`images/${family}.Dockerfile`);
    const all = (instruction: string) => text.match(new RegExp(`(?<=^${instruction} ).*`, "gm"));
    assert.deepEqual(all("FROM"), [base]);
    assert.deepEqual(all("USER"), [`${userId}:${userId}`]);
    assert.deepEqual(all("WORKDIR"), [homeFolder]);
    assert.ok(text.includes(" ai-dynamo=="));
    for (const [, name = "", version] of text.matchAll(/(\S+)==(\S+)/g)) assert.equal(version, pinned[name], name);

    const command = `docker build -f images/${family}.Dockerfile -t registry.example.com/dynamo-${family}:${dynamo} images`;
    assert.ok(text.includes(command));
    assert.ok(read("docs/first-token.md").includes(command));
  });
}

test("the reference stacks name the tag that the build commands give", () => {
  const stacks = readdirSync("stacks").filter((name) => name.endsWith(".yaml"));
  const named = stacks.flatMap((name) => [...read(`stacks/${name}`).matchAll(/example\.com\/dynamo-(\w+):(\S+)/g)]);
  assert.ok(named.length > 0);
  for (const [image, family, tag] of named) assert.equal(tag, builtImages[family].dynamo, image);
});
