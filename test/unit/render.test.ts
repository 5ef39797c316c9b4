import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { test } from "node:test";
import { parseAllDocuments, stringify } from "yaml";
import type { KubernetesObject } from "../../components/program/render.ts";
import type { Container, PodTemplate } from "../../plan/types/pods.ts";
import { assertHas, processOf, settingsWith, writeFiles } from "../support/planned.ts";

const render = (file: string) => spawnSync(process.execPath, ["cli/tandem.js", "render", file], { encoding: "utf8" });

const texts = [
  "$(HOME)",
  "$$",
  "a 'b' \"c\" `d`; e",
  "one\n---\ntwo: #",
  "on",
  "1.10",
  "0o17",
  "1_000",
  "null",
  "",
  "日本",
];
const env = Object.fromEntries(texts.map((text, index) => [`TEXT_${index}`, text]));
const cipher = "v1:ciphertext";
const settings = settingsWith({
  graph: {
    args: texts,
    env,
    proxy: { podLabels: { team: "ml" }, podAnnotations: env },
    secretEnv: { STORE_KEY: "store" },
  },
  stack: {
    allow: ["unknown-flag"],
    huggingFace: { token: "hub" },
    registry: { credentials: "pull" },
    secrets: { hub: { secure: cipher }, store: { secure: cipher }, pull: { secure: cipher } },
  },
});
const config = Object.fromEntries(Object.entries(settings).map(([key, value]) => [`tandem:${key}`, value]));

// One run serves the tests below, as loading Pulumi's SDK takes seconds. Kubernetes reads YAML 1.1.
const { status, stdout, stderr } = render(writeFiles({ "Pulumi.lab.yaml": stringify({ config }) }));
const objects = parseAllDocuments(stdout, { version: "1.1" }).map((document) => document.toJS() as KubernetesObject);
const workloads = objects.flatMap(({ metadata, spec }) => {
  const { template } = (spec ?? {}) as { template?: PodTemplate };
  return template ? [{ labels: metadata.labels ?? {}, template }] : [];
});
const component = "app.kubernetes.io/component";

test("every workload and its pods carry the contract's labels", () => {
  assertHas({ status, stderr }, { status: 0, stderr: "" });
  const inGraph = ["frontend", "prefill", "decode", "proxy", "release"];
  const found = new Set(workloads.map(({ labels }) => labels[component]));
  assert.deepEqual(found, new Set([...inGraph, "etcd", "nats", "device-plugin"]));
  for (const { labels, template } of workloads) {
    assert.equal(template.metadata.labels[component], labels[component]);
    for (const each of inGraph.includes(labels[component] ?? "") ? [labels, template.metadata.labels] : []) {
      assertHas(each, { "app.kubernetes.io/instance": "chat" });
    }
  }
});

test("the engine's container is main, has no shell, and gets users' text as typed", () => {
  const decode = workloads.find(({ labels }) => labels[component] === "decode");
  const main = decode?.template.spec.containers.find(({ name }) => name === "main") as Container;
  const started = processOf(main);
  assert.deepEqual(main.command, ["python3", "-m", "dynamo.vllm"]);
  assert.deepEqual(started.argv.slice(-texts.length), texts);
  assertHas(started.env, { ...env, HF_TOKEN: "<tandem-secrets/hub>", STORE_KEY: "<tandem-secrets/store>" });
});

test("the proxy's pods get a user's labels and annotations", () => {
  const { metadata } = workloads.find(({ labels }) => labels[component] === "proxy")?.template ?? {};
  assertHas(metadata?.labels, { team: "ml" });
  assertHas(metadata?.annotations, env);
});

test("Secrets keep their keys and lose their values", () => {
  const secrets = objects.filter(({ kind }) => kind === "Secret");
  assert.deepEqual(secrets.find(({ metadata }) => metadata.name === "tandem-secrets")?.stringData, {
    hub: "",
    store: "",
  });
  for (const { data, stringData = {} } of secrets) {
    assert.deepEqual([data, Object.values(stringData as object).join("")], [undefined, ""]);
  }
  assert.ok(!stdout.includes(cipher));
  assert.doesNotMatch(stdout, /-----BEGIN/);
});

test("bad settings render nothing", () => {
  const run = render(writeFiles({ "lab.yaml": "grafs: {}" }));
  assertHas(run, { status: 1, stdout: "" });
  assert.match(run.stderr, /^error \S+lab.yaml:1 grafs \[unknown-key\]\n.*Did you mean graphs\?$/m);
});
