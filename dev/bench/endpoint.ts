// What the endpoint costs a client, with usage on.
import { readdirSync, readFileSync } from "node:fs";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { teamKeyEntry } from "../../endpoint/contract.ts";
import { percentile } from "../../operations/measure.ts";
import { randomText } from "../../release/speed.ts";
import { endpointFolders, endpointKeysName, endpointLabel, endpointName } from "../../plan/endpoint/contract.ts";
import { sum } from "../../plan/model/block.ts";
import { type Endpoint, open } from "../../release/http.ts";
import { run } from "../sandbox/tools/process.ts";
import { ratioAtLeast, ratioAtMost, inPairs, type Row } from "./compare.ts";
import { liteLlmVersion, startLiteLlm } from "./litellm.ts";
import { flawless } from "./serving.ts";
import { createStack, frontendOf, mockerGraph, type Stack, unasked } from "./stack.ts";

export async function teamEndpointOf({ kubectl }: Stack, team: string): Promise<Endpoint> {
  const address = await kubectl("get", "service", endpointName, "--output=jsonpath={.spec.clusterIP}");
  const template = `{{index .data "${teamKeyEntry(team, "default")}" | base64decode}}`;
  return {
    url: `http://${address}:8000`,
    apiKey: await kubectl("get", "secret", endpointKeysName, `--output=go-template=${template}`),
  };
}

/** A stack with this many names and teams. The names are adapters of one graph, so that none needs a pod. */
async function stackOf(count: number): Promise<Stack> {
  const names = Array.from({ length: count - 1 }, (_, index) => `n${index}`);
  const teams = Object.fromEntries(["bench", ...names].map((name) => [name, {}]));
  const lora = Object.fromEntries(names.map((name) => [name, `s3://adapters/${name}`]));
  const graphs = { chat: { ...mockerGraph, topology: "1A", maxNumSeqs: 2000, lora } };
  const stack = await createStack(`endpoint-${count}`, { etcd: { volume: true }, endpoint: { teams }, graphs });
  await stack.pulumi("up", ...unasked);
  return stack;
}

/** The process of a stack's one endpoint pod. */
async function processOf({ kubectl }: Stack): Promise<number> {
  const selector = `--selector=${endpointLabel}`;
  const pod = await kubectl("get", "pods", selector, "--output=jsonpath={.items[0].metadata.name}");
  const ids = (await run(["pgrep", "--full", `${endpointFolders.program}/main.mjs`])).trim().split("\n");
  return Number(ids.find((id) => readFileSync(`/proc/${id}/environ`, "utf8").includes(`HOSTNAME=${pod}\0`)));
}

/** The processor time of all its threads so far. */
function cpuMicroseconds(pid: number): number {
  const nanosecondsOf = (task: string) => parseInt(readFileSync(`/proc/${pid}/task/${task}/schedstat`, "utf8"));
  return sum(readdirSync(`/proc/${pid}/task`).map(nanosecondsOf)) / 1000;
}

/** The endpoint's resident memory once this many streams have run for a while. */
async function memoryMiB(front: Endpoint, pid: number, count: number): Promise<number> {
  const request = JSON.stringify({
    model: mockerGraph.model,
    prompt: "Hello",
    max_tokens: 4000,
    ignore_eos: true,
    stream: true,
  });
  const answers = await Promise.all(Array.from({ length: count }, () => open(front, "/v1/completions", request)));
  const refused = answers.find(({ statusCode }) => statusCode !== 200);
  if (refused) throw new Error(await text(refused));
  for (const answer of answers) answer.resume();
  await sleep(10_000);
  const residentKiB = Number(/VmRSS:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1]);
  for (const answer of answers) answer.destroy();
  return residentKiB / 1024;
}

export async function* endpoint(): AsyncGenerator<Row> {
  const stacks = await Promise.all([stackOf(2), stackOf(100)]);
  const [small, large] = await Promise.all([teamEndpointOf(stacks[0], "bench"), teamEndpointOf(stacks[1], "bench")]);
  const prompt = () => randomText(4000).slice(0, 20_000);
  const load = (front: Endpoint) => () => flawless({ ...front, concurrency: 4, requests: 32, maxTokens: 64, prompt });
  const comparisons = [
    ["through the endpoint, with 20 KB prompts", "the frontend directly", small, await frontendOf(stacks[0])],
    ["with 100 models and 100 teams", "2 and 2", large, small],
  ] as const;
  for (const [what, against, measured, baseline] of comparisons) {
    const runs = await inPairs(9, load(measured), load(baseline));
    yield {
      what: `first-token time ${what}`,
      against,
      unit: "ms",
      pairs: runs.map(([a, b]) => [a.firstTokenMs.p50, b.firstTokenMs.p50]),
      target: ratioAtMost(1.05),
    };
    yield {
      what: `throughput ${what}`,
      against,
      unit: "tokens/s",
      pairs: runs.map(([a, b]) => [a.tokensPerSecond, b.tokensPerSecond]),
      target: ratioAtLeast(0.95),
    };
  }
  await Promise.all(stacks.map((stack) => stack.pulumi("destroy", ...unasked)));
}

export async function* streams(): AsyncGenerator<Row> {
  const stack = await stackOf(1);
  const front = await teamEndpointOf(stack, "bench");
  const pid = await processOf(stack);
  const idle = await memoryMiB(front, pid, 0);
  yield {
    what: "the endpoint's memory with 1,000 open streams",
    against: "none",
    unit: "MiB",
    pairs: [[await memoryMiB(front, pid, 1000), idle]],
    target: { text: "at most 160 MiB", figure: ([measured]) => measured, met: (found) => found <= 160 },
  };
  await stack.pulumi("destroy", ...unasked);
}

/** The endpoint and LiteLLM's proxy, before one frontend. */
export async function* gateway(): AsyncGenerator<Row> {
  const stack = await stackOf(1);
  const frontend = await frontendOf(stack);
  const ours = { ...(await teamEndpointOf(stack, "bench")), pid: await processOf(stack) };
  const theirs = await startLiteLlm(mockerGraph.model, frontend.url);
  const prompt = () => randomText(16);

  // The mocker sends an event for each token.
  const load = { concurrency: 25, requests: 50, maxTokens: 150, prompt };
  const cpuForEachEvent = (front: Endpoint & { pid: number }) => async () => {
    const before = cpuMicroseconds(front.pid);
    await flawless({ ...front, ...load });
    return (cpuMicroseconds(front.pid) - before) / (load.requests * load.maxTokens);
  };
  const firstTokenMs = async (front: Endpoint) =>
    (await flawless({ ...front, concurrency: 1, requests: 1, maxTokens: 2, prompt })).firstTokenMs.p50;
  const addedMs = (front: Endpoint) => async () => {
    const pairs = await inPairs(
      100,
      () => firstTokenMs(front),
      () => firstTokenMs(frontend),
    );
    const added = pairs.map(([through, direct]) => through - direct);
    return percentile(added, 0.5);
  };

  const row = { against: `LiteLLM ${liteLlmVersion}`, target: ratioAtMost(0.1) };
  try {
    const cpu = await inPairs(5, cpuForEachEvent(ours), cpuForEachEvent(theirs));
    yield { ...row, what: "the endpoint's processor time for each event", unit: "µs", pairs: cpu };
    const added = await inPairs(5, addedMs(ours), addedMs(theirs));
    yield { ...row, what: "the first-token time that it adds", unit: "ms", pairs: added };
  } finally {
    theirs.stop();
  }
  await stack.pulumi("destroy", ...unasked);
}
