// Weights from MinIO, under an admission policy such as companies have.
import assert from "node:assert/strict";
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { nodeAddress } from "../../dev/sandbox/cluster/addresses.ts";
import { loadRclone } from "../../dev/sandbox/images.ts";
import { currentSandbox } from "../../dev/sandbox/state.ts";
import { startStore } from "../../dev/sandbox/store.ts";
import { attempt, componentOf, eventually, LiveStack, mockerGraph, succeed } from "../support/live-stack.ts";
import { streamChat } from "../support/load.ts";

const demands = [
  'object.metadata.?labels["cost-center"].hasValue() && object.metadata.?annotations["example.com/owner"].hasValue()',
  `(object.spec.containers + object.spec.?initContainers.orValue([])).all(each, each.resources.?limits["memory"].hasValue()
    && ["cpu", "memory"].all(name, each.resources.?requests[name].hasValue()))`,
];
const named = { apiVersion: "admissionregistration.k8s.io/v1", metadata: { name: "company-rules" } };
const matchConstraints = {
  namespaceSelector: { matchLabels: { "kubernetes.io/metadata.name": "tandem-own-site" } },
  resourceRules: [{ apiGroups: [""], apiVersions: ["v1"], operations: ["CREATE"], resources: ["pods"] }],
};
const policy = [
  {
    ...named,
    kind: "ValidatingAdmissionPolicy",
    spec: { matchConstraints, validations: demands.map((expression) => ({ expression })) },
  },
  {
    ...named,
    kind: "ValidatingAdmissionPolicyBinding",
    spec: { policyName: "company-rules", validationActions: ["Deny"] },
  },
];
const withPolicy = (verb) =>
  succeed(["kubectl", verb, "--filename=-"], { input: policy.map((each) => JSON.stringify(each)).join("\n") });

let stack;
let store;
const patched = { pod: { containers: [{ name: "main", env: [{ name: "PATCHED", value: "yes" }] }] } };

before(async () => {
  [stack, store] = await Promise.all([
    LiveStack.create("own-site"),
    startStore(nodeAddress),
    loadRclone(),
    withPolicy("apply"),
  ]);
  const { models } = JSON.parse(readFileSync(join(currentSandbox(), "toolchain.json"), "utf8"));
  await store.rclone("copy", "--exclude=*.safetensors", models[0].folder, "store:models/smol");
  cpSync(store.caFile, join(stack.folder, "store.pem"));
  for (const [name, value] of Object.entries(store.keys))
    await stack.pulumi("config", "set", "--secret", "--path", `tandem:secrets.${name}`, value);
  await stack.up({
    s3: {
      endpoint: store.endpoint,
      caFile: "store.pem",
      accessKeyId: "AWS_ACCESS_KEY_ID",
      secretAccessKey: "AWS_SECRET_ACCESS_KEY",
    },
    // Tandem finds its own objects by the second label.
    podLabels: { "cost-center": "ml-42", "app.kubernetes.io/part-of": "search" },
    podAnnotations: { "example.com/owner": "ml" },
    etcd: patched,
    nats: patched,
    jobs: patched,
    endpoint: { teams: { search: {} }, ...patched },
    graphs: { chat: mockerGraph({ model: "s3://models/smol", topology: "1A" }) },
  });
});

after(async () => {
  await store.stop();
  await stack.destroy();
  await withPolicy("delete");
});

test("every kind of pod is admitted and patched, and only the download has the store's key", async () => {
  assert.equal(await streamChat(await stack.teamEndpoint("search", "s3://models/smol")), undefined);
  await stack.kubectl("create", "job", "round", "--from=cronjob/chat-round");
  await eventually("the round's pod to be admitted", async () => (await stack.pods("round"))[0], 120);
  const [{ spec }] = await stack.pods("proxy");
  const input = JSON.stringify({
    apiVersion: "v1",
    kind: "Pod",
    metadata: { name: "plain", namespace: stack.namespace },
    spec,
  });
  const plain = await attempt(["kubectl", "create", "--dry-run=server", "--filename=-"], { input });
  assert.match(plain.output, /company-rules/);

  const pods = await stack.list("pods");
  const having = (variable) =>
    pods.flatMap((pod) =>
      [...(pod.spec.initContainers ?? []), ...pod.spec.containers]
        .filter(({ env = [] }) => env.some(({ name }) => name === variable))
        .map(({ name }) => `${componentOf(pod)} ${name}`),
    );
  const kinds = ["endpoint", "endpoint-check", "etcd", "nats", "release", "round"];
  assert.deepEqual(new Set(having("PATCHED")), new Set(kinds.map((kind) => `${kind} main`)));
  assert.deepEqual(having("AWS_SECRET_ACCESS_KEY"), ["worker weights"]);
  await stack.pulumi("preview", "--expect-no-changes", "--diff");
});

test("a file that changes in the store keeps a new worker from starting, and status names it", async () => {
  writeFileSync(join(stack.folder, "vocab.json"), "{}");
  await store.rclone("copy", join(stack.folder, "vocab.json"), "store:models/smol");
  await stack.kubectl("delete", "pod", "--selector=app.kubernetes.io/component=worker", "--wait=false");
  const reason = /The file vocab.json of s3:\/\/models\/smol has 2 bytes/;
  await eventually("status to name the file", async () => reason.test((await stack.tandem("status")).output), 90);
});
