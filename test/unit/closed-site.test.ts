import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";
import { parseAllDocuments, stringify } from "yaml";
import { briefly, planWith, podOf, processOf, settingsWith, writeFiles } from "../support/planned.ts";

const tandem = (...args) =>
  execFileSync(process.execPath, ["cli/tandem.js", ...args], { encoding: "utf8", stdio: "pipe" });
const registry = { mirror: "harbor.corp.example/mirror", pythonIndex: "https://pypi.corp.example/simple" };
const closed = { offline: true, registry, s3: { endpoint: "https://minio.corp.example" } };
const own = { image: null, model: "s3://models/a" };

test("tandem images lists just the images that the components render, and each container has requests and a limit", () => {
  const full = settingsWith({
    graph: { ...own, memoryLimit: "500Gi", scale: { max: "2P2D" } },
    stack: {
      ...closed,
      monitoring: { namespace: "watch" },
      endpoint: { teams: { a: {} } },
      podLabels: { "cost-center": "a" },
    },
  });
  const file = writeFiles({ "full.yaml": stringify(full) });
  const pods = parseAllDocuments(tandem("render", file))
    .map((document) => document.toJS())
    .flatMap(({ spec }) => spec?.template ?? spec?.jobTemplate?.spec.template ?? []);
  const containers = pods.flatMap(({ spec }) => [...(spec.initContainers ?? []), ...spec.containers]);
  const { images, wheels, models } = JSON.parse(tandem("images", file, "--json"));
  assert.deepEqual(new Set(images.map(({ target }) => target)), new Set(containers.map(({ image }) => image)));
  assert.ok(
    images.length > 5 &&
      images.every(({ source, target }) => !source.startsWith("harbor") && target.startsWith(registry.mirror)),
  );
  assert.deepEqual([wheels.some(({ name }) => name === "ai-dynamo"), models], [true, [{ model: own.model }]]);
  for (const { metadata } of pods) assert.equal(metadata.labels["cost-center"], "a");
  for (const { name, resources } of containers)
    assert.ok(resources.requests.cpu && resources.requests.memory && resources.limits.memory, name);
});

test("the list does not wait for secrets, which are set inside the site", () => {
  const config = { "tandem:extends": "site.yaml" };
  const site = settingsWith({ graph: own, stack: { ...closed, huggingFace: { token: "hub" } } });
  const file = writeFiles({ "Pulumi.site.yaml": stringify({ config }), "site.yaml": stringify(site) });
  assert.deepEqual(JSON.parse(tandem("images", file, "--json")).models, [{ model: own.model }]);
});

test("offline refuses each way out, at its setting", () => {
  const refused = (graph, stack = {}) =>
    briefly(planWith({ graph: { ...own, ...graph }, stack: { ...closed, ...stack } })).filter((each) =>
      each.includes("offline"),
    );
  assert.deepEqual(refused({}), []);
  assert.deepEqual(refused({ model: "Qwen/Qwen3-0.6B" }, { huggingFace: { mirror: "https://hub.corp.example" } }), []);
  const sidecar = { pod: { containers: [{ name: "shipper", image: "fluent/fluent-bit:4" }] } };
  const draft = ["--speculative-config", '{"model": "a/b", "num_speculative_tokens": 2}'];
  const cases = [
    ["model graphs.chat.model", { model: "Qwen/Qwen3-0.6B" }],
    ["model graphs.chat.model", {}, { s3: {} }],
    ["model graphs.chat.args", { args: draft }],
    ["image graphs.chat.image", { model: "oci://ghcr.io/a/b:1" }],
    ["image graphs.chat.image", { image: "nvcr.io/a/b:1.4.2" }],
    ["image etcd.pod", {}, { etcd: sidecar }],
    ["image registry.mirror", {}, { registry: { ...registry, mirror: "docker.io/me" } }],
    ["wheels registry.pythonIndex", {}, { registry: { ...registry, pythonIndex: "https://pypi.org/simple" } }],
  ];
  for (const [finding, graph, stack] of cases)
    assert.deepEqual([...new Set(refused(graph, stack))], [`error offline-${finding}`]);
});

test("every engine loads own weights from the folder that its step fills, and gets no credentials", () => {
  const s3 = { role: "arn:aws:iam::123456789012:role/weights" };
  for (const engine of ["vllm", "vllm-serve", "vllm-swap", "mocker"]) {
    const graph = {
      ...own,
      engine,
      topology: "1A",
      ...(engine === "vllm-swap" && { swapModels: { b: "s3://models/b" } }),
    };
    const { spec, main, argv, annotations } = podOf({ graph, stack: { s3 } }, "worker");
    const step = spec.initContainers.find(({ name }) => name === "weights");
    for (const { view } of JSON.parse(processOf(step).argv[3]).sources)
      assert.ok(JSON.stringify([argv, annotations]).includes(view), engine);
    assert.match(JSON.stringify(step), /s3-token/);
    assert.doesNotMatch(JSON.stringify(main), /s3-token|AWS_/);
  }
});

test("a pool that a small embedder fills is offered processors", () => {
  const graphs = { embed: { engine: "vllm-serve", model: "intfloat/e5-small-v2" } };
  const { findings } = planWith({ pool: { nodes: ["one"], cardsPerNode: 2 }, stack: { graphs } });
  assert.match(
    findings.find(({ rule }) => rule === "pool-capacity").message,
    /accelerator: cpu, and name it in graphs.embed.pool/,
  );
});
