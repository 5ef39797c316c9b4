// A graph's estimated speed and cost.
import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { accelerators } from "../../catalog/accelerators.ts";
import { describe } from "../../cli/bench.ts";
import { formatPlan } from "../../cli/plan-text/index.ts";
import { planJson } from "../../cli/plan.ts";
import { meanError, ratiosOf, readRuns } from "../../dev/calibration/runs.ts";
import { estimateOf, type RequestLoad } from "../../plan/suggest/estimate.ts";
import type { Tree } from "../../settings/merge.ts";
import { custom, planWith, vllmServe } from "../support/planned.ts";
import { needsSharedData, sharedData } from "./shared-data.ts";

const usual = { prompt: 2000, answer: 300, concurrency: 32 };
const served = { ...vllmServe, model: "Qwen/Qwen3-8B" };
const underDynamo = { engine: "vllm", image: "example.com/dynamo:1.4.2" };

function outcome(graph: Tree, load: Partial<RequestLoad> = {}, pool: Tree = {}) {
  const { graphs, cost } = planWith({ graph: { ...served, ...graph }, pool });
  return estimateOf(graphs[0] ?? assert.fail(), cost, { ...usual, ...load });
}
function estimate(...given: Parameters<typeof outcome>) {
  const found = outcome(...given);
  return typeof found === "string" ? assert.fail(found) : found;
}
const assertNear = (actual: number | undefined, expected: number) =>
  assert.ok(Math.abs(Number(actual) / expected - 1) < 1e-3, `${actual} is not ${expected}`);

test("on each card, the estimates are within 10% of Intel's published runs", needsSharedData, (t) => {
  const runs = Map.groupBy(readRuns(join(sharedData, "speeds.csv")), ({ card }) => card);
  assert.deepEqual([...runs.keys()].sort(), ["b60", "gaudi2", "gaudi3"]);
  for (const [card, own] of runs) {
    const error = meanError(own.flatMap((run) => ratiosOf(run, accelerators[card].efficiency)));
    t.diagnostic(`${card}: a mean error of ${(100 * error).toFixed(1)}% in ${own.length} runs`);
    assert.ok(error < 0.1);
  }
});

test("workers share the load, and one request gains nothing from a second worker", () => {
  const [one, two] = [estimate({}), estimate({ topology: "2A" }, { concurrency: 64 })];
  assertNear(two.outputTokensPerSecond, 2 * one.outputTokensPerSecond);
  assertNear(two.firstTokenMs, one.firstTokenMs);
  assertNear(estimate({ dataParallel: 2 }, { concurrency: 64 }).outputTokensPerSecond, two.outputTokensPerSecond);
  assert.deepEqual(estimate({ topology: "2A" }, { concurrency: 1 }), estimate({}, { concurrency: 1 }));
  // The three figures describe the same requests.
  assertNear(one.outputTokensPerSecond, (32 * 300 * 1000) / (one.firstTokenMs + 300 * one.msPerToken));
});

test("requests beyond a worker's batch wait, and add no throughput", () => {
  const full = estimate({ maxNumSeqs: 32 });
  const queued = estimate({ maxNumSeqs: 32 }, { concurrency: 64 });
  assertNear(queued.outputTokensPerSecond, full.outputTokensPerSecond);
  assertNear(queued.firstTokenMs, full.firstTokenMs + (full.firstTokenMs + 300 * full.msPerToken) / 2);
});

test("prompts hold up no answer in a split graph, whose slower side sets the rate", () => {
  const split = (topology: string) => estimate({ ...underDynamo, topology }, { prompt: 16_000, answer: 100 });
  assert.ok(split("1P1D").msPerToken < estimate({ topology: "2A" }, { prompt: 16_000, answer: 100 }).msPerToken);
  assertNear(split("1P2D").outputTokensPerSecond, split("1P1D").outputTokensPerSecond);
  assertNear(split("2P2D").outputTokensPerSecond, 2 * split("1P1D").outputTokensPerSecond);
});

test("tokens cost the graph's share of its pool, where that has a price", () => {
  const { outputTokensPerSecond, usdPerMillionTokens } = estimate({ tensorParallel: 2 }, {}, { hourlyUsdPerNode: 16 });
  assertNear(usdPerMillionTokens, (4 * 1e6) / (outputTokensPerSecond * 3600));
  assert.equal(estimate({}).usdPerMillionTokens, undefined);
});

test("where there is no estimate, there is a reason", () => {
  const cases: [Tree, RegExp][] = [
    [{ maxModelLen: 1024 }, /at most 1,024 tokens/],
    [{ model: "a/unknown" }, /size is not known/],
    [{ model: "meta-llama/Llama-3.1-405B" }, /does not fit/],
    [{ task: "embed" }, /writes no text/],
    [{ ...underDynamo, ...custom({ worker: { command: ["run"] } }) }, /your own programs/],
  ];
  for (const [graph, reason] of cases) assert.match(String(outcome(graph)), reason);
  assert.match(String(outcome({}, {}, { accelerator: "max1550" })), /no rates are published for Max 1550/);
});

test("plan prints estimates only when it is given traffic, and bench prints them beside what it measured", () => {
  const plan = planWith({ graph: served, pool: { hourlyUsdPerNode: 16 } });
  const json = (load?: RequestLoad) => JSON.parse(JSON.stringify(planJson(plan, load))).graphs.chat.estimate;
  const expected = estimate({}, {}, { hourlyUsdPerNode: 16 });
  assert.equal(json(), undefined);
  assert.deepEqual(Object.keys(json(usual)), Object.keys(expected));
  for (const [key, value] of Object.entries(expected)) assertNear(json(usual)[key], value);
  assert.doesNotMatch(formatPlan(plan, false), /Estimate/);
  assert.match(
    formatPlan(plan, false, usual).replace(/\s+/g, " "),
    /Estimate, for 32 requests.* an estimated \$[\d.]+ /,
  );

  const times = { mean: 7, p50: 7, p95: 9 };
  const counts = { requests: 1, failed: 0, seconds: 1, tokensPerSecond: 50, requestsPerSecond: 1 };
  const measured = { ...counts, firstTokenMs: times, interTokenMs: times };
  assert.match(
    describe(measured, { outputTokensPerSecond: 1234, firstTokenMs: 56, msPerToken: 7.89 }).join("\n"),
    /First token +7.0 .*estimated 56 ms\n.*estimated 7.9 ms\nThroughput +50 .*estimated 1,200 tokens/,
  );
});
