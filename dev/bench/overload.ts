// What the endpoint's queue does for teams when a graph has more requests than places.
import { randomInt } from "node:crypto";
import { percentile } from "../../operations/measure.ts";
import { sum } from "../../plan/model/block.ts";
import { randomText } from "../../release/speed.ts";
import type { Endpoint } from "../../release/http.ts";
import { noTarget, ratioAtLeast, ratioAtMost, type Row } from "./compare.ts";
import { teamEndpointOf } from "./endpoint.ts";
import { flawless } from "./serving.ts";
import { createStack, frontendOf, mockerGraph, unasked } from "./stack.ts";

const capacity = 20;
// Answers of one length would all end in one step, and the next prompts would all be read in one.
const answerLength = () => randomInt(64, 193);
// The first seconds of a run, in which its clients all start at once, are not counted.
const settleSeconds = 5;
const countedSeconds = 20;
const rounds = 3;

interface Answer {
  firstTokenMs: number;
  tokens: number;
}

/** Keeps this many requests open for one run. Returns those that ended in its counted part. */
async function keepOpen(front: Endpoint, clients: number): Promise<Answer[]> {
  const countsFrom = performance.now() + settleSeconds * 1000;
  const endsAt = countsFrom + countedSeconds * 1000;
  const answers: Answer[] = [];
  const client = async () => {
    while (performance.now() < endsAt) {
      const maxTokens = answerLength();
      const request = { concurrency: 1, requests: 1, maxTokens, prompt: () => randomText(512) };
      const { firstTokenMs } = await flawless({ ...front, ...request });
      if (performance.now() > countsFrom && performance.now() < endsAt)
        answers.push({ firstTokenMs: firstTokenMs.p50, tokens: maxTokens });
    }
  };
  await Promise.all(Array.from({ length: clients }, client));
  return answers;
}

const tokensPerSecond = (...teams: Answer[][]) => sum(teams.flat().map(({ tokens }) => tokens)) / countedSeconds;
const slowFirstToken = (answers: Answer[]) =>
  percentile(
    answers.map(({ firstTokenMs }) => firstTokenMs),
    0.95,
  );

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
    const queued = await threeTimes();
    const unqueued = await keepOpen(frontend, 3 * capacity);
    const justFull = await keepOpen(frontend, capacity);
    runs.push({ quiet, queued, unqueued, justFull });
  }
  yield {
    what: "the top team's 95th-percentile first-token time, at three times the capacity",
    against: "the same when quiet",
    unit: "ms",
    pairs: runs.map(({ queued, quiet }) => [slowFirstToken(queued[0]), slowFirstToken(quiet)]),
    target: ratioAtMost(1.5),
  };
  yield {
    what: "its floor: the frontend directly, with every place taken and none waiting",
    against: "the same when quiet",
    unit: "ms",
    pairs: runs.map(({ justFull, quiet }) => [slowFirstToken(justFull), slowFirstToken(quiet)]),
    target: noTarget,
  };
  yield {
    what: "throughput at three times the capacity",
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
