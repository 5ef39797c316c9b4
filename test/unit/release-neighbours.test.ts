// A release on a pool that it shares with graphs that want more cards, on a simulated cluster.
import assert from "node:assert/strict";
import { test } from "node:test";
import { SimulatedStack } from "../support/simulated-pulumi.ts";

const fixed = (generation, worker = 2, more = {}) => ({ generation, workers: { worker }, ...more });
const scaled = (generation, more = {}) => fixed(generation, 1, { scaling: { most: { worker: 3 }, ...more } });
const ready = (generation, workers) => ({ [`${generation} frontend`]: 1, [`${generation} worker`]: workers });
const wanted = (cluster, graph) => cluster.workloads.find((each) => each.graph === graph && each.cards).replicas;

/** The load asks three workers of `busy`. */
async function underLoad(cards, graphs) {
  const cluster = new SimulatedStack(cards);
  assert.deepEqual(await cluster.up(graphs), []);
  cluster.load.set("busy", 3);
  await cluster.rest();
  assert.equal(wanted(cluster, "busy"), 3);
  return cluster;
}

test("a scaled neighbour's Pending workers get none of the cards that a release frees, and wait again after it", async () => {
  const cluster = await underLoad(3, { busy: scaled("a"), chat: fixed("old") });
  const [neighbour] = cluster.pods.filter(({ graph, cards }) => graph === "busy" && cards);
  assert.deepEqual(await cluster.up({ busy: scaled("a"), chat: fixed("new") }), []);
  assert.deepEqual([cluster.shape("chat"), cluster.downtime.size], [ready("new", 2), 0]);
  assert.ok(cluster.pods.includes(neighbour));
  assert.equal(wanted(cluster, "busy"), 3);
});

test("a failed release gets its cards back from beside such a neighbour, after whichever write its Job is killed", async () => {
  for (let writes = 1, killed = true; killed; writes++) {
    const cluster = await underLoad(3, { busy: scaled("a"), chat: fixed("old") });
    cluster.faults.set("new", "mute");
    cluster.lifetimes = [writes, Infinity];
    assert.match((await cluster.up({ busy: scaled("a"), chat: fixed("new") }))[0], /old stays live/);
    assert.deepEqual([cluster.shape("chat"), cluster.downtime.size], [ready("old", 2), 0]);
    assert.equal(wanted(cluster, "busy"), 3);
    killed = cluster.lifetimes.length === 0;
  }
});

test("a neighbour that does not scale, and has lost a card, takes none either", async () => {
  const cluster = new SimulatedStack(4);
  assert.deepEqual(await cluster.up({ chat: fixed("old"), other: fixed("a") }), []);
  cluster.cards = 3;
  cluster.pods.pop();
  await cluster.rest();
  const failures = await cluster.up({ chat: fixed("new"), other: fixed("a") });
  assert.equal(failures.length, 1);
  assert.match(failures[0], /Generation a keeps the traffic, with fewer workers than it had: worker has 1 of 2/);
  assert.deepEqual([cluster.shape("chat"), cluster.downtime.size], [ready("new", 2), 0]);
  assert.equal(wanted(cluster, "other"), 2);
});

test("a graph takes its declared size from a neighbour that has grown over the whole pool", async () => {
  const cluster = await underLoad(3, { busy: scaled("a") });
  assert.deepEqual(await cluster.up({ busy: scaled("a"), chat: fixed("new") }), []);
  assert.deepEqual([cluster.shape("chat"), cluster.downtime.size], [ready("new", 2), 0]);
});

test("a neighbour's surplus spares a lone worker its outage, also on a protected stack", async () => {
  const lone = (generation) => fixed(generation, 1, { mayStop: false });
  const cluster = await underLoad(3, { busy: scaled("a"), chat: lone("old") });
  assert.deepEqual(await cluster.up({ busy: scaled("a"), chat: lone("new") }), []);
  assert.deepEqual([cluster.shape("chat"), cluster.downtime.size], [ready("new", 1), 0]);
});

test("with cards to spare, a sleeping neighbour wakes during a release", async () => {
  const cluster = new SimulatedStack(8);
  const busy = scaled("a", { sleeps: true });
  cluster.load.set("busy", 0);
  assert.deepEqual(await cluster.up({ busy, chat: fixed("old") }), []);
  await cluster.up({ busy, chat: fixed("new") }, { killAfter: 2 });
  assert.equal(wanted(cluster, "busy"), 0);
  cluster.load.set("busy", 1);
  await cluster.advance(3);
  assert.deepEqual([wanted(cluster, "busy"), cluster.routes.get("chat").generation], [1, "old"]);
});

test("an up resumes an autoscaler that was paused by hand, or by a Job that was then deleted", async () => {
  const graphs = { busy: scaled("a"), chat: fixed("new") };
  const cluster = await underLoad(3, { ...graphs, chat: fixed("old") });
  await cluster.up(graphs, { killAfter: 12 });
  cluster.jobs = cluster.jobs.filter(({ result }) => result);
  for (const pausedBy of ["release", "other"]) {
    assert.equal((cluster.autoscalers[0].pausedBy ??= "other"), pausedBy);
    assert.deepEqual(await cluster.up(graphs), []);
    assert.equal(cluster.autoscalers[0].pausedBy, undefined);
  }
});

test("a failure never calls a generation live that has no ready worker", async () => {
  const cluster = new SimulatedStack(2);
  assert.deepEqual(await cluster.up({ chat: fixed("old") }), []);
  cluster.cards = 0;
  cluster.pods = [];
  for (const generation of ["new", "old"]) {
    const [report] = await cluster.up({ chat: fixed(generation) });
    assert.match(report, /Generation old has the graph's traffic, and is down: worker has 0 of 2 pods ready/);
    assert.doesNotMatch(report, /\blive\b/);
  }
});
