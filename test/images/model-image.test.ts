// `tandem pin` on a model in an image, before a real registry. skopeo says what the image's digest is.
import assert from "node:assert/strict";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { stringify } from "yaml";
import { knownModels } from "../../catalog/models/known.ts";
import { startRegistry } from "../../dev/sandbox/registry.ts";
import { planStack } from "../../plan/index.ts";
import { loadFile } from "../../settings/load.ts";
import { attempt, succeed } from "../support/live-stack.ts";
import { briefly, settingsWith, writeFiles } from "../support/planned.ts";

test("a pinned image runs at its digest, and a model in it that does not fit is refused", async (t) => {
  const { host, bin, stop } = await startRegistry();
  t.after(stop);
  const image = `${host}/ml/llama:v1`;
  const file = writeFiles({
    "stack.yaml": stringify(settingsWith({ graph: { model: `oci://${image}` } })),
    "models/config.json": JSON.stringify(knownModels["meta-llama/Llama-3.3-70B-Instruct"]),
  });
  const cwd = dirname(file);
  await succeed(["tar", "-czf", "config.tgz", "models"], { cwd });
  await succeed(["tar", "-czf", "other.tgz", "stack.yaml"], { cwd });
  const skopeo = (...args) => succeed([join(bin, "skopeo"), ...args], { cwd });
  await skopeo("copy", "tarball:config.tgz:other.tgz", `docker://${image}`);
  const pin = (model) => attempt(["node", "cli/tandem.js", "pin", model, "--dir", cwd]);
  assert.match(
    (await pin(`oci://${host}/ml/llama:v2`)).output,
    /answered 404 for ml\/llama. Check the name and the tag/,
  );
  assert.match((await pin(`oci://${image}`)).output, /^Pinned oci:/);

  const plan = planStack(loadFile(file));
  assert.ok(briefly(plan).some((finding) => finding.startsWith("error model-fit")));
  const { Digest } = JSON.parse(await skopeo("inspect", `docker://${image}`));
  const volume = plan.graphs[0].workloads.at(-1).template.spec.volumes.find((each) => each.image);
  assert.equal(volume.image.reference, `${image}@${Digest}`);
});
