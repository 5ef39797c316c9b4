// What `tandem status` makes of the cluster that the real release controller leaves, in virtual time.
import assert from "node:assert/strict";
import { test } from "node:test";
import { formatStatus } from "../../cli/status.ts";
import { statusOf } from "../../operations/status/index.ts";
import { phaseOf } from "../../operations/status/waiting.ts";
import { planWith } from "../support/planned.ts";
import { SimulatedStack } from "../support/simulated-pulumi.ts";

const planOf = (graph = {}) => planWith({ graph: { topology: "1P2D", ...graph } });
const plan = planOf();
const next = planOf({ maxNumSeqs: 8 });
const generationOf = ({ graphs }) => graphs[0].generation;
const releaseOf = (planned) => ({ chat: { generation: generationOf(planned), workers: { prefill: 1, decode: 2 } } });

async function running() {
  const stack = new SimulatedStack(8);
  assert.deepEqual(await stack.up(releaseOf(plan)), []);
  return stack;
}

async function look(stack, planned = plan, { support = {}, services = ["chat"] } = {}) {
  const whole = ["chat-proxy", planned.etcdName, planned.natsName].map((name) => [name, { wanted: 1, ready: 1 }]);
  const survey = {
    seen: stack.observe(),
    snapshot: stack.snapshot([]),
    cluster: { lastLines: async () => "its last words", latestWarning: async () => undefined },
    support: new Map([...whole, ...Object.entries(support)]),
    services: new Set(services),
    releases: new Map(stack.jobs.map(({ name, spec }) => [name, spec])),
  };
  const status = await statusOf(survey, planned, planned.graphs);
  return { ok: status.ok, text: formatStatus(status), ...status.graphs.chat };
}

test("a graph that is as declared serves, and one that was never deployed is down", async () => {
  const { ok, state, roles, problems, text } = await look(await running());
  assert.deepEqual([ok, state, problems], [true, "serving", []]);
  assert.deepEqual(roles.decode, { wanted: 2, ready: 2 });
  assert.match(text, /^chat +serving +\w{8} +frontend 1\/1, prefill 1\/1, decode 2\/2$/m);
  const absent = await look(new SimulatedStack(8));
  assert.deepEqual([absent.ok, absent.state, absent.roles.decode], [false, "down", { wanted: 2, ready: 0 }]);
  assert.match(absent.problems[0], /not deployed here/);
});

const scale = (role, replicas) => (stack) => (stack.workloads.find((each) => each.role === role).replicas = replicas);
// prettier-ignore
const faults = [
  ["a worker fewer", scale("decode", 1), {}, "degraded", /Role decode has 1 of 2 pods/],
  ["a worker more", scale("decode", 3), {}, "degraded", /has 3 replicas, not 2/],
  ["no prefill", scale("prefill", 0), {}, "down", /Role prefill has 0 of 1/],
  ["a deleted workload", (stack) => stack.workloads.pop(), {}, "down", /decode workload .* is gone/],
  ["crashing workers", (stack) => { stack.faults.set(generationOf(plan), "crash"); stack.pods = []; }, {}, "down", /crashed[^]*its last words[^]*--previous/],
  ["a lost card", (stack) => { stack.cards = 2; stack.pods = []; }, {}, "degraded", /No decode pod can be placed/],
  ["an edited selector", (stack) => (stack.routes.get("chat").exact = false), {}, "degraded", /traffic does not go/],
  ["no ready proxy", () => {}, { support: { "chat-proxy": { wanted: 1, ready: 0 } } }, "down", /chat-proxy has 0 of 1/],
  ["no address", () => {}, { services: [] }, "down", /Service chat.* is gone/],
  ["no NATS", () => {}, { support: { [plan.natsName]: { wanted: 0, ready: 0 } } }, "degraded", /nats.* scaled to zero/],
];
for (const [about, damage, around, expected, cause] of faults)
  test(`a graph with ${about} is ${expected}`, async () => {
    const stack = await running();
    damage(stack);
    await stack.rest();
    const { ok, state, problems } = await look(stack, plan, around);
    assert.deepEqual([ok, state], [false, expected]);
    assert.match(problems.join("\n"), cause);
  });

test("each worker is named whose image has not passed the gate, until an up has put it through", async () => {
  const stack = await running();
  stack.imageDigest = "pushed again";
  stack.pods = stack.pods.filter(({ role }) => role !== "decode");
  await stack.rest();
  const { state, commit, problems } = await look(stack);
  assert.deepEqual([state, commit], ["degraded", "first commit"]);
  assert.deepEqual(
    [...problems.join().matchAll(/pod (\S+) on node runs the image pushed again, and first image passed/g)].map(
      (each) => each[1],
    ),
    stack.pods.filter(({ role }) => role === "decode").map(({ name }) => name),
  );
  assert.deepEqual(await stack.up(releaseOf(plan)), []);
  assert.equal((await look(stack)).state, "serving");
});

test("a release says what it waits for, whatever the file holds, and ends as serving", async () => {
  const stack = await running();
  assert.match((await look(stack, next)).problems[0], /is live, and these settings give/);
  await stack.up(releaseOf(next), { killAfter: 3 });
  for (const planned of [plan, next]) {
    const { ok, state, release, generation, problems } = await look(stack, planned);
    assert.deepEqual([ok, state, generation, problems], [false, "releasing", generationOf(plan), []]);
    assert.equal(release.generation, generationOf(next));
    assert.match(release.activity, /^waiting while decode is .*, and prefill is /);
  }
  await stack.advance(40);
  assert.equal((await look(stack, next)).state, "serving");
});

test("after a failed release, the old generation's workers are counted, and the failure is given", async () => {
  const stack = await running();
  stack.faults.set(generationOf(next), "mute");
  await stack.up(releaseOf(next));
  const { state, roles, problems } = await look(stack, next);
  assert.deepEqual([state, roles.decode], ["degraded", { wanted: 2, ready: 2 }]);
  assert.match(problems.join("\n"), /Mend what failed.*\nThe last release failed\. It does not serve/);
});

test("a parked graph is asleep only once it has stopped", async () => {
  const parked = planWith({ pool: { nodes: [] } });
  const { ok, state, roles } = await look(new SimulatedStack(8), parked);
  assert.deepEqual([ok, state], [true, "asleep"]);
  assert.ok(Object.values(roles).every(({ wanted }) => wanted === 0));
  assert.match((await look(await running(), parked)).problems[0], /still runs/);
});

test("a starting pod's phase comes from its step, and then from the latest sign in its log", async () => {
  const phase = (pod, log = "") => phaseOf({ lastLines: async () => log }, { role: "decode", ...pod });
  const loading = "Starting to load model a/b...\nLoading safetensors checkpoint shards:  50% Completed | 1/2";
  assert.match(await phase({}), /pulling/);
  assert.match(await phase({ step: "download" }), /downloading/);
  assert.match(await phase({ blocked: "ErrImagePull: no" }), /ErrImagePull/);
  assert.match(await phase({ running: true }), /starting/);
  assert.match(await phase({ running: true }, loading), /^loading/);
  assert.match(await phase({ running: true }, `${loading}\rPrompt warmup processing: 4%\nother`), /warming up/);
});
