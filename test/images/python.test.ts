// The Dockerfiles' Python steps, on the makers' published wheels. No base image is pulled.
import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { builtImages } from "../../catalog/dynamo.ts";
import { parserEnvironment } from "../../dev/sandbox/parser/environment.ts";
import { run, runOnline } from "../../dev/sandbox/tools/process.ts";
import { pythonEnvironment, pythonPrefix, pythonVersion } from "../../dev/sandbox/tools/python.ts";
import { dockerfile } from "../support/dockerfile.ts";

/** The version of every package that these requirements bring to the bases' Python. */
async function resolve(requirements: string[]): Promise<Record<string, string>> {
  const uv = [join(await pythonPrefix(), "bin/uv"), "--no-config", "--quiet", "pip", "compile", "-"];
  const target = [`--python-version=${pythonVersion}`, "--python-platform=x86_64-manylinux_2_39"];
  const lock = await runOnline([...uv, ...target], { input: requirements.join("\n") });
  return Object.fromEntries([...lock.matchAll(/^([\w.-]+)==(\S+)/gm)].map((line) => line.slice(1)));
}

/** Runs the images' last step. The published NIXL stands in for one that an image builds. */
async function check(dynamo: string, nixl: string[]): Promise<string> {
  const wheels = await pythonEnvironment("image-nixl", { requirements: nixl.join("\n"), exact: true });
  const PYTHONPATH = join(wheels, `lib/python${pythonVersion}/site-packages`);
  // NIXL crashes when it is loaded after conda's PyTorch, which no image has.
  const LD_PRELOAD = join(PYTHONPATH, ".nixl_cu12.mesonpy.libs/libnixl.so");
  const env = { PYTHONPATH, LD_PRELOAD, UCX_NET_DEVICES: "lo" };
  return run([join(await parserEnvironment(dynamo), "bin/python3"), "images/check.py"], { env });
}

for (const [family, { dynamo, vllm, nixl }] of Object.entries(builtImages)) {
  const { requirements, alone } = dockerfile(family);

  test(`the ${family} image has the vLLM and the NIXL that its Dynamo pins`, async () => {
    const pinned = await resolve([`ai-dynamo[vllm]==${dynamo}`]);
    assert.deepEqual([pinned.vllm, pinned.nixl], [vllm, nixl]);
  });

  test(`what the ${family} image installs resolves together with its vLLM, and replaces nothing of the base's`, async () => {
    assert.equal((await resolve([`vllm==${vllm}`, ...requirements]))["ai-dynamo"], dynamo);
    const brought = Object.keys(await resolve(requirements));
    assert.deepEqual(
      brought.filter((name) => /^(vllm|torch|triton|nixl|cuda)/.test(name)),
      [],
    );
  });

  test(`the ${family} image's last step passes`, () => assert.doesNotReject(check(dynamo, alone)));
}

test("the last step fails on a NIXL that Dynamo does not pin", () =>
  assert.rejects(check(builtImages.gaudi.dynamo, dockerfile("xpu").alone), /and Dynamo pins/));
