// One day of traffic, a quarter of a minute to the hour, on a graph that scales and on one that is fixed at its peak.
import { setTimeout as sleep } from "node:timers/promises";
import { type Benchmark, measure, percentile } from "../../operations/measure.ts";
import { randomText } from "../../release/speed.ts";
import { sum } from "../../plan/model/block.ts";
import { SandboxError } from "../sandbox/tools/process.ts";
import { ratioAtMost, type Row } from "./compare.ts";
import { teamEndpointOf } from "./endpoint.ts";
import { createStack, mockerGraph, type Stack, unasked } from "./stack.ts";

const secondsPerHour = 15;
// Clients in each hour of an office's day, with none at night.
const clientsByHour = [0, 0, 0, 0, 0, 0, 0, 0, 2, 4, 8, 8, 4, 4, 8, 8, 4, 2, 1, 0, 0, 0, 0, 0];
const worker = { ...mockerGraph, maxNumSeqs: 4, args: ["--startup-time", "10"], startupTimeout: "5m" };
const peak = "3A";

/** A schedule has whole minutes, so the day starts on one, and four of its hours are a minute. */
function officeHours(start: number) {
  const at = (hour: number) => new Date(start + hour * secondsPerHour * 1000).toISOString().slice(11, 16);
  return [
    { from: at(4), to: at(8), topology: "1A" },
    { from: at(8), to: at(16), topology: peak },
  ];
}

const hourSince = (start: number) => Math.floor((Date.now() - start) / 1000 / secondsPerHour);
const isDayOver = (start: number) => hourSince(start) >= clientsByHour.length;

type Server = Pick<Benchmark, "url" | "apiKey" | "model">;

/** Sends requests in the hours that have more than `index` clients, and returns their first-token times. */
async function runClient(index: number, server: Server, start: number): Promise<number[]> {
  const firstTokenMs: number[] = [];
  while (!isDayOver(start)) {
    if (index < (clientsByHour[hourSince(start)] ?? 0)) {
      const result = await measure({
        ...server,
        concurrency: 1,
        requests: 1,
        maxTokens: 128,
        prompt: () => randomText(256),
      });
      if (result.firstFailure) throw new SandboxError(`A request failed: ${result.firstFailure}`);
      firstTokenMs.push(result.firstTokenMs.mean);
    }
    await sleep(500);
  }
  return firstTokenMs;
}

async function countCardHours(stack: Stack, graph: string, start: number): Promise<number> {
  const selector = `--selector=app.kubernetes.io/instance=${graph},tandem/role=worker`;
  const workerCounts: number[] = [];
  while (!isDayOver(start)) {
    const names = await stack.kubectl("get", "pods", selector, "--output=name");
    workerCounts.push(names.split("\n").filter(Boolean).length);
    await sleep(3000);
  }
  return (24 * sum(workerCounts)) / workerCounts.length;
}

/** Each graph here serves a model of its own name. */
async function replayDay(stack: Stack, server: Server, start: number) {
  const clients = Array.from({ length: Math.max(...clientsByHour) }, (_, index) => runClient(index, server, start));
  const [cardHours, times] = await Promise.all([countCardHours(stack, server.model, start), Promise.all(clients)]);
  return { cardHours, p95FirstTokenMs: percentile(times.flat(), 0.95) };
}

export async function* day(): AsyncGenerator<Row> {
  const scale = { max: peak, idleAfter: "15s", shrinkAfter: "15s" };
  const settings = (schedule: object[]) => ({
    etcd: { volume: true },
    endpoint: {},
    autoscaler: { install: true },
    graphs: {
      fixed: { ...worker, servedName: "fixed", topology: peak },
      scaled: { ...worker, servedName: "scaled", topology: "1A", scale: { ...scale, schedule } },
    },
  });
  const start = Math.ceil(Date.now() / 60_000 + 2) * 60_000;
  const stack = await createStack("day", settings(officeHours(start)));
  await stack.pulumi("up", ...unasked);
  const front = await teamEndpointOf(stack, "default");
  // The night may begin late: nothing happens in it.
  if (hourSince(start) > 3)
    throw new SandboxError("The stack came up too late for its schedule. Run this on an idle machine.");
  await sleep(Math.max(0, start - Date.now()));

  const replay = (model: string) => replayDay(stack, { ...front, model }, start);
  const [scaled, fixed] = await Promise.all([replay("scaled"), replay("fixed")]);
  const against = "a graph fixed at its peak";
  yield {
    what: "card-hours of a day with `scale`",
    against,
    unit: "h",
    pairs: [[scaled.cardHours, fixed.cardHours]],
    target: ratioAtMost(0.5),
  };
  yield {
    what: "its 95th-percentile first-token time",
    against,
    unit: "ms",
    pairs: [[scaled.p95FirstTokenMs, fixed.p95FirstTokenMs]],
    target: ratioAtMost(1.2),
  };
  await stack.pulumi("destroy", ...unasked);
}
