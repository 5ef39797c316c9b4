// What keeps a graph right after `up`. It needs a sandbox with --second-node, which a taint keeps for this stack.
import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import { nodeName, secondNode } from "../../dev/sandbox/cluster/addresses.ts";
import { freezeMain, restarted } from "../support/container.ts";
import { componentOf, LiveStack, mockerGraph, restartsOf } from "../support/live-stack.ts";
import { streamChat, underLoad, withoutLoss } from "../support/load.ts";

let stack;
let chat;
const taint = "after-up=yes:NoSchedule";
const placement = { selector: { "after-up": "yes" }, taints: [taint] };
const graphs = (changes = {}) => ({
  graphs: { chat: mockerGraph({ topology: "1A", stallTimeout: "20s", gate: { maxSlowdown: 0.3 }, ...changes }) },
});
const status = async () => JSON.parse((await stack.tandem("status", "--json")).stdout);

before(async () => {
  stack = await LiveStack.create("after-up");
  await stack.kubectl("taint", "node", secondNode.name, taint);
  await stack.kubectl("label", "node", secondNode.name, "after-up=yes");
  await stack.kubectl("uncordon", secondNode.name);
  const pools = { cpu: { accelerator: "cpu", ...placement } };
  assert.match(await stack.up({ pools, support: placement, ...graphs() }), /first token [\d.]+ ms, between tokens/);
  chat = await stack.endpoint("chat");
});

after(() => stack.destroy());

test("up moves a lone worker, frontend and proxy off a cordoned node with no failed request, and prices etcd", async (t) => {
  await stack.kubectl("label", "node", nodeName, "after-up=yes");
  await stack.kubectl("cordon", secondNode.name);
  assert.match((await status()).nodes[secondNode.name].maintenance, /stops: .*worker pod[^]*etcd pod .* outage/);
  await withoutLoss(t, chat, () => stack.up());
  const places = (await stack.pods("proxy,frontend,worker")).map((pod) => `${componentOf(pod)} ${pod.spec.nodeName}`);
  assert.deepEqual(places, [`frontend ${nodeName}`, `proxy ${nodeName}`, `worker ${nodeName}`]);
  assert.match(await stack.pulumi("preview", "--expect-no-changes"), /etcd pod .* A drain would cost/);
});

test("a generation that is several times as slow is refused", async () => {
  const output = await stack.failedUp(graphs({ args: ["--speedup-ratio", "0.2"] }));
  assert.match(output, /slower than gate.maxSlowdown \(0.3\) allows: first token [\d.]+ ms \(was [\d.]+\)/);
  assert.equal(await streamChat(chat), undefined);
});

test("a round asks both workers, and status shows its verdict", async () => {
  await stack.up(graphs({ topology: "2A" }));
  await stack.kubectl("create", "job", "now", "--from=cronjob/chat-round");
  await stack.kubectl("wait", "job/now", "--for=condition=Complete", "--timeout=240s");
  assert.equal(await stack.kubectl("logs", "job/now"), "Every answer was sound.\n");
  assert.equal((await status()).graphs.chat.round.passed, true);
});

test("a worker that hangs is restarted, its requests move to the other, and that one is left alone", async (t) => {
  const [hung, sound] = await stack.pods("worker");
  const { failures } = await underLoad(t, chat, async () => {
    await freezeMain(hung);
    await restarted(stack, hung);
  });
  const later = (await stack.pods("worker")).find(({ metadata }) => metadata.uid === sound.metadata.uid);
  assert.deepEqual([failures, restartsOf(later)], [[], 0]);
});
