// A stack that the released version deployed, upgraded to this checkout under load.
import assert from "node:assert/strict";
import { mkdtempSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { before, test } from "node:test";
import { images } from "../../catalog/images.ts";
import { currentSandbox } from "../../dev/sandbox/state.ts";
import { checkout } from "../../dev/sandbox/tools/cache.ts";
import { eventually, LiveStack, mockerGraph, restartsOf, succeed } from "../support/live-stack.ts";
import { streamChat, withoutLoss } from "../support/load.ts";

const released = "bd92424";

/** A project with the released program and its Pulumi.yaml, on this checkout's packages. */
async function releasedProject() {
  const folder = mkdtempSync(join(currentSandbox(), `tandem-${released}-`));
  const archive = `${folder}.tar`;
  await succeed(["git", "archive", `--output=${archive}`, released], { cwd: checkout });
  await succeed(["tar", "--extract", `--file=${archive}`], { cwd: folder });
  symlinkSync(join(checkout, "node_modules"), join(folder, "node_modules"));
  return folder;
}

let stack;
let chat;

/** All that must outlast an upgrade. */
async function identity() {
  const { graphs, apiKeys } = await stack.outputs();
  const { url, publicUrl, service, model, generation, verified } = graphs.chat;
  const services = await stack.list("services");
  const pods = await stack.pods("frontend,prefill,decode,etcd,nats");
  return {
    outputs: { url, publicUrl, service, model, generation, verified, apiKeys },
    addresses: services.map(({ metadata, spec }) => [metadata.name, metadata.uid, spec.clusterIP]),
    pods: pods.map((pod) => [pod.metadata.name, pod.metadata.uid, restartsOf(pod)]),
  };
}

before(async () => {
  stack = await LiveStack.create("upgrade", { graphs: { chat: mockerGraph({ startupTimeout: "10m" }) } });
  const old = await releasedProject();
  await succeed(stack.command("up", "--yes", "--skip-preview", "--config-file", stack.file), { cwd: old });
  chat = await stack.endpoint("chat");
});

test("an upgrade keeps the addresses, the keys and every worker and etcd pod, and fails no request", async (t) => {
  const earlier = await identity();
  assert.equal(earlier.pods.length, 5);
  await withoutLoss(t, chat, async () => {
    await stack.up();
    const proxies = () => stack.list("pods", "app.kubernetes.io/component=proxy");
    await eventually("the old proxy to end", async () =>
      (await proxies()).every(({ metadata }) => !metadata.deletionTimestamp),
    );
    // The load's connections are older than the new selectors and policies, and this one is not.
    assert.equal(await streamChat(chat), undefined);
  });
  assert.deepEqual(await identity(), earlier);
});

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

test("the upgraded stack is destroyed whole", async () => {
  await stack.destroy();
  assert.equal(await stack.kubectl("get", "deployments,statefulsets,services,secrets,jobs", "--output=name"), "");
});
