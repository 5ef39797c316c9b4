// The step that adds Dynamo, as a pod's command line gives it, with the real pip and a small wheel in Dynamo's place.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { dirname, join } from "node:path";
import { after, test } from "node:test";
import { run } from "../../dev/sandbox/tools/process.ts";
import { pythonPrefix } from "../../dev/sandbox/tools/python.ts";
import { attempt } from "../support/live-stack.ts";
import { podOf, processOf, writeFiles } from "../support/planned.ts";

const python = join(await pythonPrefix(), "bin/python3");
const folderWith = (files) => dirname(writeFiles({ empty: "", ...files }));
const wheelName = "ai_dynamo-1.4.2-py3-none-any.whl";

/** Returns a folder with the wheel, whose frontend has this source. */
async function wheelWith(frontend) {
  const folder = folderWith({
    "dynamo/frontend/main.py": frontend,
    "ai_dynamo-1.4.2.dist-info/METADATA": "Metadata-Version: 2.1\nName: ai-dynamo\nVersion: 1.4.2\n",
    "ai_dynamo-1.4.2.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    "ai_dynamo-1.4.2.dist-info/RECORD": "",
  });
  await run([python, "-m", "zipfile", "-c", wheelName, "dynamo", "ai_dynamo-1.4.2.dist-info"], { cwd: folder });
  return folder;
}
const sound = await wheelWith("");
const hashOf = (folder) =>
  createHash("sha256")
    .update(readFileSync(join(folder, wheelName)))
    .digest("hex");

// It is an index, and also a proxy that answers for any index itself.
const requests = [];
const server = createServer(({ url }, response) => {
  requests.push(url);
  if (url.endsWith(".whl")) response.end(readFileSync(join(sound, wheelName)));
  else response.setHeader("content-type", "text/html").end(`<!DOCTYPE html><a href="/${wheelName}">wheel</a>`);
});
await once(server.listen(0, "127.0.0.1"), "listening");
after(() => server.close());
const address = `127.0.0.1:${server.address().port}`;
const index = `http://${address}/simple`;
const closed = "http://127.0.0.1:9";

/** Runs the frontend's step with its folders moved, in an image that holds `vllm` and names an index that is dead. */
async function addDynamo(pythonIndex, { stack = {}, vllm = "0.26.0+empty", ...changes } = {}) {
  const graph = { image: null, mounts: pythonIndex.startsWith("/") ? { [pythonIndex]: { claim: "wheels" } } : {} };
  const { spec } = podOf({ graph, stack: { ...stack, registry: { pythonIndex } } }, "frontend");
  const { argv, env } = processOf(spec.initContainers[0]);
  const pod = folderWith({ [`image/vllm-${vllm}.dist-info/METADATA`]: `Name: vllm\nVersion: ${vllm}\n` });
  const order = {
    ...JSON.parse(argv[3]),
    requirements: [`ai-dynamo==1.4.2 --hash=sha256:${changes.sha256 ?? hashOf(sound)}`],
    cache: changes.cache ?? join(pod, "cache"),
    target: join(pod, "packages"),
    ...(changes.python && { python: changes.python }),
  };
  const PYTHONPATH = `${order.target}:${join(pod, "image")}`;
  const variables = { ...env, PYTHONPATH, HOME: pod, PIP_EXTRA_INDEX_URL: `${closed}/simple` };
  requests.length = 0;
  const { code, output } = await attempt([python, ...argv.slice(1).with(2, JSON.stringify(order))], { env: variables });
  return { code, output, downloads: requests.filter((url) => url.endsWith(".whl")).length };
}

test("pods that share a cache download a wheel once, and again only if it has been damaged there", async () => {
  const cache = folderWith({});
  const together = await Promise.all([addDynamo(index, { cache }), addDynamo(index, { cache })]);
  for (const { code, output } of together) assert.equal(code, 0, output);
  assert.equal(requests.filter((url) => url.endsWith(".whl")).length, 1);
  assert.equal((await addDynamo(`${closed}/simple`, { cache })).code, 0);

  writeFileSync(join(cache, hashOf(sound), wheelName), "cut short");
  const { code, downloads, output } = await addDynamo(index, { cache });
  assert.deepEqual({ code, downloads }, { code: 0, downloads: 1 }, output);
});

test("the wheels come through the stack's proxy, or from a folder", async () => {
  const proxied = await addDynamo("http://index.invalid/simple", {
    stack: { httpProxy: { url: `http://${address}` } },
  });
  assert.equal(proxied.code, 0, proxied.output);
  assert.ok(requests.includes(`http://index.invalid/${wheelName}`), requests.join());
  const { code, downloads, output } = await addDynamo(sound);
  assert.deepEqual({ code, downloads }, { code: 0, downloads: 0 }, output);
});

const broken = await wheelWith("import absent_from_the_image");
const failures = {
  "a wrong hash": [[index, { sha256: "0".repeat(64) }], /is not the one that its maker published.*\n.*pythonIndex/],
  "no index": [[`${closed}/simple`], /Connection refused[^]*could not be had from .*\nSet registry.pythonIndex/],
  "another Python": [[index, { python: "3.11" }], /are for Python 3.11, and this image has 3.12/],
  "another vLLM": [[index, { vllm: "0.30.0+empty" }], /are for vLLM 0.26, and this image has 0.30/],
  "a package that is missing": [[broken, { sha256: hashOf(broken) }], /absent_from_the_image[^]*does not load/],
};
for (const [cause, [args, message]] of Object.entries(failures)) {
  test(`${cause} ends the step with the cause`, async () => {
    const { code, output } = await addDynamo(...args);
    assert.equal(code, 1);
    assert.match(output, message);
  });
}
