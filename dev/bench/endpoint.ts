// What the endpoint costs a client, with usage on.
import { readFileSync } from "node:fs";
import { text } from "node:stream/consumers";
import { randomText } from "../../operations/measure.ts";
import { endpointName, teamKeyEntry, endpointKeysName } from "../../plan/endpoint/contract.ts";
import { type Endpoint, open } from "../../release/http.ts";
import { run } from "../sandbox/tools/process.ts";
import { ratioAtLeast, ratioAtMost, inPairs, noTarget, type Row } from "./compare.ts";
import { flawless } from "./serving.ts";
import { createStack, mockerGraph, type Stack, unasked } from "./stack.ts";

export async function teamEndpointOf({ kubectl }: Stack, team: string): Promise<Endpoint> {
  const address = await kubectl("get", "service", endpointName, "--output=jsonpath={.spec.clusterIP}");
  const template = `{{index .data "${teamKeyEntry(team, "default")}" | base64decode}}`;
  return {
    url: `http://${address}:8000`,
    apiKey: await kubectl("get", "secret", endpointKeysName, `--output=go-template=${template}`),
  };
}

/** A stack with this many names and teams. The names are adapters of one graph, so that each has a backend and none a pod. */
async function stackOf(count: number): Promise<Stack> {
  const names = Array.from({ length: count - 1 }, (_, index) => `n${index}`);
  const teams = Object.fromEntries(["bench", ...names].map((name) => [name, {}]));
  const lora = Object.fromEntries(names.map((name) => [name, `s3://adapters/${name}`]));
  const graphs = { chat: { ...mockerGraph, topology: "1A", maxNumSeqs: 2000, lora } };
  const stack = await createStack(`endpoint-${count}`, { etcd: { volume: true }, endpoint: { teams }, graphs });
  await stack.pulumi("up", ...unasked);
  return stack;
}

/** HAProxy's resident memory while this many streams are open. */
async function memoryMiB(front: Endpoint, streams: number): Promise<number> {
  const request = JSON.stringify({
    model: mockerGraph.model,
    prompt: "Hello",
    max_tokens: 4000,
    ignore_eos: true,
    stream: true,
  });
  const answers = await Promise.all(Array.from({ length: streams }, () => open(front, "/v1/completions", request)));
  const refused = answers.find(({ statusCode }) => statusCode !== 200);
  if (refused) throw new Error(await text(refused));
  const processes = (await run(["pgrep", "--full", "haproxy .*/etc/tandem/haproxy.cfg"])).trim().split("\n");
  const sizes = processes.map((id) => Number(/VmRSS:\s*(\d+)/.exec(readFileSync(`/proc/${id}/status`, "utf8"))?.[1]));
  for (const answer of answers) answer.destroy();
  return Math.max(...sizes) / 1024;
}

export async function* endpoint(): AsyncGenerator<Row> {
  const stacks = await Promise.all([stackOf(2), stackOf(100)]);
  const [small, large] = await Promise.all([teamEndpointOf(stacks[0], "bench"), teamEndpointOf(stacks[1], "bench")]);
  const behind = await stacks[0].kubectl("get", "service", "chat-live", "--output=jsonpath={.spec.clusterIP}");
  const load = (front: Endpoint) => () =>
    flawless({ ...front, concurrency: 4, requests: 32, maxTokens: 64, prompt: () => randomText(512) });
  const comparisons = [
    ["through the endpoint", "the frontend directly", small, { url: `http://${behind}:8000` }],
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
  const idle = await memoryMiB(small, 0);
  yield {
    what: "the endpoint's memory with 1,000 open streams",
    against: "none",
    unit: "MiB",
    pairs: [[await memoryMiB(small, 1000), idle]],
    target: noTarget,
  };
  await Promise.all(stacks.map((stack) => stack.pulumi("destroy", ...unasked)));
}
