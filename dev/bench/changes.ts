// How long a change to one graph takes among many, and how long a sleeping graph takes to answer.
import { setTimeout as sleep } from "node:timers/promises";
import { measure } from "../../operations/measure.ts";
import { SandboxError } from "../sandbox/tools/process.ts";
import { differenceAtMost, inPairs, milliseconds, ratioAtMost, type Row } from "./compare.ts";
import { createStack, endpointOf, mockerGraph, mockerGraphs, type Stack, unasked } from "./stack.ts";

const aggregated = { ...mockerGraph, topology: "1A" };

export async function* change(): AsyncGenerator<Row> {
  const many = await createStack("twenty", { graphs: mockerGraphs(20, aggregated) });
  const one = await createStack("single", { graphs: mockerGraphs(1, aggregated) });
  for (const stack of [many, one]) await stack.pulumi("up", ...unasked);
  let batch = 8;
  const release = (stack: Stack) => async () => {
    await stack.pulumi("config", "set", "--path", "tandem:graphs.graph-0.maxNumSeqs", String(++batch));
    return milliseconds(() => stack.pulumi("up", ...unasked));
  };
  const pairs = await inPairs(3, release(many), release(one), 0);
  yield {
    what: "a change to one graph of 20, until `up` returns",
    against: "a stack of one",
    unit: "ms",
    pairs,
    target: ratioAtMost(2),
  };
  for (const stack of [many, one]) await stack.pulumi("destroy", ...unasked);
}

export async function* wake(): AsyncGenerator<Row> {
  const graphs = { sleeper: { ...aggregated, servedName: "sleeper", scale: { idleAfter: "20s" } }, plain: aggregated };
  const stack = await createStack("waking", { endpoint: {}, autoscaler: { install: true }, graphs });
  await stack.pulumi("up", ...unasked);
  const workersOf = (graph: string) => `--selector=app.kubernetes.io/instance=${graph},tandem/role=worker`;
  const untilNoWorker = async (graph: string) => {
    for (let tries = 0; tries < 1200; tries++, await sleep(500))
      if ((await stack.kubectl("get", "pods", workersOf(graph), "--output=name")) === "") return;
    throw new SandboxError(`Graph ${graph} kept its worker.`);
  };
  async function untilAnswer(target: { url: string; apiKey: string }, model: string): Promise<void> {
    const load = { ...target, model, concurrency: 1, requests: 1, maxTokens: 1, prompt: () => "Hello" };
    for (let tries = 0; tries < 2000; tries++, await sleep(100)) if ((await measure(load)).failed === 0) return;
    throw new SandboxError("The graph never answered.");
  }

  const { teamKeys } = JSON.parse(await stack.pulumi("stack", "output", "--json", "--show-secrets")) as {
    teamKeys: { default: { default: string } };
  };
  const address = await stack.kubectl("get", "service/tandem-endpoint", "--output=jsonpath={.spec.clusterIP}");
  const plain = await endpointOf(stack, "plain");
  const pairs = await inPairs(
    5,
    async () => {
      await untilNoWorker("sleeper");
      return milliseconds(() =>
        untilAnswer({ url: `http://${address}:8000`, apiKey: teamKeys.default.default }, "sleeper"),
      );
    },
    async () => {
      await stack.kubectl("scale", "deployment", workersOf("plain"), "--replicas=0");
      await untilNoWorker("plain");
      await stack.kubectl("scale", "deployment", workersOf("plain"), "--replicas=1");
      return milliseconds(() => untilAnswer(plain, mockerGraph.model));
    },
    0,
  );
  yield {
    what: "waking from zero, to the first token",
    against: "a worker's own start",
    unit: "ms",
    pairs,
    target: differenceAtMost(3000),
  };
  await stack.pulumi("destroy", ...unasked);
}
