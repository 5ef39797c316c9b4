// A round's questions and its verdict, on a server that plays a frontend and routes to workers in turn.
import assert from "node:assert/strict";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { test } from "node:test";
import { roundsOf } from "../../plan/graphs/rounds.ts";
import { askRound, requestIdHeader } from "../../release/round.ts";
import { repeatsOneToken } from "../../release/signs.ts";
import { consequenceOf, subjectOfRound } from "../../release/verdict.ts";
import { listening } from "../support/mock-graph.ts";
import { briefly, planWith } from "../support/planned.ts";
import { SimulatedStack } from "../support/simulated-pulumi.ts";

const completion = (text, more = {}) => [200, { choices: [{ text, ...more }], usage: { completion_tokens: 24 } }];
const answers = {
  sound: ({ prompt }) => completion(prompt === "France:" ? " Paris" : " March, April, May, June, July and so on."),
  repeats: () => completion("!".repeat(24)),
  "null probabilities": () => completion(" March", { logprobs: { token_logprobs: [null] } }),
  "a refusal to send NaN": () => [400, { error: "Out of range float values are not JSON compliant: nan" }],
  nonsense: () => completion(" of the a in to"),
  busy: () => [503, { error: "Too many requests." }],
};
const questions = [{ complete: "France:", expect: "Paris" }];

/** `workers` gives each worker's manner, under a name that starts with its role. */
async function roundOf(t, workers, gate = {}) {
  const pods = Object.keys(workers).map((name) => ({ name, role: name.split("-")[0], ready: true, metricsPort: 1 }));
  const roles = [...Map.groupBy(pods, ({ role }) => role).values()];
  const logs = Object.fromEntries(pods.map(({ name }) => [name, ""]));
  let turn = 0;
  const server = createServer(async (request, response) => {
    const body = await json(request);
    const chosen = roles.map((peers) => peers[turn % peers.length].name);
    turn++;
    for (const name of chosen) logs[name] += request.headers[requestIdHeader];
    const manner = chosen.map((name) => workers[name]).find((each) => each !== "sound") ?? "sound";
    const [status, answer] = answers[manner === "once" ? (turn <= 2 ? "repeats" : "sound") : manner](body);
    response.writeHead(status).end(JSON.stringify(answer));
  });
  t.after(() => server.close().closeAllConnections());
  const url = `http://127.0.0.1:${await listening(server)}`;
  const context = {
    gate: planWith({ graph: { gate } }).graphs[0].gate,
    cluster: { logSince: async ({ name }) => logs[name] },
    reach: async () => url,
    log: () => {},
  };
  const result = await askRound(context, [{ name: "frontend", role: "frontend", entry: true, ready: true }, ...pods]);
  return result && (result.fault === undefined ? "passed" : result.guilty.map(({ name }) => name));
}

// prettier-ignore
const cases = [
  ["sound workers pass", { "worker-a": "sound", "worker-b": "sound" }, "passed", { questions }],
  ...["repeats", "null probabilities", "a refusal to send NaN"].map((manner) =>
    [`${manner} is laid on its worker`, { "worker-a": "sound", "worker-b": manner }, ["worker-b"]]),
  ["a decode is told from its prefill", { "prefill-a": "sound", "decode-a": "repeats", "decode-b": "sound" }, ["decode-a"]],
  ["a prefill is told from its decode", { "prefill-a": "sound", "prefill-b": "repeats", "decode-a": "sound" }, ["prefill-b"]],
  ["a lone pair is only reported", { "prefill-a": "sound", "decode-a": "repeats" }, []],
  ["fluent nonsense passes with no question", { "worker-a": "nonsense" }, "passed"],
  ["a question finds fluent nonsense", { "worker-a": "sound", "worker-b": "nonsense" }, ["worker-b"], { questions }],
  ["a question that every worker fails blames none", { "worker-a": "nonsense", "worker-b": "nonsense" }, [], { questions }],
  ["a busy graph gets no verdict", { "worker-a": "busy" }, undefined],
  ["a failure that does not come again gets no verdict", { "worker-a": "sound", "worker-b": "once" }, undefined],
];
for (const [title, workers, expected, gate] of cases)
  test(title, async (t) => assert.deepEqual(await roundOf(t, workers, gate), expected));

test("one token repeated is told from text that has runs in it", () => {
  for (const text of ["!".repeat(24), ` March${" the".repeat(23)}`, ""]) assert.ok(repeatsOneToken(text, 24), text);
  const ruled = `${" March, April, May, June, July, August, September, October, November"}\n${"-".repeat(32)}`;
  for (const text of [ruled, " ha ho".repeat(12), " March."]) assert.ok(!repeatsOneToken(text, 24), text);
  assert.ok(!repeatsOneToken("", 1));
});

const chat = { generation: "live", workers: { worker: 2 } };
async function serving() {
  const stack = new SimulatedStack(8);
  assert.deepEqual(await stack.up({ chat }), []);
  const workers = stack.pods.filter(({ role }) => role === "worker");
  function conclude(guilty) {
    const result = { guilty, fault: guilty.length > 0 ? "Wrong." : undefined };
    const { record, restart } = consequenceOf(stack.observe(), "chat", result, true);
    stack.routes.get("chat").round = record;
    return restart?.name;
  }
  return { stack, workers, conclude };
}

test("workers are restarted one at a time and once, until they have long been sound", async () => {
  const { stack, workers, conclude } = await serving();
  const [first, second] = workers;
  assert.equal(conclude(workers), first.name);
  first.ready = false;
  assert.equal(conclude([second]), undefined);
  first.ready = true;
  assert.deepEqual([conclude(workers), conclude(workers)], [second.name, undefined]);
  assert.match(stack.routes.get("chat").round.fault, /a restart has not mended it/);
  assert.deepEqual([conclude([]), conclude([first])], [undefined, undefined]);
  stack.now += 4 * 3600;
  assert.deepEqual([conclude([first]), conclude([]), conclude([first])], [undefined, undefined, first.name]);
});

test("an up asks afresh after a bad verdict, and is not green while it stands", async () => {
  const { stack, workers, conclude } = await serving();
  conclude([workers[0]]);
  stack.roundResult = { fault: "Wrong again.", guilty: [workers[0]] };
  assert.match((await stack.up({ chat })).join(), /still answers wrongly\. Wrong again/);
  stack.roundResult = undefined;
  assert.match((await stack.up({ chat })).join(), /gave no verdict/);
  stack.roundResult = { guilty: [] };
  assert.deepEqual(await stack.up({ chat }), []);
  assert.deepEqual([stack.preview({ chat }).changes, stack.downtime.size], [[], 0]);
});

test("no round is held during a release, or while a role has no worker", async () => {
  const { stack } = await serving();
  assert.equal(subjectOfRound(stack.observe(), "chat").id, "live");
  await stack.up({ chat: { ...chat, generation: "next" } }, { killAfter: 2 });
  assert.match(subjectOfRound(stack.observe(), "chat"), /release is under way/);
  await stack.advance(60);
  stack.pods = stack.pods.filter(({ role }) => role !== "worker");
  assert.match(subjectOfRound(stack.observe(), "chat"), /asleep/);
});

test("rounds come at an even interval that is no longer than gate.every, and change no pod", () => {
  const planned = (every) => planWith({ graph: { gate: { every } } });
  const scheduleOf = (plan) => roundsOf(plan, plan.graphs[0])?.schedule.replace(/^\d+/, "N");
  assert.deepEqual([planWith({}), ...["90s", "45m", "5h", "1d", "never"].map(planned)].map(scheduleOf), [
    ...["N-59/15 * * * *", "N-59/1 * * * *", "N-59/30 * * * *", "N 0-23/4 * * *", "N 0-23/24 * * *", undefined],
  ]);
  assert.equal(planned("1h").graphs[0].generation, planWith({}).graphs[0].generation);
  for (const every of ["30s", "2d", "often"])
    assert.match(briefly(planned(every)).join(), /error \S+ graphs.chat.gate.every/);
});
