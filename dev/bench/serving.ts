// What a client sees: the cost of the proxy, and the gain of KV routing.
import { type Benchmark, measure, type Measurement } from "../../operations/measure.ts";
import { randomText } from "../../release/speed.ts";
import { SandboxError } from "../sandbox/tools/process.ts";
import { ratioAtLeast, ratioAtMost, inPairs, type Row } from "./compare.ts";
import { createStack, endpointOf, frontendOf, mockerGraph, unasked } from "./stack.ts";

export async function flawless(load: Omit<Benchmark, "model">): Promise<Measurement> {
  const result = await measure({ ...load, model: mockerGraph.model });
  if (result.firstFailure) throw new SandboxError(`A request failed: ${result.firstFailure}`);
  return result;
}

export async function* proxy(): AsyncGenerator<Row> {
  const stack = await createStack("proxy", { graphs: { chat: mockerGraph } });
  await stack.pulumi("up", ...unasked);
  const front = await endpointOf(stack, "chat");
  const behind = await frontendOf(stack);
  const load = { concurrency: 4, requests: 32, maxTokens: 64, prompt: () => randomText(512) };
  const runs = await inPairs(
    15,
    () => flawless({ ...load, ...front }),
    () => flawless({ ...load, ...behind }),
  );
  const row = (what: string, unit: string, figure: (run: Measurement) => number) => ({
    what: `${what} through the proxy`,
    against: "the frontend directly",
    unit,
    pairs: runs.map(([a, b]): [number, number] => [figure(a), figure(b)]),
  });
  yield { ...row("first-token time", "ms", (run) => run.firstTokenMs.p50), target: ratioAtMost(1.05) };
  yield { ...row("throughput", "tokens/s", (run) => run.tokensPerSecond), target: ratioAtLeast(0.95) };
  await stack.pulumi("destroy", ...unasked);
}

export async function* router(): AsyncGenerator<Row> {
  const graph = { ...mockerGraph, topology: "2P2D" };
  const stack = await createStack("router", { graphs: { kv: { ...graph, router: "kv" }, plain: graph } });
  await stack.pulumi("up", ...unasked);
  const followUps = (name: string) => async () => {
    const prefixes = Array.from({ length: 16 }, () => randomText(4000));
    const load = { ...(await endpointOf(stack, name)), concurrency: 1, requests: prefixes.length, maxTokens: 2 };
    const askEach = (order: string[]) => flawless({ ...load, prompt: (index) => `${order[index]} ${randomText(32)}` });
    await askEach(prefixes);
    // The prefixes are random, so sorting shuffles them: in the same order, round-robin would always hit.
    return (await askEach(prefixes.toSorted())).firstTokenMs.mean;
  };
  yield {
    what: "first-token time of a follow-up with `router: kv`",
    against: "`round-robin`",
    unit: "ms",
    pairs: await inPairs(5, followUps("kv"), followUps("plain")),
    target: ratioAtMost(0.8),
  };
  await stack.pulumi("destroy", ...unasked);
}
