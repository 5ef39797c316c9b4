// One day of traffic, a quarter of a minute to the hour, on a graph that scales and on one that is fixed at its peak.
import { setTimeout as sleep } from "node:timers/promises";
import { measure, percentile, randomText } from "../../operations/measure.ts";
import { SandboxError } from "../sandbox/tools/process.ts";
import { ratioAtMost, type Row } from "./compare.ts";
import { teamEndpointOf } from "./endpoint.ts";
import { createStack, mockerGraph, unasked } from "./stack.ts";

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
  const hourNow = () => Math.floor((Date.now() - start) / 1000 / secondsPerHour);
  // The night may begin late: nothing happens in it.
  if (hourNow() > 3)
    throw new SandboxError("The stack came up too late for its schedule. Run this on an idle machine.");
  await sleep(Math.max(0, start - Date.now()));

  async function replay(model: string) {
    const firstTokenMs: number[] = [];
    const workers: number[] = [];
    const client = async (index: number) => {
      while (hourNow() < clientsByHour.length) {
        const isActive = index < (clientsByHour[hourNow()] ?? 0);
        const result =
          isActive &&
          (await measure({
            ...front,
            model,
            concurrency: 1,
            requests: 1,
            maxTokens: 128,
            prompt: () => randomText(256),
          }));
        if (result && result.firstFailure) throw new SandboxError(`A request failed: ${result.firstFailure}`);
        if (result) firstTokenMs.push(result.firstTokenMs.mean);
        await sleep(500);
      }
    };
    const count = async () => {
      const selector = `--selector=app.kubernetes.io/instance=${model},tandem/role=worker`;
      for (; hourNow() < clientsByHour.length; await sleep(3000))
        workers.push(
          (await stack.kubectl("get", "pods", selector, "--output=name")).split("\n").filter(Boolean).length,
        );
    };
    await Promise.all([count(), ...Array.from({ length: Math.max(...clientsByHour) }, (_, index) => client(index))]);
    return {
      cardHours: (24 * workers.reduce((sum, each) => sum + each, 0)) / workers.length,
      slow: percentile(firstTokenMs, 0.95),
    };
  }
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
    pairs: [[scaled.slow, fixed.slow]],
    target: ratioAtMost(1.2),
  };
  await stack.pulumi("destroy", ...unasked);
}
