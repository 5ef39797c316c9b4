// The release Job's decisions, on a simulated cluster. test/cluster runs the same code on a real one.
import assert from "node:assert/strict";
import { test } from "node:test";
import * as fc from "fast-check";
import { SimulatedStack } from "../support/simulated-pulumi.ts";

const seeded = { seed: 20261225, numRuns: Number(process.env.TANDEM_PROPERTY_RUNS ?? 60) };
const count = fc.integer({ min: 1, max: 4 });
const topology = fc.oneof(fc.record({ prefill: count, decode: count }), fc.record({ worker: count }));
const size = fc.record({ workers: topology, cards: fc.constantFrom(1, 1, 2) });
const fault = fc.constantFrom(undefined, "crash", "pull", "mute");
/** The writes that a Job's pods live to make, each before it is killed. */
const lifetimes = fc.array(fc.integer({ min: 1, max: 12 }), { maxLength: 5 });

const pick = (items, index) => items[index % items.length] ?? {};
/** What people and machines do to a cluster behind Pulumi's back. */
const drifts = {
  scale: (cluster, index, replicas) => (pick(cluster.workloads, index).replicas = replicas),
  "delete a workload": (cluster, index) => cluster.workloads.splice(index % cluster.workloads.length, 1),
  "delete a pod": (cluster, index) => cluster.pods.splice(index % cluster.pods.length, 1),
  "delete the Service": (cluster) => cluster.routes.delete("chat"),
  "edit the selector": (cluster) => (pick([...cluster.routes.values()], 0).exact = false),
  "clear the selector": (cluster) =>
    cluster.routes.has("chat") && cluster.routes.set("chat", { replicas: {}, exact: false }),
  "delete the Jobs": (cluster) => (cluster.jobs = []),
};
const drift = fc.array(fc.tuple(fc.constantFrom(...Object.keys(drifts)), fc.nat(9), fc.nat(5)), { maxLength: 3 });
async function suffer(cluster, changes) {
  for (const [kind, ...details] of changes) drifts[kind](cluster, ...details);
  await cluster.advance(3);
}

const cardsOf = ({ workers, cards }) => cards * Object.values(workers).reduce((sum, each) => sum + each, 0);
const leastOf = ({ workers, cards }) => cards * Object.keys(workers).length;
const shapeOf = ({ generation, workers }) =>
  Object.fromEntries(
    Object.entries({ frontend: 1, ...workers }).map(([role, each]) => [`${generation} ${role}`, each]),
  );
const twoByTwo = (generation, more = {}) => ({ generation, workers: { prefill: 2, decode: 2 }, ...more });

async function serving(cards, graphs) {
  const cluster = new SimulatedStack(cards);
  assert.deepEqual(await cluster.up(graphs), []);
  return cluster;
}

test("where the pool holds one worker per role of both generations, no release, good, broken or killed, stops the graph", () =>
  fc.assert(
    fc.asyncProperty(size, size, fc.nat(4), fault, lifetimes, async (before, after, spare, broken, kills) => {
      const [old, next] = [
        { ...before, generation: "old" },
        { ...after, generation: "new" },
      ];
      const cluster = await serving(Math.max(cardsOf(old), cardsOf(next), leastOf(old) + leastOf(next)) + spare, {
        chat: old,
      });
      cluster.faults.set("new", broken);
      cluster.lifetimes = [...kills];
      assert.equal((await cluster.up({ chat: next })).length, broken ? 1 : 0);
      assert.deepEqual(cluster.shape("chat"), shapeOf(broken ? old : next));
      assert.equal(cluster.downtime.get("chat"), undefined);
    }),
    seeded,
  ));

test("after any run of drift and of broken and killed releases, each green up has exactly what it asks for", () =>
  fc.assert(
    fc.asyncProperty(
      fc.array(fc.record({ size, fault, killAfter: fc.option(fc.nat(30)), lifetimes, drift }), { maxLength: 4 }),
      size,
      fc.nat(4),
      async (edits, last, revertTo) => {
        const releases = [...edits.map((each) => each.size), last].map((each, index) => ({
          ...each,
          generation: `g${index}`,
        }));
        const cluster = new SimulatedStack(Math.max(...releases.map(cardsOf)));
        const assertRuns = (release) => {
          assert.deepEqual(cluster.shape("chat"), shapeOf(release));
          assert.equal(cluster.workloads.length, Object.keys(shapeOf(release)).length);
          const { generation, exact } = cluster.routes.get("chat");
          assert.deepEqual([generation, exact], [release.generation, true]);
        };
        for (const [index, edit] of edits.entries()) {
          cluster.faults.set(`g${index}`, edit.fault);
          cluster.lifetimes = [...edit.lifetimes];
          const failures = await cluster.up({ chat: releases[index] }, { killAfter: edit.killAfter ?? Infinity });
          if (failures.length === 0) assertRuns(releases[index]);
          const live = cluster.routes.get("chat")?.generation;
          assert.equal(cluster.faults.get(live), undefined, "a broken generation went live");
          await suffer(cluster, edit.drift);
        }
        const wanted = pick(
          releases.filter(({ generation }) => !cluster.faults.get(generation)),
          revertTo,
        );
        assert.deepEqual(await cluster.up({ chat: wanted }), []);
        assertRuns(wanted);
      },
    ),
    seeded,
  ));

test("an up with the same settings repairs any drift, restarts no healthy pod, and leaves nothing for the next", () =>
  fc.assert(
    fc.asyncProperty(size, drift, lifetimes, async (first, changes, kills) => {
      const chat = { ...first, generation: "only" };
      const cluster = await serving(cardsOf(chat), { chat });
      await suffer(cluster, changes);
      await cluster.rest();
      const healthy = cluster.pods.filter(({ ready }) => ready);
      cluster.lifetimes = [...kills];
      assert.deepEqual(await cluster.up({ chat }), []);
      assert.deepEqual(cluster.shape("chat"), shapeOf(chat));
      for (const [role, wanted] of Object.entries({ frontend: 1, ...chat.workers })) {
        const own = healthy.filter((pod) => pod.role === role);
        assert.equal(own.filter((pod) => cluster.pods.includes(pod)).length, Math.min(wanted, own.length));
      }
      const { jobsRun } = cluster;
      await cluster.up({ chat });
      assert.equal(cluster.jobsRun, jobsRun);
    }),
    seeded,
  ));

test("a Job that is killed after any one of its writes still gives the old generation back what it took", async () => {
  for (let writes = 1, killed = true; killed; writes++) {
    const cluster = await serving(4, { chat: twoByTwo("old") });
    cluster.faults.set("new", "mute");
    cluster.lifetimes = [writes, Infinity];
    assert.match((await cluster.up({ chat: twoByTwo("new") }))[0], /old stays live/);
    assert.deepEqual(cluster.shape("chat"), shapeOf(twoByTwo("old")));
    killed = cluster.lifetimes.length === 0;
    assert.ok(killed || writes > 8, "the release has many steps");
  }
});

test("the workloads of an up that was killed before it recorded them give their cards back after a revert", async () => {
  const cluster = await serving(6, { chat: twoByTwo("old") });
  await cluster.up({ chat: twoByTwo("new"), other: { generation: "new", workers: { worker: 1 } } }, { killAfter: 0 });
  assert.equal(cluster.cardsHeld(), 6);
  assert.deepEqual(await cluster.up({ chat: twoByTwo("old") }), []);
  assert.deepEqual([cluster.cardsHeld(), cluster.workloads.length, cluster.downtime.size], [4, 3, 0]);
});

test("a repair that fails after the live Service was deleted stops no worker", async () => {
  const cluster = await serving(4, { chat: twoByTwo("old") });
  const pods = [...cluster.pods];
  await suffer(cluster, [["delete the Service"]]);
  cluster.faults.set("old", "mute");
  assert.match((await cluster.up({ chat: twoByTwo("old") }))[0], /got no traffic, and keeps its workers/);
  assert.deepEqual(cluster.pods, pods);
});

test("an image that cannot be pulled fails the release before the old generation gives up a card", async () => {
  const cluster = await serving(4, { chat: twoByTwo("old") });
  const pods = [...cluster.pods];
  cluster.faults.set("new", "pull");
  assert.match((await cluster.up({ chat: twoByTwo("new") }))[0], /ImagePullBackOff/);
  assert.deepEqual(cluster.pods, pods);
});

test("graphs that trade the cards of a full pool in one up do not deadlock", () =>
  fc.assert(
    fc.asyncProperty(fc.array(fc.tuple(size, size, fc.boolean()), { minLength: 2, maxLength: 3 }), async (changes) => {
      const stackOf = (choose) =>
        Object.fromEntries(changes.map((change, index) => [`graph${index}`, choose(...change)]));
      const before = stackOf((first) => ({ ...first, generation: "old" }));
      // Only replica counts can change within a generation.
      const rescaled = (first, { workers }) =>
        Object.fromEntries(Object.keys(first.workers).map((role) => [role, Object.values(workers)[0]]));
      const after = stackOf((first, second, onlyScales) =>
        onlyScales
          ? { ...first, workers: rescaled(first, second), generation: "old" }
          : { ...second, generation: "new" },
      );
      const total = (stack) => Object.values(stack).reduce((sum, each) => sum + cardsOf(each), 0);
      const cluster = await serving(Math.max(total(before), total(after)), before);
      assert.deepEqual(await cluster.up(after), []);
      for (const [graph, release] of Object.entries(after)) assert.deepEqual(cluster.shape(graph), shapeOf(release));
    }),
    seeded,
  ));

test("with cards to spare, the old generation keeps every worker until the new one is live", async () => {
  const cluster = await serving(8, { chat: twoByTwo("old") });
  const pods = cluster.pods.map(({ name }) => name);
  cluster.faults.set("new", "mute");
  assert.match(
    (await cluster.up({ chat: twoByTwo("new") }))[0],
    /new got no traffic[^]*old stays live[^]*does not serve/,
  );
  assert.deepEqual(
    cluster.pods.map(({ name }) => name),
    pods,
  );
});

test("a crash fails the release long before its start-up budget, with the pod's last lines", async () => {
  const cluster = new SimulatedStack(4);
  cluster.faults.set("new", "crash");
  assert.match((await cluster.up({ chat: twoByTwo("new") }))[0], /crashed \(Error, exit code 1\)[^]*\| its last words/);
  assert.ok(cluster.now < 30);
  assert.equal(cluster.cardsHeld(), 0);
});

test("a protected stack is not stopped to make room", async () => {
  const one = (generation) => ({ generation, workers: { prefill: 1, decode: 1 }, mayStop: false });
  const cluster = await serving(2, { chat: one("old") });
  assert.match((await cluster.up({ chat: one("new") }))[0], /allow: \[downtime\]/);
  assert.equal(cluster.downtime.size, 0);
  assert.deepEqual(cluster.shape("chat"), shapeOf(one("old")));
});

test("a removed graph gives up its cards, and gets them back if its successor fails", async () => {
  const cluster = await serving(4, { chat: twoByTwo("old") });
  cluster.faults.set("new", "mute");
  assert.equal((await cluster.up({ renamed: twoByTwo("new") })).length, 1);
  assert.deepEqual(cluster.shape("chat"), shapeOf(twoByTwo("old")));
  assert.deepEqual(await cluster.up({ renamed: twoByTwo("fixed") }), []);
  assert.deepEqual([cluster.shape("chat"), cluster.shape("renamed")], [{}, shapeOf(twoByTwo("fixed"))]);
});

test("added workers that fail the gate are taken out again, and the earlier ones stay", async () => {
  const cluster = await serving(8, { chat: twoByTwo("old") });
  const pods = cluster.pods.map(({ name }) => name);
  cluster.faults.set("old", "mute");
  assert.match(
    (await cluster.up({ chat: twoByTwo("old", { workers: { prefill: 2, decode: 4 } }) }))[0],
    /with the workers that it had/,
  );
  assert.deepEqual(
    cluster.pods.map(({ name }) => name),
    pods,
  );
});

test("after an etcd that starts empty, up is green only on pods that have restarted, and forgives them that", async () => {
  const cluster = await serving(4, { chat: twoByTwo("old") });
  cluster.etcdSince.set("etcd", cluster.now);
  const loseLeases = async () => {
    const end = cluster.now + 120;
    await new Promise((wake) => cluster.sleepers.add({ at: end, wake }));
    const lastExit = { container: "main", exitCode: 0, reason: "Completed", ranSeconds: 3600, restarted: true };
    for (const pod of cluster.pods)
      Object.assign(pod, { restarts: 1, lastExit, since: cluster.now, started: undefined, ready: false });
  };
  void loseLeases();
  assert.deepEqual(await cluster.up({ chat: twoByTwo("old") }), []);
  assert.deepEqual(
    cluster.pods.map(({ restarts, ready }) => [restarts, ready]),
    Array(5).fill([1, true]),
  );
});

test("pods that outlive such an etcd for long face the gate as they are", async () => {
  const cluster = await serving(4, { chat: twoByTwo("old") });
  const pods = cluster.pods.map(({ name }) => name);
  cluster.etcdSince.set("etcd", cluster.now);
  assert.deepEqual(await cluster.up({ chat: twoByTwo("old") }), []);
  assert.deepEqual([cluster.jobsRun, cluster.pods.map(({ name }) => name)], [2, pods]);
});
