// Releases on a full pool that are interrupted or fail, and changes that the live generation must not feel.
import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import { advertiseCards } from "../../../dev/sandbox/cards.ts";
import { eventually, isReady, LiveStack, mockerGraph, succeed } from "../../support/live-stack.ts";
import { streamChat, withoutLoss } from "../../support/load.ts";

const card = "gpu.intel.com/i915";
const pool = { accelerator: "max1100", nodes: ["node1"], cardsPerNode: 2, installPlugins: false };
const graphs = (settings = {}) => ({ graphs: { chat: mockerGraph({ topology: "2A", ...settings }) } });
const mute = { startupTimeout: "1m", args: ["--model-name", "another"] };
const nodeLabel = () =>
  succeed(["kubectl", "get", "node", "node1", "--output=jsonpath={.metadata.labels.tandem/pool}"]);

let stack;
let chat;
const workersReturn = () =>
  eventually("two ready workers", async () => (await stack.pods("worker")).filter(isReady).length === 2);
const entries = async () =>
  Object.keys(JSON.parse(await stack.kubectl("get", "secret", "tandem-secrets", "--output=jsonpath={.data}")));

before(async () => {
  await advertiseCards(card, 2);
  stack = await LiveStack.create("interrupted", { pools: { max: pool }, allow: ["managed-arg"] });
  for (const name of ["first", "second"])
    await stack.pulumi("config", "set", "--secret", "--path", `tandem:secrets.${name}`, `the-${name}-token`);
  await stack.up({ huggingFace: { token: "first" }, ...graphs() });
  chat = await stack.endpoint("chat");
});
after(() => stack.destroy());

test("a release with another Hub token that fails leaves the old workers theirs, which goes once they have", async (t) => {
  await withoutLoss(t, chat, async () => {
    assert.match(await stack.failedUp({ huggingFace: { token: "second" }, ...graphs(mute) }), /stays live/);
    await workersReturn();
    assert.deepEqual(await entries(), ["first", "second"]);
    const visible = (await stack.up(graphs())) + (await stack.pulumi("stack", "export"));
    for (const token of ["the-first-token", "the-second-token"])
      assert.ok(!visible.includes(token) && !visible.includes(btoa(token)));
  });
  assert.deepEqual(await entries(), ["second"]);
  await stack.assertSettled();
});

test("a full pool is renamed by a release: the old workers return if it fails, and no request is lost", async (t) => {
  await withoutLoss(t, chat, async () => {
    assert.match(await stack.failedUp({ pools: { renamed: pool }, ...graphs(mute) }), /stays live[^]*does not serve/);
    await workersReturn();
    assert.equal(await nodeLabel(), `${stack.namespace}.max`);
    await stack.up(graphs());
  });
  assert.equal(await nodeLabel(), `${stack.namespace}.renamed`);
  await stack.assertSettled();
});

test("a pool with a taint that no graph uses restarts nothing", async () => {
  const earlier = await stack.lives("etcd,nats,frontend,worker,proxy");
  const spare = { ...pool, nodes: undefined, selector: { spare: "yes" }, taints: ["cards=spare:NoSchedule"] };
  await stack.up({ pools: { renamed: pool, spare }, ...graphs({ pool: "renamed" }) });
  assert.deepEqual(await stack.lives("etcd,nats,frontend,worker,proxy"), earlier);
  await stack.up({ pools: { renamed: pool } });
  assert.deepEqual(await stack.lives("etcd,nats,frontend,worker,proxy"), earlier);
});

test("the workers of an up that was killed as they appeared are gone after a revert", async () => {
  const up = stack.startUp(graphs({ maxNumSeqs: 8 }));
  await eventually("a new Deployment", async () => (await stack.list("deployments", "tandem/role=worker")).length > 1);
  await up.signal("SIGKILL");
  await stack.pulumi("cancel", "--yes");
  await stack.up(graphs());
  assert.equal(await stack.shape("chat"), "1 frontend, 2 worker");
  assert.equal(await streamChat(chat), undefined);
});

test("an up that is interrupted has said that its release goes on, and the next makes the outputs true", async () => {
  const up = stack.startUp(graphs({ servedName: "renamed" }));
  await eventually("the old generation to shrink", async () =>
    /(^|, )1 worker, 1 worker/.test(await stack.shape("chat")),
  );
  // Pulumi's first answer to Ctrl-C is to wait.
  void up.signal("SIGINT");
  assert.match((await up.done).output, /If this up is interrupted, the release goes on/);
  await stack.up();
  const renamed = await stack.endpoint("chat");
  assert.equal(renamed.model, "renamed");
  assert.equal(await streamChat(renamed), undefined);
});
