// What the endpoint's queue does for teams when a graph has more requests than places.
import { percentile } from "../../operations/measure.ts";
import { randomText } from "../../release/speed.ts";
import type { Endpoint } from "../../release/http.ts";
import { ratioAtLeast, ratioAtMost, type Row } from "./compare.ts";
import { frontendOf, teamEndpointOf } from "./endpoint.ts";
import { flawless } from "./serving.ts";
import { createStack, mockerGraph, unasked } from "./stack.ts";

const capacity = 20;
const maxTokens = 128;
// The first seconds of a run, in which its clients all start at once, are not counted.
const settleSeconds = 5;
const countedSeconds = 20;
const rounds = 3;

/** Keeps this many requests open for one run. Returns the first-token times of those that ended in its counted part. */
async function keepOpen(front: Endpoint, clients: number): Promise<number[]> {
  const countsFrom = performance.now() + settleSeconds * 1000;
  const endsAt = countsFrom + countedSeconds * 1000;
  const times: number[] = [];
  const client = async () => {
    while (performance.now() < endsAt) {
      const request = { concurrency: 1, requests: 1, maxTokens, prompt: () => randomText(512) };
      const { firstTokenMs } = await flawless({ ...front, ...request });
      if (performance.now() > countsFrom && performance.now() < endsAt) times.push(firstTokenMs.p50);
    }
  };
  await Promise.all(Array.from({ length: clients }, client));
  return times;
}

const tokensPerSecond = (...teams: number[][]) => (teams.flat().length * maxTokens) / countedSeconds;

export async function* overload(): AsyncGenerator<Row> {
  const stack = await createStack("overload", {
    etcd: { volume: true },
    endpoint: { queueTimeout: "5m", teams: { top: { priority: 1 }, heavy: {}, light: {} } },
    graphs: { chat: { ...mockerGraph, topology: "1A", maxNumSeqs: capacity } },
  });
  await stack.pulumi("up", ...unasked);
  const top = await teamEndpointOf(stack, "top");
  const heavy = await teamEndpointOf(stack, "heavy");
  const light = await teamEndpointOf(stack, "light");
  const frontend = await frontendOf(stack);

  const threeTimes = () => Promise.all([keepOpen(top, 1), keepOpen(heavy, 3 * capacity - 1)]);
  const runs = [];
  for (let round = 0; round < rounds; round++) {
    const quiet = await keepOpen(top, 1);
    runs.push({ quiet, queued: await threeTimes(), unqueued: await keepOpen(frontend, 3 * capacity) });
  }
  yield {
    what: "the top team's 95th-percentile first-token time, at three times the capacity",
    against: "the same when quiet",
    unit: "ms",
    pairs: runs.map(({ queued, quiet }) => [percentile(queued[0], 0.95), percentile(quiet, 0.95)]),
    target: ratioAtMost(1.5),
  };
  yield {
    what: "throughput at that load",
    against: "no queue",
    unit: "tokens/s",
    pairs: runs.map(({ queued, unqueued }) => [tokensPerSecond(...queued), tokensPerSecond(unqueued)]),
    target: ratioAtLeast(0.9),
  };

  // The light team asks for more than its half too, or the queue would have nothing to decide.
  const lightClients = 0.6 * capacity;
  const pairs: Row["pairs"] = [];
  for (let round = 0; round < rounds; round++) {
    const [ofHeavy, ofLight] = await Promise.all([keepOpen(heavy, 10 * lightClients), keepOpen(light, lightClients)]);
    pairs.push([tokensPerSecond(ofHeavy), tokensPerSecond(ofLight)]);
  }
  yield {
    what: "the throughput of a team that sends ten times as much",
    against: "the other team of its priority",
    unit: "tokens/s",
    pairs,
    target: { text: "within 10%", met: (ratio) => Math.abs(ratio - 1) <= 0.1 },
  };
  await stack.pulumi("destroy", ...unasked);
}
