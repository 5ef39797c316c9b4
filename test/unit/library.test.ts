// The components as a user's program calls them, under Pulumi's mocks.
import assert from "node:assert/strict";
import { test } from "node:test";
import * as k8s from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";
import {
  DevicePlugin,
  Etcd,
  Nats,
  NodePool,
  planSettings,
  ServingGraph,
  ServingStack,
} from "../../components/index.ts";
import { planResolved } from "../../components/inputs/plan.ts";
import { resolveInputs } from "../../components/inputs/resolve.ts";
import { reveal } from "../../components/sdk/values.ts";
import { packageSchema } from "../../components/package/schema.ts";
import { missingSecretText } from "../../components/stack/secrets.ts";
import { stackSchema } from "../../settings/stack/schema.ts";
import { processOf } from "../support/planned.ts";

const image = "registry.example.com/dynamo:1.4.2";
const gaudi = { accelerator: "gaudi3", nodes: ["one"] };
const chat = { model: "Qwen/Qwen3-0.6B", image };
const settingsWith = (graph) => ({ pools: { gaudi }, graphs: { chat: { ...chat, ...graph } } });
const quiet = { inspectCluster: false };

/** The Kubernetes objects of a program, which returns the components that it makes. */
async function objectsOf(program, preview = false) {
  const objects = [];
  const newResource = ({ name, type, inputs }) => {
    if (type.startsWith("kubernetes:")) objects.push(inputs);
    return { id: name, state: { ...inputs, result: "unset", status: {} } };
  };
  await pulumi.runtime.setMocks({ newResource, call: () => ({}) }, "own", "test", preview);
  await Promise.all(program().map((component) => component.getData()));
  await pulumi.runtime.disconnect();
  return objects;
}

const isWorker = ({ metadata }) => metadata.labels?.["tandem/role"] === "worker";
const titles = (objects, kind) =>
  objects
    .filter((each) => each.kind === kind)
    .map(({ metadata }) => [metadata.namespace ?? [], metadata.name].flat().join("/"))
    .sort();

const workerOf = async (graph, preview = false) =>
  (await objectsOf(() => [new ServingStack("llm", { settings: settingsWith(graph), ...quiet })], preview)).find(
    isWorker,
  );

/** What a cluster needs of any set of objects: no name twice, and nothing named that is not there. */
function assertWhole(objects, namespaces = []) {
  const ids = objects.map(({ kind, metadata }) => `${kind} ${metadata.namespace}/${metadata.name}`);
  assert.deepEqual(
    ids.filter((id, index) => ids.indexOf(id) !== index),
    [],
  );
  const known = [...titles(objects, "Namespace"), ...namespaces];
  for (const { metadata, spec } of reveal(objects)) {
    assert.ok(!metadata.namespace || known.includes(metadata.namespace), `${metadata.name} has no namespace.`);
    const named = (kind, name) =>
      reveal(objects).find(
        (each) => each.kind === kind && each.metadata.name === name && each.metadata.namespace === metadata.namespace,
      );
    const { containers = [], volumes = [], resourceClaims = [] } = spec?.template?.spec ?? {};
    for (const { name, key } of containers.flatMap(({ env = [] }) =>
      env.flatMap(({ valueFrom }) => valueFrom?.secretKeyRef ?? []),
    ))
      assert.ok(named("Secret", name)?.stringData[key], `${metadata.name} lacks ${name}/${key}.`);
    for (const { configMap } of volumes) assert.ok(!configMap || named("ConfigMap", configMap.name), metadata.name);
    for (const claim of resourceClaims)
      assert.ok(named("ResourceClaimTemplate", claim.resourceClaimTemplateName), metadata.name);
  }
}

test("Outputs give the very pods that their values would", async () => {
  const values = (late, bucket) => ({
    image: late(image),
    env: { BUCKET: Promise.resolve(bucket) },
    podLabels: late({ team: "ml" }),
    mounts: { "/data": { claim: late("data") } },
    pod: { serviceAccountName: late("reader") },
    worker: { args: late(["--seed", late("7")]) },
  });
  const plain = await workerOf({ ...values((value) => value, ""), env: { BUCKET: "models" } });
  assert.deepEqual(await workerOf(values(pulumi.output, "models")), plain);
  assert.notEqual((await workerOf(values(pulumi.output, "other"))).metadata.name, plain.metadata.name);
});

test("a secret Output stays secret in the pods, and in a refusal", async () => {
  const { spec, ...rest } = await workerOf({
    env: { TOKEN: pulumi.secret("hunter2"), DB: pulumi.secret("pg://a:b@db") },
  });
  assert.ok(pulumi.runtime.isRpcSecret(spec));
  assert.match(JSON.stringify(reveal(spec)), /pg:\/\/a:b@db.*hunter2/);
  assert.doesNotMatch(JSON.stringify(rest), /hunter2/);
  const resolved = await resolveInputs(settingsWith({ args: [pulumi.secret("--hunter2")] }), stackSchema).resolved;
  assert.throws(
    () => planResolved(resolved, { settings: resolved.values }),
    ({ message }) => /has no flag \[secret\]/.test(message) && !/hunter2/.test(message),
  );
  await assert.rejects(
    resolveInputs(settingsWith({ servedName: pulumi.secret("a") }), stackSchema).resolved,
    /servedName \[output\]/,
  );
});

test("an Output where a secret is named is the secret, and goes to a Secret alone", async () => {
  const args = {
    ...chat,
    pools: { gaudi },
    huggingFace: { token: pulumi.output("hunter2") },
    secretEnv: { A: pulumi.secret("hunter3") },
  };
  const objects = await objectsOf(() => [new ServingGraph("chat", { ...args, ...quiet })]);
  assertWhole(objects);
  const holders = objects.filter((each) => /hunter/.test(JSON.stringify(each)));
  assert.deepEqual(
    holders.map(({ kind, stringData }) => [kind, pulumi.runtime.isRpcSecret(stringData)]),
    [["Secret", true]],
  );
});

test("a preview goes on where values are not known yet", async () => {
  const unknown = pulumi.output(pulumi.unknown);
  const graph = { image: unknown, model: unknown, args: ["--seed", unknown], env: unknown, pod: { priority: unknown } };
  assert.ok(await workerOf(graph, true));
  const existing = { etcd: { existing: { endpoints: unknown } }, nats: { existing: { url: unknown } } };
  const objects = await objectsOf(
    () => [new ServingGraph("chat", { ...chat, ...existing, pools: { gaudi }, namespace: unknown, ...quiet })],
    true,
  );
  assert.ok(objects.some(isWorker));
});

test("an Output that would decide what exists is refused by name", async () => {
  const refused = {
    topology: "2A",
    engine: "mocker",
    apiKeys: ["a"],
    tensorParallel: 2,
    components: {},
    modelConfig: "a",
  };
  for (const [key, value] of Object.entries(refused))
    assert.throws(
      () => resolveInputs(settingsWith({ [key]: pulumi.output(value) }), stackSchema),
      new RegExp(`graphs.chat.${key} \\[output\\]`),
    );
  assert.throws(
    () => resolveInputs({ pools: { a: { nodes: [pulumi.output("a")] } } }, stackSchema),
    /pools.a.nodes.0 \[output\]/,
  );
  assert.throws(() => planSettings(settingsWith({ image: pulumi.output(image) })), /graphs\.chat\.image \[output\]/);
  await objectsOf(() => {
    assert.throws(() => new Etcd("a", { members: pulumi.output(3) }), /members \[output\]/);
    assert.throws(() => new Nats("a", { server: 3 }), /no argument server. Did you mean servers\?/);
    return [];
  });
});

const alone = {
  Etcd: [() => new Etcd("store", { members: 3, ...quiet }), "StatefulSet"],
  Nats: [() => new Nats("myBus", quiet), "StatefulSet"],
  NodePool: [() => new NodePool("gaudi", { ...gaudi, ...quiet }), "DaemonSet"],
  DevicePlugin: [() => new DevicePlugin("arc", { accelerator: "b60", selector: { a: "b" }, ...quiet }), "DaemonSet"],
  ServingGraph: [() => new ServingGraph("chat", { ...chat, pools: { gaudi }, ...quiet }), "Job"],
};

for (const [name, [create, kind]] of Object.entries(alone)) {
  test(`${name} alone makes all that it needs`, async () => {
    const objects = await objectsOf(() => [create()]);
    assert.ok(titles(objects, kind).length > 0);
    assertWhole(objects);
  });
}

test("two graphs share a namespace, a pool, etcd and NATS", async () => {
  const objects = await objectsOf(() => {
    const namespace = new k8s.core.v1.Namespace("llm", { metadata: { name: "llm" } }).metadata.name;
    const [etcd, nats] = [new Etcd("dynamo", { namespace, ...quiet }), new Nats("dynamo", quiet)];
    const pools = { cards: new NodePool("gaudi", { ...gaudi, allocation: "dra", ...quiet }) };
    return ["one", "two"].map((name) => new ServingGraph(name, { ...chat, namespace, etcd, nats, pools, ...quiet }));
  });
  assertWhole(objects);
  assert.equal(titles(objects, "StatefulSet").length, 2);
  const [node] = objects.filter(({ kind }) => kind === "Node");
  const workers = objects.filter(isWorker).map(({ spec }) => spec.template.spec);
  assert.deepEqual(
    workers.map(({ nodeSelector }) => nodeSelector),
    [node.metadata.labels, node.metadata.labels],
  );
  const { env } = processOf(workers[0].containers[0]);
  for (const title of titles(objects, "StatefulSet"))
    assert.ok(
      `${env.ETCD_ENDPOINTS} ${env.NATS_SERVER}`.includes(`${title.split("/").reverse().join(".")}.svc`),
      title,
    );
});

test("two stacks in one program have a namespace each, and the first the usual one", async () => {
  const settings = { graphs: { chat: { engine: "mocker", model: "a/b" } } };
  const objects = await objectsOf(() => [
    new ServingStack("one", { settings, ...quiet }),
    new ServingStack("two", { settings, ...quiet }),
  ]);
  assert.deepEqual(titles(objects, "Namespace"), ["tandem-test", "tandem-test-two"]);
  assertWhole(objects);
});

test("a plan is no argument, and the refusal leads to the steps", async () => {
  await objectsOf(() => {
    const plan = planSettings(settingsWith({}));
    assert.throws(() => new ServingStack("llm", { plan }), /has no argument plan.*CHANGELOG\.md/);
    return [];
  });
});

test("a secret that the argument lacks is named, unless the name looks like a token", () => {
  assert.match(
    missingSecretText({ entry: "hub", path: "huggingFace.token" }),
    /huggingFace\.token .*\n.*no entry hub\./,
  );
  assert.doesNotMatch(missingSecretText({ entry: "hf_abcdef", path: "huggingFace.token" }), /abcdef/);
});

test("what Pulumi searches for unknowns under a component does not hold the stack's objects or its plan", async () => {
  let stack;
  await objectsOf(() => [(stack = new ServingStack("llm", { settings: settingsWith({}), ...quiet }))]);
  const found = new Set([stack]);
  for (const each of found)
    for (const value of Object.values(each)) if (value && typeof value === "object") found.add(value);
  assert.ok(![...found].some((each) => each instanceof k8s.apps.v1.Deployment || Object.hasOwn(each, "cardsUsed")));
});

test("a package that Pulumi has cloned leaves its version to Pulumi, and a folder states its own", () => {
  const versionIn = (folder) => packageSchema("0.1.0", folder).version;
  for (const version of ["0.0.0-x97ba609643b7a278edcb5871ebb7b70a61c5ea95", "0.2.0"])
    assert.equal(versionIn(`/home/me/.pulumi/plugins/resource-git.test_acme_tandem.git-v${version}`), undefined);
  assert.equal(versionIn("/home/me/node_modules/pulumi-tandem"), "0.1.0");
});
