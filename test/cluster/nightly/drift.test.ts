// Each kind of object that a stack owns is deleted or edited in turn, and a plain up must bring it back.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { parse, parseAllDocuments, stringify } from "yaml";
import { attempt, eventually, LiveStack, mockerGraph, succeed } from "../../support/live-stack.ts";
import { streamChat } from "../../support/load.ts";

const expose = { type: "Ingress", host: "drift.example.com", tlsSecret: "tls" };
const settings = {
  cache: { claim: "models", size: "1Gi" },
  graphs: { chat: mockerGraph({ topology: "1A", expose, proxy: { replicas: 2 } }) },
};
const stack = await LiveStack.create("drift", settings);
const declared = parseAllDocuments((await stack.tandem("render")).stdout).map((each) => each.toJS());
let apiKey;

async function assertWhole() {
  // As an Ingress controller would. The sandbox has none, and a refresh takes an Ingress with no address for unhealthy.
  const address = JSON.stringify({ status: { loadBalancer: { ingress: [{ ip: "192.0.2.1" }] } } });
  await stack.kubectl("patch", "ingress/chat", "--subresource=status", "--type=merge", `--patch=${address}`);
  const chat = await stack.endpoint("chat");
  assert.equal(chat.apiKey, apiKey);
  assert.equal(await streamChat(chat), undefined);
  // A repair's Job has a name of its own.
  const items = declared.filter(({ kind }) => kind !== "Job");
  await succeed(["kubectl", "get", "--filename=-"], {
    input: JSON.stringify({ apiVersion: "v1", kind: "List", items }),
  });
  await stack.pulumi("preview", "--expect-no-changes", "--diff");
}

before(async () => {
  await stack.up();
  ({ apiKey } = await stack.endpoint("chat"));
});
after(() => stack.destroy());

// Without these, pods cannot go on.
const vital = ["Deployment", "StatefulSet", "PersistentVolumeClaim", "Namespace"];
for (const kind of new Set(declared.map((each) => each.kind))) {
  test(`up brings back every ${kind}`, async () => {
    const healthy = await stack.lives("etcd,nats,frontend,worker");
    const names = declared.filter((each) => each.kind === kind).map(({ metadata }) => metadata.name);
    await stack.kubectl("delete", kind, ...(kind === "Job" ? ["--all"] : names), "--wait=false");
    // A claim goes only with the pods that use it.
    if (kind === "PersistentVolumeClaim")
      await stack.kubectl("delete", "pods", "--selector=tandem/role", "--wait=false");
    await stack.up();
    await assertWhole();
    // etcd has forgotten them all, and one that still answered would exit after the green up.
    const survivors = async () => (await stack.lives("frontend,worker")).filter((each) => healthy.includes(each));
    if (kind === "StatefulSet") assert.deepEqual(await survivors(), []);
    if (!vital.includes(kind)) assert.deepEqual(await stack.lives("etcd,nats,frontend,worker"), healthy);
  });
}

const worker = declared.find(({ metadata }) => metadata.labels?.["tandem/role"] === "worker").metadata.name;
const nats = declared.find(({ kind, metadata }) => kind === "StatefulSet" && /^nats/.test(metadata.name)).metadata.name;
const edits = {
  "a worker's image": ["set", "image", `deployment/${worker}`, "main=registry.example.com/none:1"],
  "a variable added to a worker": ["set", "env", `deployment/${worker}`, "ADDED=1"],
  "workers scaled up": ["scale", `deployment/${worker}`, "--replicas=2"],
  "the proxy scaled to 0": ["scale", "deployment/chat-proxy", "--replicas=0"],
  "NATS scaled to 0": ["scale", `statefulset/${nats}`, "--replicas=0"],
  "the live selector": ["patch", "service/chat-live", '--patch={"spec":{"selector":{"tandem/generation":"none"}}}'],
  "a key's value": ["patch", "secret/chat-keys", '--patch={"stringData":{"key.default":"other"}}'],
  "the Job's rights": ["patch", "role/chat-release", '--patch={"rules":[]}'],
};
for (const [what, command] of Object.entries(edits)) {
  test(`up undoes an edit: ${what}`, async () => {
    const [, object] = /(\w+\/[\w-]+)/.exec(command.join(" "));
    const content = async () => {
      const { spec, data, rules } = JSON.parse(await stack.kubectl("get", object, "--output=json"));
      return { spec, data, rules };
    };
    const earlier = await content();
    await stack.kubectl(...command);
    await stack.up();
    assert.deepEqual(await content(), earlier);
    await assertWhole();
  });
}

test("up --refresh repairs too, and leaves nothing to do", async () => {
  await stack.kubectl("delete", `deployment/${worker}`, "service/chat-live");
  await stack.pulumi("up", "--yes", "--refresh");
  await assertWhole();
  await stack.assertSettled();
});

test("a preview sees drift with the view role alone, and works with no cluster", async () => {
  await stack.kubectl("create", "serviceaccount", "reader");
  const subject = `--serviceaccount=${stack.namespace}:reader`;
  await succeed(["kubectl", "create", "clusterrolebinding", "drift-reader", "--clusterrole=view", subject]);
  const config = parse(await succeed(["kubectl", "config", "view", "--flatten", "--raw"]));
  config.users[0].user = { token: (await stack.kubectl("create", "token", "reader")).trim() };
  const KUBECONFIG = join(stack.folder, "reader");
  writeFileSync(KUBECONFIG, stringify(config));
  const preview = (file) => succeed(stack.command("preview"), { cwd: stack.folder, env: { KUBECONFIG: file } });
  assert.doesNotMatch(await preview(KUBECONFIG), /to (replace|create|delete)/);
  assert.match(await preview(join(stack.folder, "none")), /not checked against a cluster/);
  await stack.kubectl("scale", `deployment/${worker}`, "--replicas=0");
  assert.match(await preview(KUBECONFIG), /Graph chat is not as declared: chat-worker-\S+ has 0 replicas, not 1/);
  await succeed(["kubectl", "delete", "clusterrolebinding", "drift-reader"]);
});

test("a Job that is deleted as it runs is made again", async () => {
  const up = stack.startUp({ graphs: { chat: { ...settings.graphs.chat, topology: "2A" } } });
  await eventually("the Job to scale", async () => /2 worker/.test(await stack.shape("chat")));
  await stack.kubectl("delete", "jobs", "--all");
  const { code, output } = await up.done;
  assert.equal(code, 0, output);
  assert.match(output, /was deleted as it ran, and is made again/);
  assert.equal(await streamChat(await stack.endpoint("chat")), undefined);
  await stack.assertSettled();
});

test("a worker that cannot run again fails up with the cause", async () => {
  await stack.kubectl(
    "create",
    "quota",
    "none",
    "--hard=count/replicasets.apps=0,requests.ephemeral-storage=0,limits.cpu=0",
  );
  await stack.kubectl("delete", "pods", "--selector=tandem/role=worker");
  const { code, output } = await attempt(stack.command("up", "--yes", "--skip-preview"), { cwd: stack.folder });
  assert.notEqual(code, 0);
  assert.match(output, /quota/);
  await stack.kubectl("delete", "quota", "none");
});
