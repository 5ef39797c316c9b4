// Releases on a full pool, beside a graph that KEDA has grown beyond the cards that there are.
import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import { advertiseCards } from "../../../dev/sandbox/cards.ts";
import { eventually, isReady, LiveStack, mockerGraph } from "../../support/live-stack.ts";
import { streamChat, withoutLoss } from "../../support/load.ts";

const pool = { accelerator: "max1100", nodes: ["node1"], cardsPerNode: 3, installPlugins: false };
const startupTimeout = "5m";
const scale = { max: "3A", requestsPerWorker: 1, shrinkAfter: "1h" };
const graphs = (settings = {}) => ({
  graphs: {
    busy: mockerGraph({ topology: "1A", startupTimeout, scale }),
    fixed: mockerGraph({ topology: "2A", startupTimeout, ...settings }),
  },
});
let stack;
let busy;
let fixed;

const workers = async (graph) => {
  const pods = await stack.pods("worker", graph);
  const pending = pods.filter(({ spec }) => !spec.nodeName);
  return `${pods.filter(isReady).length} ready, ${pending.length} pending`;
};
const poolIsContested = () =>
  eventually(
    "busy to wait for two cards, and fixed to have both of its own",
    async () => (await workers("busy")) === "1 ready, 2 pending" && (await workers("fixed")) === "2 ready, 0 pending",
  );

/** Runs an action with both graphs under load, on a pool that is contested before it and after it. */
const whileContested = (t, action) =>
  withoutLoss(t, busy, async () => {
    await poolIsContested();
    await withoutLoss(t, fixed, action);
    await poolIsContested();
  });

before(async () => {
  await advertiseCards("gpu.intel.com/i915", 3);
  stack = await LiveStack.create("neighbours", { pools: { max: pool }, autoscaler: { install: true } });
  await stack.up({ allow: ["managed-arg"], ...graphs() });
  busy = await stack.endpoint("busy");
  fixed = await stack.endpoint("fixed");
  assert.equal(await streamChat(busy), undefined);
});
after(() => stack.destroy());

test("a release keeps the cards that it frees, and the neighbour scales again afterwards", (t) =>
  whileContested(t, () => stack.up(graphs({ maxNumSeqs: 32 }))));

test("a release that fails gets its cards back", (t) =>
  whileContested(t, async () => {
    const mute = { startupTimeout: "2m", args: ["--model-name", "another"] };
    assert.match(await stack.failedUp(graphs(mute)), /stays live[^]*does not serve/);
  }));
