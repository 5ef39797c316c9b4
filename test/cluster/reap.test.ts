// What `tandem reap` does with the namespaces that a destroy leaves, on the real API server.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { stringify } from "yaml";
import { fieldManagerOf } from "../../plan/reconcile/marks.ts";
import { connectWithKubeconfig, removeNamespace } from "../../operations/reap/namespaces.ts";
import { attempt, LiveStack, succeed } from "../support/live-stack.ts";

const stackName = "tandem/reaped";
const ours = { "app.kubernetes.io/part-of": "tandem" };
const object = (kind, metadata, rest = {}) => ({ apiVersion: "v1", kind, metadata, ...rest });
const claim = (metadata) =>
  object("PersistentVolumeClaim", metadata, {
    spec: { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Mi" } } },
  });

function apply(namespace, items, manager = "kubectl") {
  const flags = [`--namespace=${namespace}`, `--field-manager=${manager}`, "--filename=-", "--output=json"];
  return succeed(["kubectl", "apply", "--server-side", ...flags], {
    input: items.map((item) => stringify(item)).join("---\n"),
  });
}

async function isKept(name) {
  const found = await succeed(["kubectl", "get", "namespace", name, "--ignore-not-found", "--output=json"]);
  return found !== "" && JSON.parse(found).metadata.deletionTimestamp === undefined;
}

let namespaces = 0;

/** Fills a namespace that a destroyed stack has left, and gives what reap says of it. */
async function verdict(fill, { owner = stackName, cluster = {}, wasInState = true, isDestroyed = true } = {}) {
  const name = `reaped-${++namespaces}`;
  await apply(name, [object("Namespace", { name, labels: ours, annotations: { "tandem/stack": owner } })]);
  await succeed(["kubectl", "wait", `--namespace=${name}`, "--for=create", "--timeout=120s", "serviceaccount/default"]);
  await fill(name);
  const removal = { connect: connectWithKubeconfig, stack: stackName, isStillDestroyed: async () => isDestroyed };
  const said = await removeNamespace({ name, cluster, wasInState }, removal);
  assert.equal(await isKept(name), !said?.endsWith("is removed"), said);
  return said?.replace(`namespace ${name} is `, "");
}
const holding =
  (...items) =>
  (name) =>
    apply(name, items);
const nothing = () => {};
const leftByStack = (item) => (name) => apply(name, [item], fieldManagerOf(stackName));

test("a namespace goes that holds only events, what every namespace has, and what a killed up left", async () => {
  const bundle = object("ConfigMap", { name: "trust-bundle" });
  for (const each of ["default", "kube-public", "kube-node-lease"]) await apply(each, [bundle]);
  const said = await verdict(async (name) => {
    const event = object("Event", { name: "started" }, { involvedObject: { namespace: name } });
    await apply(name, [event, bundle, object("ConfigMap", { name: "istio-ca-root-cert" })]);
    await leftByStack(object("Secret", { name: "chat-keys", labels: ours }))(name);
  });
  assert.equal(said, "removed");
});

test("a namespace stays for a user's object of any kind, and names it", async () => {
  const version = { name: "v1", served: true, storage: true, schema: { openAPIV3Schema: { type: "object" } } };
  const names = { kind: "Note", plural: "notes" };
  const spec = { group: "example.com", scope: "Namespaced", names, versions: [version] };
  const definition = { name: "notes.example.com" };
  await apply("default", [
    object("CustomResourceDefinition", definition, { apiVersion: "apiextensions.k8s.io/v1", spec }),
  ]);
  await succeed(["kubectl", "wait", "--for=condition=Established", `crd/${definition.name}`, "--timeout=120s"]);
  const uid = await succeed(["kubectl", "get", "crd", definition.name, "--output=jsonpath={.metadata.uid}"]);
  const clusterWideOwner = {
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    uid,
    ...definition,
  };
  for (const item of [
    claim({ name: "data" }),
    object("Note", { name: "default" }, { apiVersion: "example.com/v1" }),
    object("ServiceAccount", { name: "deployer" }),
    object("Secret", { name: "copy-of-ours", labels: ours }),
    object("ConfigMap", { name: "of-an-operator", ownerReferences: [clusterWideOwner] }),
  ])
    assert.equal(await verdict(holding(item)), `kept, as it holds ${item.kind} ${item.metadata.name}`);
});

test("a namespace stays in any doubt", async () => {
  const secret = object("Secret", { name: "chat-keys", labels: ours });
  assert.equal(await verdict(nothing, { owner: "tandem/other" }), undefined);
  assert.equal(await verdict(nothing, { isDestroyed: false }), "kept, as the stack is up again");
  assert.equal(await verdict(leftByStack(secret), { wasInState: false }), "kept, as it holds Secret chat-keys");
  assert.match(await verdict(leftByStack(claim({ name: "models", labels: ours }))), /^kept, .*Claim models$/);

  // This user may delete a namespace, and may not see all that is in it.
  await succeed(["kubectl", "create", "clusterrole", "reaper", "--verb=get,delete", "--resource=namespaces"]);
  for (const role of ["reaper", "view"])
    await succeed([
      "kubectl",
      "create",
      "clusterrolebinding",
      `reaper-${role}`,
      `--clusterrole=${role}`,
      "--user=reaper",
    ]);
  const config = JSON.parse(await succeed(["kubectl", "config", "view", "--raw", "--flatten", "--output=json"]));
  config.users[0].user.as = "reaper";
  const cluster = { kubeconfig: JSON.stringify(config) };
  assert.match(await verdict(nothing, { cluster }), /^kept, as its \w+ could not be listed \(403\)$/);
});

test("reap keeps a user's claim, also in a state from before namespaces were retained, and comes back", async () => {
  const stack = new LiveStack("reaped");
  // A backend of its own, so that reap sees no other test's stacks. Only the state has the way to the cluster.
  const env = { PULUMI_BACKEND_URL: `file://${stack.folder}` };
  const run = (command, options = {}) => succeed(command, { cwd: stack.folder, env, ...options });
  const reap = (more, ...flags) =>
    run(["node", "cli/tandem.js", "reap", "--yes", ...flags], { env: { ...env, ...more } });
  await run(["pulumi", "stack", "init", stack.name]);
  const input = await succeed(["kubectl", "config", "view", "--raw", "--flatten"]);
  await run(stack.command("config", "set", "--secret", "--path", "tandem:secrets.cluster").slice(0, -1), { input });
  stack.set({ ttl: "1s", cluster: { kubeconfig: "cluster" }, allow: ["empty-stack"], pools: {} });
  await run(stack.command("up", "--yes", "--skip-preview"));
  const state = join(stack.folder, "state.json");
  await run(stack.command("stack", "export", "--file", state));
  writeFileSync(state, readFileSync(state, "utf8").replaceAll('"retainOnDelete": true', '"retainOnDelete": false'));
  await run(stack.command("stack", "import", "--file", state));
  await apply(stack.namespace, [claim({ name: "data" })]);

  const first = await reap({ KUBECONFIG: "/dev/null" }, `--now=${stack.name}`);
  assert.match(first, /^reaped: destroyed\nreaped: namespace tandem-reaped is kept, as it holds \w+Claim data$/m);
  assert.ok(await isKept(stack.namespace));
  await stack.kubectl("delete", "persistentvolumeclaim", "data");
  assert.match(await reap({}), /^reaped: namespace tandem-reaped is removed$/m);
  assert.equal(await isKept(stack.namespace), false);
  assert.equal((await attempt(["node", "cli/tandem.js", "reap", "--now=absent"], { cwd: stack.folder, env })).code, 1);
});
