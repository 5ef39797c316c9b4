// Who gets a full graph's next place.
import assert from "node:assert/strict";
import { test } from "node:test";
import { setImmediate as settle } from "node:timers/promises";
import * as fc from "fast-check";
import { FairQueue } from "../../endpoint/graphs/queue.ts";
import { mocker, soon, startStack, waitsAfter } from "../support/local-endpoint.ts";
import { mockKubernetes } from "../support/mock-kubernetes.ts";

const priorities = { top: 1, a: 0, b: 0 };

/** A queue, with the requests that run on it in their order, and those that it has refused. */
function watched(t, places, highestPriority) {
  const queue = new FairQueue(places, highestPriority);
  const [running, refused, departures] = [[], [], []];
  const arrive = (name) => {
    const departure = new AbortController();
    departures.push(departure);
    queue.enter({ name, priority: priorities[name] }, 600, departure.signal).then(
      (release) => running.push({ name, release }),
      () => refused.push(name),
    );
  };
  t.after(() => departures.forEach((each) => each.abort()));
  return { queue, running, refused, departures, arrive };
}

test("in any history, no place is overfilled, left idle or lost, and none goes past a higher priority", async (t) => {
  const step = fc.oneof(
    fc.constantFrom("top", "a", "b"),
    fc.record({ ends: fc.nat() }),
    fc.record({ leaves: fc.nat() }),
  );
  const property = fc.asyncProperty(
    fc.integer({ min: 2, max: 5 }),
    fc.array(step, { size: "medium" }),
    async (places, steps) => {
      const { queue, running, refused, departures, arrive } = watched(t, places, 1);
      const ended = [];
      const countIn = (names) => names.filter((name) => name === "top").length;
      for (const [index, each] of steps.entries()) {
        if (typeof each === "string") arrive(each);
        else if ("leaves" in each) departures[each.leaves % departures.length]?.abort();
        else
          for (const { name, release } of running.splice(each.ends % places, 1)) {
            ended.push(name);
            release();
          }
        await settle();
        const settled = [...running.map(({ name }) => name), ...refused, ...ended];
        const isTopWaiting = countIn(steps.slice(0, index + 1)) > countIn(settled);
        assert.deepEqual([queue.running, queue.waiting], [running.length, departures.length - settled.length]);
        assert.ok(running.length <= places && running.filter(({ name }) => name !== "top").length < places);
        if (queue.waiting > 0) assert.ok(running.length >= (isTopWaiting ? places : places - 1));
      }
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 200 });
});

test("two teams of one priority share evenly, though one sends ten times as much", async (t) => {
  for (const places of [1, 5, 16]) {
    const { running, arrive } = watched(t, places, 0);
    for (let sent = 0; sent < 800; sent++) arrive("a");
    for (let sent = 0; sent < 80; sent++) arrive("b");
    await settle();
    assert.equal(running.length, places);
    const served = { a: 0, b: 0 };
    for (let turn = -places; turn < 128; turn++, await settle()) {
      const { name, release } = running.shift();
      if (turn >= 0) served[name]++;
      release();
    }
    assert.ok(Math.abs(served.a - served.b) <= 2, JSON.stringify({ places, served }));
  }
});

test("a queue that is full refuses the team that floods it", async (t) => {
  const { queue, refused, arrive } = watched(t, 1, 1);
  for (const name of [...Array(1001).fill("a"), "b", "top"]) arrive(name);
  await settle();
  assert.deepEqual([queue.waiting, refused], [1000, ["a", "a"]]);
});

const held = { stream: true, mock: "hold" };

test("a full graph's requests wait, count as load, and leave room for a higher priority", async (t) => {
  const { endpoint, graphs } = await startStack(t, {
    endpoint: { queueTimeout: "10m", teams: { top: { priority: 1, models: ["chat"] }, bulk: {} } },
    graphs: { chat: mocker("chat", { topology: "2A", maxNumSeqs: 2 }), other: mocker("other", { maxNumSeqs: 4 }) },
  });
  for (const graph of [graphs.chat, graphs.other]) graph.hold();
  const streams = ["chat", "other"].flatMap((model) =>
    Array.from({ length: 6 }, () => endpoint.ask("bulk", model, held)),
  );
  for (const name of ["chat", "other"])
    await soon("all to arrive", async () => (await endpoint.gauge("tandem_graph_requests", name)) === 6);
  const waiting = (name) => endpoint.gauge("tandem_graph_waiting", name);
  // No team of a higher priority may use the other graph, so it keeps no room.
  assert.deepEqual([await waiting("chat"), await waiting("other")], [3, 2]);
  assert.equal((await endpoint.ask("top", "chat")).id, "chat");

  const departure = new AbortController();
  endpoint.ask("bulk", "chat", {}, { signal: departure.signal, headers: { "x-request-id": "left" } }).catch(() => {});
  await soon("one more to wait", async () => (await waiting("chat")) === 4);
  departure.abort();
  assert.partialDeepStrictEqual(await endpoint.line("left"), { status: 499, prompt_tokens: 0, usage: "none" });

  for (const graph of [graphs.chat, graphs.other]) graph.release();
  for (const stream of streams) assert.equal((await Array.fromAsync(await stream)).length, 3);
  await soon("every place to be free", async () => (await endpoint.gauge("tandem_graph_requests", "chat")) === 0);
});

test("the wait ends in 429, and the places follow the autoscaler", async (t) => {
  const kubernetes = await mockKubernetes();
  t.after(kubernetes.stop);
  const graph = mocker("chat", { topology: "1A", maxNumSeqs: 1, scale: { max: "3A" } });
  const { endpoint, graphs } = await startStack(
    t,
    { endpoint: { queueTimeout: "1s" }, graphs: { chat: graph } },
    { kubernetes },
  );
  graphs.chat.hold();
  await endpoint.ask("default", "chat", held);
  const ask = () => endpoint.ask("default", "chat");
  const refusal = await soon("the size to be known", () =>
    ask().then(
      () => undefined,
      (error) => error,
    ),
  );
  assert.ok(waitsAfter(429, "model_overloaded")(refusal));
  kubernetes.readyWorkers = 2;
  await soon("the second worker's place", () => ask().catch(() => undefined));
});
