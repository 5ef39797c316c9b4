// One stack through drift, a killed up, protection and a handover. nightly/ has every kind of each.
import assert from "node:assert/strict";
import { before, test } from "node:test";
import { attempt, eventually, LiveStack, mockerGraph, succeed } from "../support/live-stack.ts";
import { streamChat } from "../support/load.ts";

const graphs = { chat: mockerGraph() };
let stack;
let chat;
const workload = async (role) => (await stack.list("deployments", `tandem/role=${role}`))[0].metadata.name;
const objects = () =>
  stack.kubectl(
    "get",
    "deployments,statefulsets,services,secrets,configmaps,jobs,networkpolicies,roles",
    "--output=name",
  );

before(async () => {
  stack = await LiveStack.create("second-day", {
    graphs,
    etcd: { volume: true },
    cache: { claim: "models", size: "1Gi" },
  });
});

test("after a first up that is killed as it waits, the same up finishes, with the pods that had started", async () => {
  const up = stack.startUp();
  await eventually("etcd's pod", async () => (await stack.pods("etcd").catch(() => [])).length > 0);
  await up.signal("SIGKILL");
  const [etcd] = await stack.pods("etcd");
  await stack.pulumi("cancel", "--yes");
  await stack.up();
  chat = await stack.endpoint("chat");
  assert.equal(await streamChat(chat), undefined);
  assert.equal((await stack.pods("etcd"))[0].metadata.uid, etcd.metadata.uid);
});

test("a plain up repairs what was scaled, deleted and edited, with the same key and no restart of the rest", async () => {
  const healthy = await stack.lives("etcd,nats,frontend,prefill");
  await stack.kubectl("scale", "deployment", await workload("decode"), "--replicas=0");
  await stack.kubectl("delete", "service/chat-live", "secret/chat-keys");
  await stack.kubectl("patch", "service/chat", '--patch={"spec":{"selector":{"app":"nothing"}}}');
  const { code, output } = await attempt(stack.command("preview", "--expect-no-changes"), { cwd: stack.folder });
  assert.notEqual(code, 0);
  assert.match(output, /Graph chat is not as declared/);

  await stack.up();
  assert.deepEqual(await stack.endpoint("chat"), chat);
  assert.equal(await streamChat(chat), undefined);
  assert.deepEqual(await stack.lives("etcd,nats,frontend,prefill"), healthy);
  await stack.assertSettled();
});

test("a protected stack's destroy deletes nothing, whatever its flags", async () => {
  await stack.up({ protect: true });
  const earlier = await objects();
  // The engine lists its own built-in provider once a program has read its outputs. It stands for nothing.
  const resources = async () =>
    JSON.parse(await stack.pulumi("stack", "export"))
      .deployment.resources.flatMap(({ type, urn }) => (type === "pulumi:providers:pulumi" ? [] : urn))
      .sort();
  const entries = await resources();
  for (const flags of [[], ["--continue-on-error"], ["--exclude-protected"]]) {
    const { output } = await attempt(stack.command("destroy", "--yes", "--skip-preview", ...flags), {
      cwd: stack.folder,
    });
    assert.match(output, /protected/);
    assert.deepEqual([await objects(), await resources()], [earlier, entries], output);
  }
  assert.equal(await streamChat(chat), undefined);
  await stack.up({ protect: undefined });
});

test("a namespace and a cache that are handed over outlive the up and the destroy, with all that they hold", async () => {
  await stack.kubectl("create", "configmap", "somebodys");
  const healthy = await stack.lives("etcd,frontend,prefill,decode");
  await stack.up({ existingNamespace: true, cache: { claim: "models" } });
  assert.deepEqual(await stack.lives("etcd,frontend,prefill,decode"), healthy);
  await stack.pulumi("preview", "--expect-no-changes", "--diff");
  await stack.destroy();
  assert.equal(
    await stack.kubectl("get", "configmap/somebodys", "persistentvolumeclaim/models", "--output=name"),
    "configmap/somebodys\npersistentvolumeclaim/models\n",
  );
  assert.equal(await stack.kubectl("get", "deployments,services,secrets", "--output=name"), "");
  assert.match(await stack.failedUp({ existingNamespace: undefined }), /\[foreign-namespace\]/);
  await succeed(["kubectl", "delete", "namespace", stack.namespace, "--wait=false"]);
});
