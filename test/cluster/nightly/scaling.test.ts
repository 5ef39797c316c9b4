// KEDA and Kubernetes' own autoscaler on a graph, under load.
import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import { eventually, isReady, LiveStack, mockerGraph, succeed } from "../../support/live-stack.ts";
import { streamChat, withoutLoss } from "../../support/load.ts";

const scale = { max: "1P2D", requestsPerWorker: 2, shrinkAfter: "10s", idleAfter: "20s" };
const graphs = (more = {}) => ({ chat: mockerGraph({ servedName: "chat", startupTimeout: "5m", scale, ...more }) });
// Until the release, a lull in the load must not pass for an `up` that shrinks the graph.
const steady = { scale: { ...scale, shrinkAfter: "30m" } };
let stack;
let front;

const ready = async (role) => (await stack.pods(role)).filter(isReady).length;
const reaches = (role, count) =>
  eventually(
    `${count} ${role}`,
    async () => (await ready(role)) === count && (await stack.pods(role)).length === count,
  );
const hasNoWorker = async () =>
  (await stack.list("pods", "app.kubernetes.io/component in (prefill,decode)")).length === 0;

before(async () => {
  stack = await LiveStack.create("scaling");
  await stack.up({ etcd: { volume: true }, endpoint: {}, autoscaler: { install: true }, graphs: graphs(steady) });
  front = await stack.teamEndpoint("default", "chat");
});
after(() => stack.destroy());

test("under load decode grows, an up leaves it so, and a release starts at that size", async (t) => {
  await withoutLoss(t, front, async () => {
    await reaches("decode", 2);
    const lives = await stack.lives("decode");
    await stack.assertSettled();
    await stack.up({ graphs: graphs({ ...steady, apiKeys: ["default", "new"] }) });
    assert.deepEqual(await stack.lives("decode"), lives);
    await stack.up({ graphs: graphs({ ...steady, maxNumSeqs: 32 }) });
    assert.equal(await stack.shape("chat"), "2 decode, 1 frontend, 1 prefill");
    assert.match(
      await stack.kubectl("logs", "--selector=app.kubernetes.io/component=release", "--tail=-1"),
      /is live with .*"decode":2/,
    );
  });
  assert.equal((await stack.list("scaledobjects")).length, 2);
});

test("with less load it shrinks, and the worker that goes finishes its answer", async () => {
  await stack.up({ graphs: graphs({ maxNumSeqs: 32 }) });
  for (let sent = 0; (await stack.list("pods", "app.kubernetes.io/component=decode")).length > 1; sent++) {
    assert.equal(await streamChat(front, { tokens: 400 }), undefined);
    assert.ok(sent < 200, "It did not shrink.");
  }
  assert.equal(await ready("decode"), 1);
});

test("idle, it gives up every worker; neither an up nor a wrong key wakes it; a request does, and is answered", async () => {
  await eventually("it to sleep", hasNoWorker);
  assert.match(await streamChat({ ...front, apiKey: "wrong" }), /^401/);
  assert.match(await streamChat(await stack.endpoint("chat")), /^503/);
  await stack.pulumi("up", "--yes", "--skip-preview", "--expect-no-changes");
  assert.ok(await hasNoWorker());
  assert.equal(await streamChat(front), undefined);
});

test("a sleeping graph's new frontend waits for its workers, and tandem chat wakes them", async () => {
  await eventually("it to sleep", hasNoWorker);
  await stack.kubectl("delete", "pods", "--selector=app.kubernetes.io/component=frontend");
  const { code, stdout, output } = await stack.tandem("chat", "Hello");
  assert.deepEqual([code, stdout.trim().length > 0], [0, true], output);
});

test("a release of a sleeping graph wakes it for its gate, and its schedule then holds it", async () => {
  await eventually("it to sleep", hasNoWorker);
  const hour = (later) =>
    new Date(Date.now() + later * 3_600_000).toLocaleTimeString("en-GB", { timeZone: "Asia/Kolkata" }).slice(0, 5);
  const schedule = [{ from: hour(-1), to: hour(2), timezone: "Asia/Kolkata", topology: "1P2D" }];
  await stack.up({ graphs: graphs({ scale: { ...scale, schedule } }) });
  assert.equal((await stack.outputs()).graphs.chat.verified, true);
  await reaches("decode", 2);
});

test("parked, it keeps its address and keys, is not verified, and returns", async () => {
  const earlier = await stack.outputs();
  await stack.up({ graphs: graphs({ topology: "0P0D" }) });
  const {
    graphs: { chat },
    apiKeys,
  } = await stack.outputs();
  assert.deepEqual([chat.url, chat.verified, apiKeys], [earlier.graphs.chat.url, false, earlier.apiKeys]);
  assert.deepEqual(await stack.list("scaledobjects"), []);
  assert.match(await streamChat(front), /^503/);
  const own = await stack.endpoint("chat");
  assert.match(await streamChat(own), /^503/);
  await stack.up({ graphs: graphs({}) });
  assert.deepEqual([await streamChat(front), await streamChat(own)], [undefined, undefined]);
});

test("KEDA outlasts the stack that installed it", async () => {
  await stack.destroy();
  await succeed(["kubectl", "get", "--raw=/apis/external.metrics.k8s.io/v1beta1"]);
});
