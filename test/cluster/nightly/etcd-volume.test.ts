// What `etcd.volume` gains, and what its longer leases must not cost.
import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { nodeName } from "../../../dev/sandbox/cluster/addresses.ts";
import { crash, killMain } from "../../support/container.ts";
import { eventually, isReady, LiveStack, mockerGraph, restartsOf } from "../../support/live-stack.ts";
import { streamChat, underLoad, withoutLoss } from "../../support/load.ts";

let stack;
let chat;

const workers = async () => (await stack.pods("prefill,decode")).map((pod) => [pod.metadata.uid, restartsOf(pod)]);

before(async () => {
  stack = await LiveStack.create("etcd-volume");
  await stack.up({
    graphs: { chat: mockerGraph({ topology: "1P2D", startupTimeout: "10m" }) },
    etcd: { volume: true },
  });
  chat = await stack.endpoint("chat");
});

after(() => stack.destroy());

test("a lone etcd that dies, and whose successor must wait for a node, restarts no worker", async (t) => {
  t.after(() => stack.kubectl("uncordon", nodeName));
  const earlier = await workers();
  const [etcd] = await stack.pods("etcd");
  await underLoad(t, chat, async () => {
    await stack.kubectl("cordon", nodeName);
    await killMain(etcd);
    await stack.kubectl("delete", "pod", etcd.metadata.name, "--grace-period=1");
    // Longer than Dynamo's own lease, which is when a worker would give up.
    await sleep(35_000);
    await stack.kubectl("uncordon", nodeName);
    await eventually("another etcd", async () => (await stack.pods("etcd")).some(isReady));
  });
  // A worker that finds its lease gone exits too.
  await sleep(15_000);
  await eventually("an answer", async () => (await streamChat(chat)) === undefined);
  assert.deepEqual(await workers(), earlier);
});

test("a killed worker, which stays listed until its lease ends, fails no request", (t) =>
  withoutLoss(t, chat, () => crash(stack, "decode")));
