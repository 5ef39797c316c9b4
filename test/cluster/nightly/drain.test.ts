// Each node drained in turn, as in an upgrade of the cluster. It needs a sandbox with --second-node.
import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import { nodeName, secondNode } from "../../../dev/sandbox/cluster/addresses.ts";
import { componentOf, eventually, isReady, LiveStack, mockerGraph } from "../../support/live-stack.ts";
import { withoutLoss } from "../../support/load.ts";

let stack;
let chat;
const nodes = [nodeName, secondNode.name];
const kinds = ["proxy", "frontend", "prefill", "decode", "nats"];
const two = { replicas: 2 };

const pods = () => stack.pods(kinds.join());
const kindsOn = async (node) => new Set((await pods()).filter(({ spec }) => spec.nodeName === node).map(componentOf));

before(async () => {
  stack = await LiveStack.create("drain");
  await stack.kubectl("uncordon", secondNode.name);
  await stack.up({
    pools: { both: { accelerator: "cpu", nodes } },
    graphs: { chat: mockerGraph({ topology: "2P2D", frontend: two, proxy: two, startupTimeout: "10m" }) },
    // Three members of etcd would need three nodes.
    discovery: "kubernetes",
    nats: { servers: 3 },
  });
  chat = await stack.endpoint("chat");
});

after(async () => {
  await stack.kubectl("cordon", secondNode.name);
  await stack.destroy();
});

// The second drain finds every replica on its node, so only the disruption budgets keep the graph serving.
for (const node of nodes) {
  test(`draining ${node} fails no request`, async (t) => {
    t.after(() => stack.kubectl("uncordon", node));
    const count = (await pods()).length;
    assert.deepEqual(await kindsOn(node), new Set(kinds));
    await withoutLoss(t, chat, async () => {
      await stack.kubectl("drain", node, "--ignore-daemonsets", "--delete-emptydir-data", "--timeout=15m");
      await eventually("every pod", async () => (await pods()).filter(isReady).length === count);
    });
    assert.deepEqual(await kindsOn(node), new Set());
  });
}
