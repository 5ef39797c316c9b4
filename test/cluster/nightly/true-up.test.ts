// One stack with an endpoint and two graphs, through all that could make an `up` or a `destroy` say what is not so.
import assert from "node:assert/strict";
import { mkdtempSync } from "node:fs";
import { join } from "node:path";
import { before, test } from "node:test";
import { advertiseCards } from "../../../dev/sandbox/cards.ts";
import { attempt, eventually, LiveStack, mockerGraph, succeed } from "../../support/live-stack.ts";
import { streamChat } from "../../support/load.ts";

const graph = (servedName, more = {}) => mockerGraph({ topology: "1A", servedName, startupTimeout: "5m", ...more });
const good = { chat: graph("chat"), other: graph("other") };
const crashing = graph("other", { args: ["--no-such-flag"] });
const pools = { cards: { accelerator: "max1100", nodes: ["node1"], cardsPerNode: 1, installPlugins: false } };

let stack;
const run = (target, ...args) => attempt(target.command(...args), { cwd: target.folder });
const isRefused = async (front) => /^401/.test((await streamChat(front, { tokens: 1 })) ?? "");
const endpointPod = () =>
  stack.kubectl("get", "deployment/tandem-endpoint", "--output=jsonpath={.spec.template.spec.volumes}");

before(async () => {
  stack = await LiveStack.create("true-up", { allow: ["unknown-flag"], etcd: { volume: true } });
  await stack.up({ endpoint: { teams: { search: {}, gone: {} } }, graphs: good });
});

test("a team is revoked, another is added and a graph is released in an up in which another graph fails", async () => {
  const earlier = await stack.outputs();
  const gone = await stack.teamEndpoint("gone", "chat");
  assert.equal(await streamChat(gone, { tokens: 1 }), undefined);
  const output = await stack.failedUp({
    endpoint: { teams: { search: {}, added: {} } },
    graphs: { chat: graph("chat", { maxNumSeqs: 8 }), other: crashing },
  });
  assert.match(output, /The release of graph other failed[^]*In effect:\s+The endpoint's keys, limits and weights/);
  assert.match(output, /Graph chat: generation \w+ is live\.\s+Not in effect:\s+Graph other: generation \w+ keeps/);
  assert.ok(await isRefused(gone));
  for (const model of ["chat", "other"])
    assert.equal(await streamChat(await stack.teamEndpoint("added", model), { tokens: 1 }), undefined);
  const { graphs, applied } = await stack.outputs();
  assert.notEqual(graphs.chat.generation, earlier.graphs.chat.generation);
  assert.deepEqual([graphs.other, applied], [earlier.graphs.other, earlier.applied]);
});

test("up --continue-on-error then fails in the same way, and deletes nothing", async () => {
  const objects = async () =>
    new Set((await stack.kubectl("get", "configmaps,services,secrets", "--output=name")).split("\n"));
  const earlier = await objects();
  const { code, output } = await run(stack, "up", "--yes", "--skip-preview", "--continue-on-error");
  assert.notEqual(code, 0);
  assert.match(output, /The release of graph other failed/);
  assert.doesNotMatch(output, /integrity/);
  // The endpoint may add a ConfigMap of usage at any moment.
  assert.deepEqual((await objects()).intersection(earlier), earlier);
  await stack.up({ graphs: { chat: graph("chat", { maxNumSeqs: 8 }) } });
  await stack.assertSettled();
});

test("where Pulumi itself cannot apply the endpoint, up --continue-on-error keeps what the running one mounts", async () => {
  const configMaps = () => stack.kubectl("get", "configmaps", "--output=name");
  const earlier = await configMaps();
  await stack.kubectl("create", "quota", "none", "--hard=count/configmaps=0");
  stack.set({ endpoint: { teams: { search: { requestsPerMinute: 9 }, added: {} } } });
  const { code, output } = await run(stack, "up", "--yes", "--skip-preview", "--continue-on-error");
  assert.notEqual(code, 0);
  assert.match(output, /Pulumi could not apply .*Deployment tandem-endpoint/);
  assert.doesNotMatch(output, /integrity/);
  assert.equal(await configMaps(), earlier);
  await stack.kubectl("delete", "quota", "none");
});

test("what a killed up applied is undone by the up that reverts it", async () => {
  const declared = await endpointPod();
  const up = stack.startUp({ endpoint: { teams: { search: { requestsPerMinute: 1 }, added: {} } } });
  await eventually("the endpoint to roll", async () => (await endpointPod()) !== declared);
  await up.signal("SIGKILL");
  await stack.pulumi("cancel", "--yes");
  await stack.up({ endpoint: { teams: { search: {}, added: {} } } });
  assert.equal(await endpointPod(), declared);
  const search = await stack.teamEndpoint("search", "chat");
  for (let sent = 0; sent < 3; sent++) assert.equal(await streamChat(search, { tokens: 1 }), undefined);
});

test("after up --target, the outputs name the generation that is live", async () => {
  const earlier = await stack.outputs();
  stack.set({ graphs: { chat: graph("chat", { maxNumSeqs: 16 }) } });
  await stack.pulumi("up", "--yes", "--skip-preview", "--target=**:Service::tandem.chat");
  assert.deepEqual(await stack.outputs(), earlier);
  stack.set({ graphs: { chat: graph("chat", { maxNumSeqs: 8 }) } });
});

test("an endpoint with no pod shows in the preview, and fails the up", async () => {
  const forbid = ["create", "quota", "none", "--hard=count/pods=0"];
  await stack.kubectl(...forbid);
  await stack.kubectl("delete", "pods", "--selector=tandem/endpoint", "--grace-period=1");
  const preview = await run(stack, "preview", "--expect-no-changes");
  assert.notEqual(preview.code, 0);
  assert.match(preview.output, /The endpoint has 0 of \d pods ready/);
  assert.match(await stack.failedUp(), /The endpoint's check cannot start[^]*The endpoint has 0 of \d pods ready/);
  await stack.kubectl("delete", "quota", "none");
  // The ReplicaSet has backed off by now, and a new one tries at once.
  await stack.kubectl("delete", "replicasets", "--selector=tandem/endpoint");
  await advertiseCards("gpu.intel.com/i915", 1);
  await stack.up({ pools });
});

test("a second stack is refused the namespace and the node, by name, before it has made an object", async () => {
  const second = await LiveStack.create("second", { namespace: stack.namespace, graphs: { chat: graph("chat") } });
  assert.match(await second.failedUp(), /\[other-stack\]\s+Stack tandem\/true-up runs in namespace tandem-true-up/);
  const output = await second.failedUp({ namespace: undefined, pools });
  assert.match(output, /\[other-stack\]\s+Stack tandem\/true-up has node node1 .*borrow: \{ from: tandem-true-up/);
  assert.doesNotMatch(await second.pulumi("stack", "export"), /"type": "kubernetes:/);
});

test("a new state of the same name is refused, and changes no credential", async () => {
  const secrets = () => stack.kubectl("get", "secrets", "--output=jsonpath={.items[*].data}");
  const earlier = await secrets();
  const twin = new LiveStack(stack.name);
  const env = { PULUMI_BACKEND_URL: `file://${mkdtempSync(join(twin.folder, "state-"))}` };
  await succeed(["pulumi", "stack", "init", twin.name], { cwd: twin.folder, env });
  assert.match(await twin.failedUp({ etcd: { volume: true }, graphs: { chat: graph("chat") } }, env), /\[lost-state\]/);
  assert.equal(await secrets(), earlier);
});

test("a user's claim outlives a rename and a destroy, and a later up takes the namespace back", async () => {
  const spec = { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } };
  const claim = { apiVersion: "v1", kind: "PersistentVolumeClaim", metadata: { name: "mine" }, spec };
  await succeed(["kubectl", `--namespace=${stack.namespace}`, "create", "--filename=-"], {
    input: JSON.stringify(claim),
  });
  const left = () => stack.kubectl("get", "all,secrets,persistentvolumeclaims,networkpolicies", "--output=name");
  const small = { discovery: "kubernetes", endpoint: undefined, pools: undefined, graphs: { chat: graph("chat") } };
  await stack.up({ ...small, namespace: "true-up-moved" });
  await eventually("only the claim to be left", async () => (await left()) === "persistentvolumeclaim/mine\n");
  await stack.destroy();

  await stack.up({ namespace: undefined });
  await stack.pulumi("preview", "--expect-no-changes", "--diff");
  await stack.destroy();
  await eventually("only the claim to be left", async () => (await left()) === "persistentvolumeclaim/mine\n");
  await succeed(["kubectl", "delete", "namespace", "--wait=false", stack.namespace, "true-up-moved"]);
});
