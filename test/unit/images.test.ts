import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { parse } from "yaml";
import { dynamoReleases, gaudiReleases } from "../../catalog/dynamo.ts";
import { workerImages } from "../../catalog/worker-images.ts";
import { homeFolder } from "../../plan/engines/launch.ts";
import { userId } from "../../plan/pods/base.ts";
import { gaudiSoftwareOf, minorOf } from "../../plan/versions.ts";

const read = (file) => readFileSync(file, "utf8");

for (const [family, { image, dynamo, vllm }] of Object.entries(workerImages)) {
  test(`the ${family} Dockerfile has the catalog's image and wheels, the pods' user, and its command in the manual`, () => {
    const text = read(`images/${family}.Dockerfile`);
    const all = (instruction) => text.match(new RegExp(`(?<=^${instruction} ).*`, "gm"));
    assert.equal(dynamoReleases[minorOf(dynamo)], vllm);
    assert.ok(image.includes(vllm));
    assert.equal(all("FROM")[0].split(" ")[0], image);
    assert.ok(all("RUN")[0].endsWith(`--no-deps --require-hashes -r /opt/tandem/${family}.txt`));
    assert.deepEqual(all("WORKDIR"), [homeFolder]);
    // pip reads every folder on its path, and the pods' user may not be able to.
    assert.match(text, new RegExp(`USER ${userId}:${userId}\n(#.*\n)?RUN .*check.py nixl\nENTRYPOINT \\[\\]\n$`));
    for (const line of all("COPY")) for (const file of line.split(" ").slice(0, -1)) assert.ok(read(`images/${file}`));

    const command = `docker build -f images/${family}.Dockerfile -t registry.example.com/dynamo-${family}:${dynamo} images`;
    assert.ok(text.includes(command));
    assert.ok(read("docs/images.md").includes(command));
  });
}

test("Gaudi's image is built on its release's software, and direct transfer compiles the same NIXL as the wheel's", () => {
  const { image, vllm, nixl } = workerImages.gaudi;
  assert.equal(gaudiSoftwareOf(image, undefined), gaudiReleases[vllm].software);
  assert.ok(read("images/gaudi.Dockerfile").includes(`ARG NIXL_VERSION=${nixl}\n`));
});

test("the workflow builds every image", () => {
  const { matrix } = parse(read(".github/workflows/images.yml")).jobs.build.strategy;
  assert.deepEqual(matrix.name.toSorted(), [...Object.keys(workerImages), "gaudi-direct"].sort());
});
