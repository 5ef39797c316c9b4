// Generated histories of a stack with several graphs on one pool, each held to what Tandem promises.
// `npm run test:histories` runs many more of them.
import assert from "node:assert/strict";
import { test } from "node:test";
import * as fc from "fast-check";
import { graphChanges } from "../../plan/diff/graphs.ts";
import { endpointName } from "../../plan/endpoint/contract.ts";
import { label } from "../../release/contract.ts";
import { planOf } from "../support/simulated-objects.ts";
import { SimulatedStack } from "../support/simulated-pulumi.ts";

const seeded = {
  seed: Number(process.env.TANDEM_PROPERTY_SEED ?? 20270101),
  numRuns: Number(process.env.TANDEM_PROPERTY_RUNS ?? 25),
  // Shrinking replays hundreds of histories, and the log of the one that failed says as much.
  endOnFailure: true,
};

const names = ["a", "b", "c"];
const name = fc.constantFrom(...names);
const sometimes = (arbitrary, oneIn = 3) =>
  fc.oneof({ arbitrary: fc.constant(undefined), weight: oneIn - 1 }, arbitrary);
const count = fc.integer({ min: 1, max: 3 });
const shape = fc.record({
  workers: fc.oneof(fc.record({ worker: count }), fc.record({ prefill: count, decode: count })),
  cards: fc.constantFrom(1, 1, 1, 2),
  scale: sometimes(fc.record({ more: count, sleeps: fc.boolean() }), 2),
  secret: sometimes(fc.constant("first")),
});

const mapSizes = (workers, change) =>
  Object.fromEntries(Object.entries(workers).map(([role, size]) => [role, change(size)]));
const withScaling = ({ scale, ...graph }) => ({
  ...graph,
  scale,
  scaling: scale && { most: mapSizes(graph.workers, (size) => size + scale.more), sleeps: scale.sleeps },
});

/** What a user does to one graph's settings. `serial` is new each time, and `good` is the graph as it last passed. */
const edits = {
  release: (graph, { serial }) => graph && { ...graph, version: serial },
  reshape: (graph, { serial, other }) => ({ ...other, version: serial, servedName: graph?.servedName }),
  resize: (graph, { size }) => graph && { ...graph, workers: mapSizes(graph.workers, () => size) },
  rescale: (graph, { other }) => graph && { ...graph, scale: other.scale },
  rotate: (graph, { serial }) => graph && { ...graph, secret: `value ${serial}` },
  revert: (_, { good }) => good,
  remove: () => undefined,
  succeed: (_, { serial, other, predecessor }) => ({ ...other, version: serial, servedName: predecessor }),
};
const edit = fc.record({
  name,
  kind: fc.constantFrom("release", ...Object.keys(edits)),
  other: shape,
  size: count,
  predecessor: name,
  fault: sometimes(fc.constantFrom("crash", "pull", "mute")),
});

const pick = (items, index) => [...items][index % [...items].length] ?? {};
/** What happens to a cluster without anybody's fault. */
const events = {
  "the load changes": (cluster, index) => cluster.load.set(pick(names, index), index % 7),
  "the branch moves": (cluster) => (cluster.commit = `commit at ${cluster.now}`),
  "the tag moves": (cluster) => (cluster.imageDigest = `image at ${cluster.now}`),
};
/** What people and machines do to it behind Pulumi's back. */
const drifts = {
  "a workload is scaled": (cluster, index) => (pick(cluster.workloads, index).replicas = index % 4),
  "a workload is deleted": (cluster, index) => cluster.workloads.splice(index % cluster.workloads.length, 1),
  "a pod is deleted": (cluster, index) => cluster.pods.splice(index % cluster.pods.length, 1),
  "a Service is deleted": (cluster, index) => cluster.routes.delete(pick(names, index)),
  "a selector is edited": (cluster, index) => (pick(cluster.routes.values(), index).exact = false),
  "the Jobs are deleted": (cluster) => (cluster.jobs = []),
  "an autoscaler is paused": (cluster, index) => (pick(cluster.autoscalers, index).pausedBy = "other"),
  "an autoscaler is deleted": (cluster, index) => cluster.autoscalers.splice(index % cluster.autoscalers.length, 1),
  "the pins are deleted": (cluster, index) => cluster.pins.delete(pick(names, index)),
  "the endpoint is deleted": (cluster) =>
    cluster.find(endpointName) && cluster.deleteObject(cluster.find(endpointName)),
};
const some = (table, maxLength) =>
  fc.array(fc.tuple(fc.constantFrom(...Object.keys(table)), fc.nat(41)), { maxLength });

/** What `--target` names: one Service, the endpoint, or one graph with all that it depends on. */
const targets = {
  Service: (graph) => (object) => object.kind === "Service" && object.metadata.labels[label.graph] === graph,
  endpoint: () => (object) => object.metadata.name === endpointName,
  graph: (graph) => (object) =>
    object.metadata.name !== endpointName && (object.metadata.labels[label.graph] ?? graph) === graph,
};

const step = fc.record({
  events: some(events, 3),
  drifts: sometimes(some(drifts, 2)),
  edits: fc.array(edit, { maxLength: 3 }),
  teams: fc.subarray(["red", "green", "blue"], { minLength: 1 }),
  endpointIsDown: sometimes(fc.constant(true), 10),
  killAfter: sometimes(fc.nat(30), 4),
  lifetimes: fc.array(fc.integer({ min: 1, max: 12 }), { maxLength: 3 }),
  jobDelays: fc.array(fc.nat(12), { maxLength: 3 }),
  target: sometimes(fc.tuple(fc.constantFrom(...Object.keys(targets)), name), 8),
});
const history = fc.record({
  first: fc.array(shape, { minLength: 2, maxLength: 3 }),
  spareCards: fc.constantFrom(0, 0, 1, 2, 6),
  steps: fc.array(step, { minLength: 1, maxLength: 4 }),
});

const sum = (numbers) => numbers.reduce((total, each) => total + each, 0);
const cardsOf = (graph) => (graph ? graph.cards * sum(Object.values(graph.workers)) : 0);

/** A simulated stack that checks, at every tick and as each `up` ends, the promises that hold whatever has happened. */
class CheckedStack extends SimulatedStack {
  /** By graph and generation: the commit with which a generation went live. */
  liveCommits = new Map();
  falseReports = [];

  livePods(graph) {
    const { generation } = this.routes.get(graph) ?? {};
    return this.pods.filter((pod) => pod.graph === graph && pod.generation === generation && !pod.terminating);
  }

  reconcile() {
    super.reconcile();
    for (const [graph, { generation }] of this.routes) {
      assert.equal(this.faults.get(generation), undefined, `A broken generation of ${graph} has the traffic.`);
      const workers = this.livePods(graph).filter(({ ready, cards }) => ready && cards);
      assert.ok(new Set(workers.map(({ secret }) => secret)).size <= 1, `${graph} runs with two values of a secret.`);
      if (this.hasLostPins) continue;
      const gated = this.liveCommits.get(graph);
      const commit = gated && gated.generation === generation ? gated.commit : workers[0]?.commit;
      if (commit) this.liveCommits.set(graph, { generation, commit });
      for (const worker of workers) assert.equal(worker.commit, commit, `${graph} runs weights that passed no gate.`);
    }
    for (const graph of this.liveCommits.keys())
      if (!this.routes.get(graph)?.generation) this.liveCommits.delete(graph);
  }

  jobEnded({ graph, result }) {
    this.log(`${this.now} ${graph}: ${result.error?.message ?? "passed"}`);
    if (!/stays live[.,](?! and is asleep)|keeps the traffic, with/.test(result.error?.message)) return;
    for (const role of Object.keys(this.routes.get(graph).replicas)) {
      const isUp = this.livePods(graph).some((pod) => pod.role === role && pod.ready);
      if (!isUp) this.falseReports.push(result.error.message);
    }
  }

  async afterUp(ending) {
    this.ending = ending;
    assert.deepEqual(this.falseReports, [], "A release calls live what is down.");
    for (const [graph, { generation, verified }] of ending.outcome.graphs)
      if (verified) assert.equal(this.routes.get(graph)?.generation, generation, `The outputs of ${graph} are false.`);
  }

  /** A green `up` means that everything runs as declared, now. */
  assertRuns(graphs, teams) {
    assert.ok(!this.endpointIsDown, "The up is green with the endpoint down.");
    const { plan } = this.ending;
    for (const { name, generation } of plan.graphs) {
      const { workers, scaling, secret } = graphs[name];
      assert.deepEqual([this.routes.get(name).generation, this.routes.get(name).exact], [generation, true]);
      for (const [role, least] of Object.entries(workers)) {
        const workload = this.workloads.find((each) => each.graph === name && each.role === role);
        const ready = this.livePods(name).filter((pod) => pod.role === role && pod.ready);
        const autoscaler = this.autoscalers.find((each) => each.name === workload.name);
        assert.equal(autoscaler?.maxReplicas, scaling?.most[role]);
        assert.equal(autoscaler?.pausedBy, undefined, `The autoscaler of ${name} is paused.`);
        // Since its own release ended, a graph that scales may have gone to sleep or begun to wake.
        if (!scaling?.sleeps) assert.ok(ready.length >= least, `${name} has ${ready.length} ready ${role}.`);
        if (!scaling) assert.equal(workload.replicas, least);
        for (const pod of ready) assert.equal(pod.secret, secret, `${name} has an old secret.`);
      }
    }
    const declared = plan.graphs.flatMap(({ workloads }) => workloads.map((each) => each.name));
    assert.deepEqual(this.workloads.map((each) => each.name).sort(), declared.sort());
    assert.deepEqual(this.endpoint.teams, teams);
    assert.deepEqual(
      this.endpoint.routes.map(({ graph }) => graph),
      plan.graphs.map((graph) => graph.name),
    );
  }
}

/** The settings of each step. A revert goes back to the graph as it was when it last had no fault. */
function settingsOf({ first, steps }) {
  let graphs = Object.fromEntries(first.map((each, index) => [names[index], withScaling(each)]));
  const good = { ...graphs };
  const all = [graphs];
  let serial = 0;
  for (const { edits: changes } of steps) {
    for (const { name, kind, fault, ...details } of changes) {
      const edited = edits[kind](graphs[name], { ...details, serial: ++serial, good: good[name] });
      const isNew = edited && (edited.version === serial || kind === "rotate");
      const { [name]: _, ...others } = graphs;
      if (kind === "succeed") delete others[details.predecessor];
      const graph = edited && withScaling({ ...edited, fault: isNew ? fault : edited.fault });
      if (graph && !graph.fault) good[name] = graph;
      if (graph || Object.keys(others).length > 0) graphs = graph ? { ...others, [name]: graph } : others;
    }
    all.push(graphs);
  }
  const mended = Object.entries(graphs).map(([name, graph]) => [
    name,
    graph.fault ? (good[name] ?? { ...graph, fault: undefined, version: -1 }) : graph,
  ]);
  return [...all, Object.fromEntries(mended)];
}

/** What an `up` that starts from a sound stack also promises. */
function assertGentle(cluster, before, graphs, { plan: oldPlan, downtime, models }) {
  const { plan, releases } = cluster.ending;
  // A graph whose release fails keeps its old size, on which the plan has not counted.
  const hasFailed = (name) => graphs[name]?.fault !== undefined;
  const kept = names.map((name) => Math.max(cardsOf(graphs[name]), hasFailed(name) ? cardsOf(before[name]) : 0));
  const anyFault = names.some(hasFailed);
  const fitsAnyway = sum(kept) <= cluster.cards;
  for (const { name, kind, effect } of graphChanges(oldPlan, plan).filter(({ after }) => after)) {
    if (fitsAnyway && !hasFailed(name))
      assert.equal(releases.get(name).state, "passed", `${name} is held up: ${releases.get(name).report}`);
    if (kind === "started") continue;
    const isAsPlanned =
      !anyFault || names.every((each) => !hasFailed(each) || cardsOf(before[each]) <= cardsOf(graphs[each]));
    if (effect !== "downtime" && isAsPlanned && !before[name].scaling?.sleeps)
      assert.equal(cluster.downtime.get(name), downtime.get(name), `${name} was down, against the preview.`);
    if (!hasFailed(name) || before[name].scaling?.sleeps) continue;
    for (const [role, size] of Object.entries(before[name].workers)) {
      const placed = cluster.livePods(name).filter((pod) => pod.role === role && pod.node);
      assert.ok(placed.length >= size, `${name} has not got its cards back: ${releases.get(name).report}`);
    }
  }
  for (const model of models.filter((each) => plan.graphs.some(({ servedName }) => servedName === each)))
    assert.ok(servedModels(cluster).includes(model), `The endpoint has lost the model ${model}.`);
}

const servedModels = (cluster) =>
  cluster.endpoint.routes.filter(({ graph }) => cluster.routes.get(graph)?.generation).map(({ model }) => model);

async function replay(generated, log) {
  const settings = settingsOf(generated);
  const cards = Math.max(...settings.map((graphs) => sum(Object.values(graphs).map(cardsOf)))) + generated.spareCards;
  const cluster = new CheckedStack(cards);
  cluster.log = log;
  const steps = [{}, ...generated.steps, {}];
  let isSound = false;
  for (const [index, step] of steps.entries()) {
    const { events: happenings = [], drifts: damage = [], teams = ["red"], killAfter, target } = step;
    const graphs = settings[index];
    log(`STEP ${index}, on ${cards} cards: ${JSON.stringify({ ...step, edits: undefined, graphs })}`);
    for (const [kind, number] of happenings) events[kind](cluster, number);
    if (happenings.length > 0) await cluster.rest();
    for (const [kind, number] of damage) drifts[kind](cluster, number);
    // Until an `up` has restored them, a pod that starts has no commit to read.
    cluster.hasLostPins ||= damage.some(([kind]) => kind === "the pins are deleted");
    if (damage.length > 0) await cluster.advance(2);

    for (const { name, generation } of planOf(graphs, { cards }).graphs)
      cluster.faults.set(generation, graphs[name].fault);
    cluster.lifetimes = [...(step.lifetimes ?? [])];
    cluster.endpointIsDown = step.endpointIsDown ?? false;
    const isCalm = isSound && damage.length === 0 && !target;
    const earlier = isCalm && { ...cluster.ending, downtime: new Map(cluster.downtime), models: servedModels(cluster) };

    const isTarget = target && targets[target[0]](target[1]);
    const failures = await cluster.up(graphs, { teams, killAfter, jobDelays: step.jobDelays, isTarget });
    log(`UP: ${JSON.stringify(failures)}`);
    isSound = failures !== "killed" && cluster.ending.outcome.isComplete && !target;
    if (failures === "killed") continue;

    if (index === steps.length - 1) assert.deepEqual(failures, [], "Sound settings that fit the pool have failed.");
    if (!target) assert.deepEqual(cluster.endpoint.teams, teams, "A revoked key still works.");
    if (earlier) assertGentle(cluster, settings[index - 1], graphs, earlier);
    if (!isSound) continue;
    cluster.assertRuns(graphs, teams);
    const canWake = Object.values(graphs).some(({ scaling }) => scaling?.sleeps);
    if (!canWake) assert.deepEqual(cluster.preview(graphs, { teams }).changes, [], "The next up has work.");
    await cluster.rest();
  }
}

test("every history of edits, load, failures, drift, kills and targets keeps the promises", () =>
  fc.assert(
    fc.asyncProperty(history, async (generated) => {
      const lines = [];
      await replay(generated, (line) => lines.push(line)).catch((error) => {
        throw new Error(`${lines.join("\n")}\n${error.message}`, { cause: error });
      });
    }),
    seeded,
  ));
