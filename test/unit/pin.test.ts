import assert from "node:assert/strict";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { knownModels } from "../../catalog/models/known.ts";
import { pinModel } from "../../cli/pin.ts";
import { planStack } from "../../plan/index.ts";
import { loadFile } from "../../settings/load.ts";
import { type Pin, pinFile } from "../../settings/models.ts";
import { UserError } from "../../settings/user-error.ts";

const sha = "ab".repeat(20);
const GiB = 2 ** 30;
const files = (sizes: Record<string, number | undefined>) =>
  Object.entries(sizes).map(([rfilename, size]) => ({ rfilename, size }));
const repositories: Record<string, object> = {
  sized: {
    sha,
    siblings: files({
      "model-1.safetensors": 8 * GiB,
      "model-2.safetensors": 7 * GiB,
      "consolidated.safetensors": 15 * GiB,
    }),
  },
  indexed: { sha, siblings: files({ "model-1.safetensors": undefined, "model.safetensors.index.json": undefined }) },
  counted: { sha, safetensors: { parameters: { BF16: 1000, F8_E4M3: 500 } } },
  tuned: { sha, cardData: { base_model: ["deepseek-ai/DeepSeek-R1-Distill-Llama-8B"] } },
  merged: { sha, cardData: { base_model: ["a/b", "c/d"] } },
  gated: { sha },
  strange: { hello: "world" },
};

const hub = createServer(({ url = "", headers }, response) => {
  const name = /\/org\/(\w+)\//.exec(url)?.[1] ?? "";
  const body = url.includes("/revision/main")
    ? repositories[name]
    : url.endsWith(`${sha}/config.json`)
      ? knownModels["meta-llama/Llama-3.1-8B"]
      : url.endsWith("index.json") && { metadata: { total_size: 14 * GiB } };
  response.statusCode = name === "gated" && headers.authorization !== "Bearer sesame" ? 401 : body ? 200 : 404;
  response.end(JSON.stringify(body));
}).listen(0, "127.0.0.1");
await once(hub, "listening");
const HF_ENDPOINT = `http://127.0.0.1:${(hub.address() as AddressInfo).port}`;

const project = mkdtempSync(join(tmpdir(), "tandem-pin-"));
const stack = join(project, "stacks", "lab.yaml");
mkdirSync(join(project, "stacks"));
writeFileSync(join(project, "Pulumi.yaml"), "name: tandem");
writeFileSync(
  stack,
  "pools: { g: { accelerator: gaudi3, nodes: [a] } }\ngraphs: { chat: { engine: vllm-serve, model: org/sized } }\nallow: [floating-image]",
);
after(() => {
  hub.close();
  rmSync(project, { recursive: true });
});

async function pin(name: string, env: NodeJS.ProcessEnv = {}, revision = "main"): Promise<Pin> {
  await pinModel(`org/${name}`, revision, project, { HF_ENDPOINT, ...env });
  return JSON.parse(readFileSync(pinFile(project, `org/${name}`), "utf8")) as Pin;
}

test("a pin names the one model that a fine-tune was made from, whose parsers it then gets", async () => {
  assert.equal((await pin("merged")).baseModel, undefined);
  await pin("tuned");
  const file = join(project, "stacks", "tuned.yaml");
  writeFileSync(file, readFileSync(stack, "utf8").replace("org/sized", "org/tuned"));
  const [worker] = planStack(loadFile(file)).graphs[0]?.workloads ?? [];
  assert.match(String(worker?.template.spec.containers[0]?.args), /--reasoning-parser,deepseek_r1/);
});

test("a pinned model gives any stack of the project its size and commit", async () => {
  assert.deepEqual(
    planStack(loadFile(stack)).findings.map(({ rule }) => rule),
    ["gaudi-warmup", "unknown-model", "no-parser"],
  );
  await pin("sized");
  const { findings, graphs } = planStack(loadFile(stack));
  assert.match(
    findings.map(({ message }) => message).join(),
    /^A worker runs at most 24 requests[^,]*, so that[^]*set maxNumSeqs.$/,
  );
  assert.equal(graphs[0]?.revision, sha);
  assert.equal(graphs[0]?.roles[0]?.memory?.weightsGiB.toFixed(2), "15.03");
});

test("a mirror that gives no file sizes still gives the weights' size", async () => {
  assert.equal((await pin("indexed")).weightBytes, 14 * GiB);
  assert.equal((await pin("counted")).weightBytes, 2500);
});

test("a token opens a gated model, and is never saved or shown", async () => {
  assert.doesNotMatch(JSON.stringify(await pin("gated", { HF_TOKEN: "sesame" })), /sesame/);
  for (const env of [
    { HF_TOKEN: "sesame-2" },
    { HF_TOKEN: "sesame\nsesame" },
    { HF_ENDPOINT: "http://me:sesame@127.0.0.1" },
  ]) {
    await assert.rejects(
      pin("gated", env),
      (error) => error instanceof UserError && /HF_TOKEN/.test(error.message) && !/sesame/.test(error.message),
    );
  }
});

test("each failure names its remedy", async () => {
  await assert.rejects(pin("absent"), /has no org\/absent at main/);
  await assert.rejects(pin("sized", {}, "v9"), /Check the name and the revision/);
  await assert.rejects(pin("strange"), /Check HF_ENDPOINT/);
  await assert.rejects(pin("../up"), /names no model. Write a Hugging Face id/);
});

test("a pin that is damaged, or from a newer Tandem, is refused", async () => {
  const saved = await pin("sized");
  for (const [text, remedy] of [
    ["{", /not a pinned model/],
    [JSON.stringify({ ...saved, version: 2 }), /newer Tandem/],
  ] as const) {
    writeFileSync(pinFile(project, "org/sized"), text);
    assert.match(planStack(loadFile(stack)).findings[0]?.message ?? "", remedy);
  }
});
