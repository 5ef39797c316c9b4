// What the plan makes of `scale`, `weight` and parking. test/cluster/nightly runs them on KEDA and the endpoint.
import assert from "node:assert/strict";
import { test } from "node:test";
import * as fc from "fast-check";
import { shareChanges } from "../../plan/diff/shares.ts";
import { cardRangeOf } from "../../plan/scaling/cost.ts";
import { scaledObjectsOf } from "../../plan/scaling/scaled-objects.ts";
import { covers, cronOf, lengthOf, startsOf } from "../../plan/scaling/schedule.ts";
import { briefly, planWith } from "../support/planned.ts";

const period = (more = {}) => ({
  days: "Mon-Fri",
  from: "08:00",
  to: "19:00",
  timezone: "Europe/Berlin",
  topology: "5P5D",
  ...more,
});
const other = (scale) => ({ model: "Qwen/Qwen3-0.6B", image: "example.com/dynamo:1.4.2", topology: "1P1D", scale });
const errorsOf = (changes) => planWith(changes).findings.filter(({ level }) => level === "error");

test("an endpoint, a weight and a scale change no pod of a graph", () => {
  const { graphs, ok } = planWith({
    stack: { endpoint: {} },
    graph: { weight: 5, scale: { max: "2P4D", idleAfter: "30m" } },
  });
  assert.ok(ok);
  assert.equal(graphs[0].generation, planWith({}).graphs[0].generation);
});

test("the endpoint knows the models that a graph can swap to", () => {
  const graph = {
    engine: "vllm-swap",
    topology: null,
    image: null,
    servedName: "small",
    swapModels: { large: "Qwen/Qwen3-8B" },
  };
  const { endpoint, ok } = planWith({ stack: { endpoint: { teams: { lab: { models: ["large"] } } } }, graph });
  assert.deepEqual([ok, endpoint.models.map(({ name }) => name)], [true, ["large", "small"]]);
});

test("two schedules fit a pool unless they meet, in whatever zones they are written", () => {
  const meets = (second) =>
    errorsOf({
      graph: { scale: { schedule: [period()] } },
      stack: { graphs: { other: other({ schedule: [period(second)] }) } },
    });
  for (const apart of [
    { from: "19:00", to: "08:00" },
    { days: "Sat,Sun" },
    { from: "14:00", to: "23:00", timezone: "America/New_York" },
  ])
    assert.deepEqual(meets(apart), [], JSON.stringify(apart));
  // The last meets it only in the weeks in which America has changed its clocks and Europe has not.
  for (const together of [
    { from: "18:59", to: "20:00" },
    { days: "Sun", from: "22:00", to: "08:01" },
    { from: "13:00", to: "23:00", timezone: "America/New_York" },
  ])
    assert.match(
      meets(together)[0]?.message ?? "",
      /^On \w{3} \d\d:\d\d UTC the graphs need 20 cards/,
      JSON.stringify(together),
    );
});

test("KEDA's start and end enclose the minutes that the plan counts", () => {
  const time = fc.nat(47).map((half) => `${Math.floor(half / 2)}:${half % 2 ? "30" : "00"}`);
  const days = fc.constantFrom("Mon-Fri", "Sat,Sun", "Fri-Mon", "wednesday", "Mon-Sun");
  const nextAt = (cron, after) => {
    const [minute, hour, , , on] = cron.split(" ");
    return Math.min(
      ...on.split(",").map((day) => ((day * 1440 + hour * 60 + Number(minute) - after - 1 + 20_160) % 10_080) + 1),
    );
  };
  const property = fc.property(days, time, time, fc.nat(10_079), (days, from, to, minute) => {
    fc.pre(from !== to);
    const given = period({ days, from, to, timezone: "UTC" });
    const { start, end } = cronOf(given);
    // Its cron scaler is active while the next end comes before the next start.
    assert.equal(
      nextAt(end, minute) < nextAt(start, minute),
      covers(startsOf(given, "2027-01-15"), lengthOf(given), minute),
    );
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

test("a scale that cannot work is refused where it is written", () => {
  const refused = [
    [{ max: "2A" }, "max"],
    [{ max: "2P2D", schedule: [period()] }, "schedule.0.topology"],
    [{ schedule: [period({ timezone: "europe/berlin" })] }, "schedule.0.timezone"],
    [{ schedule: [period({ timezone: "+01:00" })] }, "schedule.0.timezone"],
    [{ schedule: [period({ days: "weekdays" })] }, "schedule.0.days"],
    [{ schedule: [period({ to: "8:00" })] }, "schedule.0.to"],
  ];
  for (const [scale, path] of refused)
    assert.deepEqual(
      errorsOf({ graph: { scale } }).map((each) => each.path),
      [`graphs.chat.scale.${path}`],
    );
});

test("a worker that warms up for ten minutes is kept three times as long, and roles that sleep share every signal", () => {
  const plan = planWith({ stack: { endpoint: {} }, graph: { scale: { max: "2P4D", idleAfter: "30m" } } });
  const [prefill, decode] = scaledObjectsOf(plan, plan.graphs[0]).map(({ spec }) => spec);
  assert.equal(decode.advanced.horizontalPodAutoscalerConfig.behavior.scaleDown.stabilizationWindowSeconds, 1800);
  const gauges = ({ triggers }) => triggers.map(({ metadata }) => metadata.valueLocation);
  // The endpoint's queue sizes decode alone. Whatever waits there also shows in tandem_graph_wanted.
  assert.deepEqual([...gauges(prefill), 'tandem_graph_requests{graph="chat"}'].sort(), gauges(decode).sort());
  assert.notEqual(gauges(prefill)[0], gauges(decode)[0]);
});

test("the cost of the cards is a range, from asleep to the largest size", () => {
  const changes = { pool: { hourlyUsdPerNode: 8 }, stack: { endpoint: {} } };
  const rangeOf = (scale) => cardRangeOf(planWith({ ...changes, graph: { scale } }));
  assert.deepEqual(rangeOf({ max: "2P4D" }), { cards: [2, 6], hourlyUsd: [2, 6] });
  assert.deepEqual(rangeOf({ idleAfter: "1h" }), { cards: [0, 2], hourlyUsd: [0, 2] });
});

test("a parked graph takes no card, and keeps the pods that it will return with", () => {
  const plan = planWith({ graph: { topology: "0P0D", scale: { max: "2P2D" } } });
  assert.deepEqual([briefly(plan), plan.cardsUsed.get("cards"), plan.graphs[0].parked], [[], 0, true]);
  assert.equal(plan.graphs[0].generation, planWith({}).graphs[0].generation);
  assert.deepEqual(briefly(planWith({ graph: { topology: "0P1D" } })), ["error topology graphs.chat.topology"]);
});

test("a diff says what share of a model's requests moves", () => {
  const withCanary = (weight) =>
    planWith({ graph: { weight: 90 }, stack: { endpoint: {}, graphs: { next: { ...other(), weight } } } });
  assert.deepEqual(shareChanges(withCanary(10), withCanary(0), String), [
    "10% of the requests for Qwen/Qwen3-0.6B move: chat from 90% to 100%, next from 10% to 0%.",
  ]);
  assert.deepEqual(shareChanges(withCanary(10), withCanary(10), String), []);
});

test("a release is promised full capacity only if it has room beside the graphs at their largest", () => {
  const updateBeside = (max) => planWith({ stack: { graphs: { other: other({ max }) } } }).graphs[0].update;
  assert.deepEqual([updateBeside("6P6D"), updateBeside("7P7D")], ["seamless", "reduced"]);
});
