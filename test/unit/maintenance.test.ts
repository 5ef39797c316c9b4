// Emptying a node: which pods the program would move, and how the release moves them on a simulated cluster.
import assert from "node:assert/strict";
import { test } from "node:test";
import * as fc from "fast-check";
import { nodeStatuses } from "../../operations/status/nodes.ts";
import { podsToMove, tenantsOf } from "../../plan/reconcile/maintenance.ts";
import { pathOf } from "../../plan/reconcile/objects.ts";
import { planWith } from "../support/planned.ts";
import { SimulatedStack } from "../support/simulated-pulumi.ts";

const seeded = { seed: 20270101, numRuns: Number(process.env.TANDEM_PROPERTY_RUNS ?? 60) };

/** Runs the graph's release again, with these pods to move. Returns the fewest pods that any role had ready. */
async function move(stack, pods, changes = {}) {
  const job = stack.createJob(
    "move",
    { ...stack.jobs.at(-1).spec, ...changes },
    pods.map(({ name }) => name),
  );
  const fewest = {};
  for (let step = 0; !job.result; step++) {
    assert.ok(step < 3000, "The move does not end.");
    await stack.advance();
    for (const { role } of stack.workloads) {
      const ready = stack.pods.filter((pod) => pod.role === role && pod.ready).length;
      fewest[role] = Math.min(ready, fewest[role] ?? Infinity);
    }
  }
  await stack.rest();
  return { ...job.result, fewest };
}

test("a move never leaves a role with fewer ready pods, however little room there is and whenever its Job is killed", () =>
  fc.assert(
    fc.asyncProperty(
      fc.record({ prefill: fc.integer({ min: 1, max: 3 }), decode: fc.integer({ min: 1, max: 3 }) }),
      fc.nat(3),
      fc.array(fc.boolean(), { minLength: 7, maxLength: 7 }),
      fc.array(fc.integer({ min: 1, max: 8 }), { maxLength: 5 }),
      async (workers, spare, chosen, kills) => {
        const stack = new SimulatedStack(workers.prefill + workers.decode + spare);
        const chat = { generation: "live", workers };
        await stack.up({ chat });
        const shape = stack.shape("chat");
        const leaving = stack.pods.filter((_, index) => chosen[index]);
        const staying = stack.pods.filter((_, index) => !chosen[index]);
        stack.lifetimes = [...kills];
        const { error, fewest } = await move(stack, leaving);
        assert.deepEqual([error, fewest], [undefined, { frontend: 1, ...workers }]);
        assert.deepEqual(stack.shape("chat"), shape);
        assert.ok(staying.every((pod) => stack.pods.includes(pod)));
        const left = leaving.filter((pod) => stack.pods.includes(pod));
        const withCards = leaving.filter(({ cards }) => cards > 0);
        if (spare === 0) assert.deepEqual(left, withCards);
        if (spare >= withCards.length) assert.deepEqual(left, []);
        assert.equal(left.length > 0, /found no room/.test(stack.routes.get("chat").progress.notes));
      },
    ),
    seeded,
  ));

test("a replacement that fails the gate goes, and the pod that it was to replace stays", async () => {
  const stack = new SimulatedStack(4);
  await stack.up({ chat: { generation: "live", workers: { worker: 1 } } });
  const pods = [...stack.pods];
  stack.faults.set("live", "mute");
  assert.match((await move(stack, pods)).error.message, /does not serve/);
  assert.deepEqual(stack.pods, pods);
});

const gaudi = "habana.ai/gaudi";
const node = (name, { cordoned = false, cards = 2 } = {}) => ({
  apiVersion: "v1",
  kind: "Node",
  metadata: { name, labels: { "tandem/pool": "tandem-lab.cards" } },
  spec: { unschedulable: cordoned },
  status: { capacity: { [gaudi]: "2" }, allocatable: { [gaudi]: String(cards) } },
});

/** A graph with one worker on each of these nodes, and its frontend and a lone etcd on the first. */
function look(pool, workersOn, nodes, pod = () => ({})) {
  const members = Array.isArray(pool) ? { nodes: pool } : pool;
  const plan = planWith({ pool: { cardsPerNode: 2, ...members }, graph: { topology: `${workersOn.length}A` } });
  const { generation } = plan.graphs[0];
  const member = (role, cards) => ({ graph: "chat", generation, role, cards, replicas: 1, restarts: 0 });
  const observation = {
    now: 10_000,
    workloads: [member("frontend", 0), member("worker", 1)],
    routes: new Map([["chat", { generation }]]),
    pods: [
      { ...member("frontend"), name: "frontend", node: workersOn[0] },
      ...workersOn.map((on, index) => ({ ...member("worker"), name: `worker-${index}`, node: on, ...pod(on) })),
    ],
  };
  const labels = { "app.kubernetes.io/component": "etcd", "tandem/member-of": plan.etcdName };
  const metadata = { name: "etcd-0", namespace: plan.namespace, labels };
  const etcd = { apiVersion: "v1", kind: "Pod", metadata, spec: { nodeName: workersOn[0] } };
  const snapshot = { observation, objects: new Map([...nodes, etcd].map((each) => [pathOf(each), each])) };
  return { moves: podsToMove(tenantsOf(plan, snapshot), "graph", "chat"), nodes: nodeStatuses(plan, snapshot) };
}

test("the pods on a node that is cordoned or has left its pool move as far as there is room, and the rest have a price", () => {
  assert.deepEqual(look(["a", "b"], ["a", "b"], [node("a"), node("b")]), { moves: [], nodes: {} });
  assert.deepEqual(look(["b"], ["a"], [node("a"), node("b")]).moves, ["frontend", "worker-0"]);
  const { moves, nodes } = look(["a", "b"], ["a", "a", "b"], [node("a", { cordoned: true }), node("b")]);
  assert.deepEqual(moves, ["frontend", "worker-0"]);
  assert.match(nodes.a.maintenance, /^Node a is cordoned[^]*worker-1 cannot be moved first.*1 of its 3 worker pods/);
  assert.match(nodes.a.maintenance, /etcd pod etcd-0 cannot be moved first.*outage/);
  const alone = look(["a"], ["a"], [node("a", { cordoned: true })]);
  assert.deepEqual(alone.moves, []);
  assert.match(alone.nodes.a.maintenance, /graph chat would be down/);
});

test("the pods of a graph that is being parked are not stranded", () => {
  const named = (nodes) => Object.keys(look({ nodes, selector: { cards: "yes" } }, ["a"], [node("a")]).nodes);
  assert.deepEqual(named(1), ["a"]);
  assert.deepEqual(named(0), []);
});

test("a node is named where its workers keep restarting or a card is missing, and not for what fails everywhere", () => {
  const both = [node("a"), node("b")];
  const restarts = (count, at, only) => (on) => (only.includes(on) ? { restarts: count, lastExit: { at } } : {});
  const named = (nodes, pod) => Object.keys(look(["a", "b"], ["a", "a", "b"], nodes, pod).nodes);
  assert.deepEqual(named(both, restarts(2, 9000, "a")), ["a"]);
  assert.deepEqual(named(both, restarts(1, 9000, "a")), []);
  assert.deepEqual(named(both, restarts(9, -90_000, "a")), []);
  assert.deepEqual(named(both, restarts(9, 9000, "ab")), []);
  assert.deepEqual(named([node("a"), node("b", { cards: 1 })]), ["b"]);
});
