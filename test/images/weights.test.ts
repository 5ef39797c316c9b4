// The step that fetches weights of one's own, as a pod's command line gives it, with the real rclone and MinIO.
import assert from "node:assert/strict";
import { appendFileSync, existsSync, globSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { after, test } from "node:test";
import { stringify } from "yaml";
import { startStore } from "../../dev/sandbox/store.ts";
import { planStack } from "../../plan/index.ts";
import { loadFile } from "../../settings/load.ts";
import { attempt } from "../support/live-stack.ts";
import { processOf, writeFiles } from "../support/planned.ts";

const store = await startStore();
after(() => store.stop());

const folderWith = (files = {}) => dirname(writeFiles({ ".keep": "", ...files }));

function safetensors(bytes, fill = 1) {
  const header = Buffer.from(JSON.stringify({ w: { dtype: "U8", shape: [bytes], data_offsets: [0, bytes] } }));
  const length = Buffer.from(new BigUint64Array([BigInt(header.length)]).buffer);
  return Buffer.concat([length, header, Buffer.alloc(bytes, fill)]);
}

const shards = ["model-1.safetensors", "model-2.safetensors"];
const config = { model_type: "llama", architectures: ["LlamaForCausalLM"], hidden_size: 64, intermediate_size: 128 };
const model = {
  "config.json": JSON.stringify({
    ...config,
    num_hidden_layers: 2,
    num_attention_heads: 4,
    vocab_size: 100,
    max_position_embeddings: 512,
  }),
  "model.safetensors.index.json": JSON.stringify({ weight_map: { a: shards[0], b: shards[1] } }),
  [shards[0]]: safetensors(1000),
  // It is uploaded in parts, so the store has no MD5 of it.
  [shards[1]]: safetensors(6 * 2 ** 20),
  "notes/a b $(é).txt": "A name that a shell would mangle.",
};

/** As AWS' own client uploads: with no checksum in the object's metadata. */
const upload = (prefix, files) =>
  store.rclone(
    "copy",
    "--ignore-times",
    "--s3-upload-cutoff=5M",
    "--s3-disable-checksum",
    folderWith(files),
    `store:models/${prefix}`,
  );

function stackWith(graph) {
  const s3 = { endpoint: store.endpoint, caFile: store.caFile };
  const graphs = { chat: { engine: "vllm-serve", ...graph } };
  return writeFiles({ "stack.yaml": stringify({ s3, pools: { cpu: { accelerator: "cpu" } }, graphs }) });
}

/** Runs a worker's step with its folders moved. `files` is what the generation's first pod printed. */
async function fetchWeights(file, { cache = folderWith(), files = "", env = {}, mount = undefined, ...changes } = {}) {
  const step = processOf(planStack(loadFile(file)).graphs[0].workloads[0].template.spec.initContainers.at(-1));
  const planned = JSON.parse(step.argv[3]);
  const view = join(folderWith(), "view");
  const sources = [{ ...planned.sources[0], view, ...(mount ? { mount } : { cache }) }];
  const order = { ...planned, sources, client: store.client, report: `${view}.report`, ...changes };
  const variables = { ...step.env, ...store.keys, SSL_CERT_FILE: store.caFile, TANDEM_MODEL_FILES: files, ...env };
  const { code, output } = await attempt(step.argv.with(3, JSON.stringify(order)), { env: variables });
  return { code, output, view, cache, files: /^TANDEM_MODEL_FILES=(.*)/m.exec(output)?.[1] };
}

function assertHolds({ code, output, view }, files) {
  assert.equal(code, 0, output);
  const names = globSync("**", { cwd: view }).filter((name) => statSync(join(view, name)).isFile());
  assert.deepEqual(names.sort(), Object.keys(files).sort());
  for (const name of names) assert.ok(readFileSync(join(view, name)).equals(Buffer.from(files[name])), name);
}

function assertRefused({ code, output, view }, reason) {
  assert.deepEqual([code, existsSync(view)], [1, false], output);
  assert.match(output, reason);
}

const noClient = { client: "/bin/false" };

test("pods that share a cache download once, without a training run's state, and then need no store", async () => {
  await upload("shared", { ...model, "optimizer.pt": "large", "checkpoint-5/config.json": "{}" });
  const file = stackWith({ model: "s3://models/shared/" });
  const cache = folderWith();
  const both = await Promise.all([fetchWeights(file, { cache }), fetchWeights(file, { cache })]);
  for (const each of both) assertHolds(each, model);
  assert.equal(both.filter(({ output }) => output.includes("Downloading")).length, 1);
  const { files, view } = both[0];
  assertHolds(await fetchWeights(file, { cache, files, ...noClient }), model);

  writeFileSync(join(view, shards[0]), safetensors(1000, 2));
  const repaired = await fetchWeights(file, { cache, files });
  assertHolds(repaired, model);
  assert.match(repaired.output, /Downloading 1 files/);

  const small = Object.fromEntries(Object.entries(model).filter(([name]) => !shards.includes(name)));
  assertHolds(await fetchWeights(file, { files, wanted: "tokenizer" }), small);
});

test("a download that broke goes on, with the files that it had", async () => {
  await upload("broken", model);
  const file = stackWith({ model: "s3://models/broken" });
  const broken = await fetchWeights(file, {
    env: {
      RCLONE_MAX_TRANSFER: "1M",
      RCLONE_CUTOFF_MODE: "cautious",
      RCLONE_ORDER_BY: "size",
      RCLONE_CHECK_FIRST: "true",
      RCLONE_TRANSFERS: "1",
    },
  });
  assertRefused(broken, /could not be read/);
  const { ino } = statSync(join(broken.cache, "incoming", shards[0]));
  const again = await fetchWeights(file, { cache: broken.cache });
  assertHolds(again, model);
  assert.equal(statSync(join(again.view, shards[0])).ino, ino);
});

test("a file that changes in the store, or goes, never reaches a later pod of the generation", async () => {
  await upload("changing", model);
  const file = stackWith({ model: "s3://models/changing" });
  const first = await fetchWeights(file);
  const { files, cache } = first;
  await upload("changing", { "added.json": "{}" });
  assertHolds(await fetchWeights(file, { files }), model);

  const changed = { [shards[0]]: safetensors(1000, 2) };
  await upload("changing", changed);
  assertRefused(
    await fetchWeights(file, { files }),
    /model-1.safetensors of s3:\/\/models\/changing has changed.*revision/,
  );
  // A new generation takes it, and the old one keeps its own in the same cache.
  assertHolds(await fetchWeights(file, { cache }), { ...model, ...changed, "added.json": "{}" });
  assertHolds(await fetchWeights(file, { cache, files }), model);

  await store.rclone("deletefile", `store:models/changing/${shards[0]}`);
  assertRefused(await fetchWeights(file, { files }), /model-1.safetensors .* is gone/);
  assertRefused(
    await fetchWeights(file),
    /model-1.safetensors .* is missing, and model.safetensors.index.json names it/,
  );
});

test("a file that was cut short before the first pod is named", async () => {
  for (const name of [shards[1], "config.json"]) {
    await upload("cut", { ...model, [name]: model[name].slice(0, -1) });
    assertRefused(await fetchWeights(stackWith({ model: "s3://models/cut" })), new RegExp(`${name} .* is cut short`));
  }
});

test("a wrong key, authority or prefix is told, and the key is not", async () => {
  const file = stackWith({ model: "s3://models/nothing" });
  assertRefused(await fetchWeights(file), /holds no config.json/);
  const wrong = await fetchWeights(file, { env: { AWS_SECRET_ACCESS_KEY: "a-wrong-key" } });
  assertRefused(wrong, /SignatureDoesNotMatch[^]*keys and caFile/);
  assert.doesNotMatch(wrong.output, /a-wrong-key/);
  assertRefused(await fetchWeights(file, { env: { SSL_CERT_FILE: "/dev/null" } }), /unknown authority/);
});

test("tandem pin gives the plan the model's shape, and holds even the first pod to the files that it saw", async () => {
  await upload("pinned", model);
  const file = stackWith({ model: "s3://models/pinned" });
  const pin = ["node", "cli/tandem.js", "pin", "s3://models/pinned", "--stack", file, "--dir", dirname(file)];
  const refused = await attempt(pin, { env: { ...store.keys, AWS_SECRET_ACCESS_KEY: "a-wrong-key" } });
  assert.match(refused.output, /SignatureDoesNotMatch.*AWS_SECRET_ACCESS_KEY/);
  assert.match((await attempt(pin, { env: store.keys })).output, /^Pinned s3:/);
  assert.equal(planStack(loadFile(file)).graphs[0].model.architecture.layers.length, 2);
  assertHolds(await fetchWeights(file), model);
  await upload("pinned", { [shards[1]]: safetensors(6 * 2 ** 20, 2) });
  assertRefused(await fetchWeights(file), /model-2.safetensors .* has changed.*run tandem pin/);
});

test("the files of a share and of an image are held to the first pod's list too", async () => {
  const onShare = stackWith({ model: "/filer/llama", mounts: { "/filer": { nfs: "filer.example.com:/models" } } });
  const mount = folderWith(model);
  const { files } = await fetchWeights(onShare, { mount });
  assertHolds(await fetchWeights(onShare, { mount, files }), model);
  appendFileSync(join(mount, "config.json"), " ");
  assertRefused(await fetchWeights(onShare, { mount, files }), /config.json of \/filer\/llama has \d+ bytes, and had/);

  const asKServe = folderWith(
    Object.fromEntries(Object.entries(model).map(([name, data]) => [`models/${name}`, data])),
  );
  assertHolds(
    await fetchWeights(stackWith({ model: "oci://harbor.example.com/ml/llama:1" }), { mount: asKServe }),
    model,
  );
});
