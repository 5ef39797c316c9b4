// A stack of the first release through its upgrade, drift, protection and a handover. nightly/ has every kind of each.
import assert from "node:assert/strict";
import { join } from "node:path";
import { before, test } from "node:test";
import { images } from "../../catalog/images.ts";
import { attempt, eventually, LiveStack, mockerGraph, succeed, untilDrained } from "../support/live-stack.ts";
import { streamChat } from "../support/load.ts";
import { assertUpgrades, firstRelease, upWithRelease } from "../support/releases.ts";

const graphs = { chat: mockerGraph({ startupTimeout: "10m" }) };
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
  stack = await LiveStack.create("second-day", { graphs, cache: { claim: "models", size: "1Gi" } });
  await upWithRelease(stack, firstRelease);
  chat = await stack.endpoint("chat");
});

test("an upgrade from the first release keeps addresses, keys, the cache and etcd, and fails no request", (t) =>
  assertUpgrades(t, stack, [chat]));

test("a preview then shows no changes, also where KUBECONFIG is another list of files", async () => {
  const env = { KUBECONFIG: `${join(stack.folder, "absent")}:${process.env.KUBECONFIG}` };
  const preview = await succeed(stack.command("preview", "--expect-no-changes"), { cwd: stack.folder, env });
  assert.match(preview, /\d+ unchanged/);
  assert.doesNotMatch(preview, /unreachable/);
});

test("a stranger's pod with the labels of the graph's proxy is in no Service, and cannot reach the frontend", async () => {
  const [[proxy], [frontend]] = [await stack.pods("proxy"), await stack.pods("frontend")];
  // Policies take a moment to learn of a pod, so it reports until the frontend is closed to it and the proxy open.
  const script = `
    const reach = (host) => new Promise((done) => require("net").connect({ host, port: 8000, timeout: 5000 })
      .on("connect", () => done(true)).on("error", () => done(false)).on("timeout", () => done(false)));
    (async () => {
      for (let round = 0; round < 600; round++) {
        console.log(await reach("${proxy.status.podIP}"), await reach("${frontend.status.podIP}"));
        await new Promise((done) => setTimeout(done, 500));
      }
    })();`;
  const labels = "--labels=app.kubernetes.io/instance=chat,app.kubernetes.io/component=proxy";
  const { securityContext } = proxy.spec;
  const main = {
    name: "main",
    image: images.node,
    command: ["node", "-e", script],
    securityContext: proxy.spec.containers[0].securityContext,
  };
  const overrides = JSON.stringify({ spec: { securityContext, containers: [main], terminationGracePeriodSeconds: 0 } });
  await stack.kubectl("run", "stranger", `--image=${images.node}`, labels, `--overrides=${overrides}`);
  await stack.kubectl("wait", "pod/stranger", "--for=condition=Ready", "--timeout=240s");
  const reports = await eventually("ten reports", async () => {
    const lines = (await stack.kubectl("logs", "stranger")).trim().split("\n");
    return lines.length >= 10 && lines;
  });
  assert.equal(reports.at(-1), "true false");
  const endpoints = await stack.kubectl("get", "endpointslices", "--output=jsonpath={..targetRef.name}");
  assert.ok(endpoints.includes(proxy.metadata.name) && !endpoints.includes("stranger"), endpoints);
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
  await untilDrained(stack.namespace);
  assert.equal(
    await stack.kubectl("get", "configmap/somebodys", "persistentvolumeclaim/models", "--output=name"),
    "configmap/somebodys\npersistentvolumeclaim/models\n",
  );
  assert.equal(await stack.kubectl("get", "deployments,services,secrets", "--output=name"), "");
  assert.match(await stack.failedUp({ existingNamespace: undefined }), /\[foreign-namespace\]/);
  await succeed(["kubectl", "delete", "namespace", stack.namespace, "--wait=false"]);
});
