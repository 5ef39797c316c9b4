// Workers that hold cards, on two nodes that come and go. It needs a sandbox with --second-node.
import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import { advertiseCards } from "../../../dev/sandbox/cards.ts";
import { nodeName, secondNode } from "../../../dev/sandbox/cluster/addresses.ts";
import { eventually, isReady, LiveStack, mockerGraph } from "../../support/live-stack.ts";
import { withoutLoss } from "../../support/load.ts";

let stack;
let chat;
const both = [nodeName, secondNode.name];
const offer = (count) => Promise.all(both.map((node) => advertiseCards("habana.ai/gaudi", count, node)));
const pool = (nodes) => ({ pools: { gaudi: { accelerator: "gaudi3", cardsPerNode: 2, nodes } } });
const graph = (settings) => ({ graphs: { chat: mockerGraph({ startupTimeout: "4m", ...settings }) } });
const places = async () => (await stack.pods("worker")).map(({ spec }) => spec.nodeName).sort();

before(async () => {
  stack = await LiveStack.create("maintenance", { discovery: "kubernetes", nats: { servers: 3 } });
  await offer(2);
  await stack.kubectl("uncordon", secondNode.name);
  await stack.up({ ...pool(both), ...graph({ topology: "2A" }) });
  chat = await stack.endpoint("chat");
});

after(async () => {
  await stack.kubectl("cordon", secondNode.name);
  await stack.destroy();
  await offer(0);
});

test("a node that leaves its pool is emptied first, and keeps none of Tandem's labels", async (t) => {
  assert.deepEqual(await places(), both);
  await withoutLoss(t, chat, () => stack.up(pool([nodeName])));
  assert.deepEqual(await places(), [nodeName, nodeName]);
  assert.doesNotMatch(await stack.kubectl("get", "node", secondNode.name, "--show-labels"), /tandem\//);
  await stack.assertSettled();
});

test("kubectl rollout restart ends on a full pool", async (t) => {
  const lives = await stack.lives("worker");
  const workers = ["deployment", "--selector=app.kubernetes.io/component=worker"];
  await withoutLoss(t, chat, async () => {
    await stack.kubectl("rollout", "restart", ...workers);
    await stack.kubectl("rollout", "status", ...workers, "--timeout=5m");
  });
  assert.equal(new Set([...lives, ...(await stack.lives("worker"))]).size, 4);
  await stack.up();
});

test("a drain with no room for all that it evicts fails no request, and status says why a worker waits", async (t) => {
  await stack.up({ ...pool(both), ...graph({ topology: "3A" }) });
  t.after(() => stack.kubectl("uncordon", nodeName));
  const ofGraph = "--pod-selector=app.kubernetes.io/component in (worker,frontend)";
  await withoutLoss(t, chat, async () => {
    await stack.kubectl("drain", nodeName, ofGraph, "--delete-emptydir-data", "--timeout=10m");
    await eventually("two workers", async () => (await stack.pods("worker")).filter(isReady).length === 2);
  });
  assert.match((await stack.tandem("status")).stdout, /cordoned/);
});
