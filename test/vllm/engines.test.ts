// Real vLLM on CPU, for what the mocker cannot show.
import assert from "node:assert/strict";
import { test } from "node:test";
import OpenAI from "openai";
import { vllmGraph } from "../../dev/sandbox/demo/config.ts";
import { crash } from "../support/container.ts";
import { eventually, isReady, LiveStack, restartsOf } from "../support/live-stack.ts";
import { withoutLoss } from "../support/load.ts";
import { rank, writeAdapter } from "./adapter.ts";
import { agents, cachedTokens } from "./agents.ts";

const graphs = (settings) => ({ graphs: { chat: { ...vllmGraph, topology: "1A", ...settings } } });
const withAdapter = {
  dtype: "bfloat16",
  lora: { odd: "/adapter" },
  loraRank: rank,
  mounts: { "/adapter": { hostPath: writeAdapter() } },
};

async function serve(t, name, settings, stackSettings = {}) {
  const stack = await LiveStack.create(name, { pools: { cpu: { accelerator: "cpu" } }, ...stackSettings });
  t.after(() => stack.destroy());
  await stack.up(graphs(settings));
  // On CPU the context is too short for the long prompts of the usual load.
  const chat = { ...(await stack.endpoint("chat")), prompts: ["Hello"] };
  const client = new OpenAI({ baseURL: `${chat.url}/v1`, apiKey: chat.apiKey, maxRetries: 0 });
  const question = { prompt: "The capital of France is", max_tokens: 8, temperature: 0 };
  const ask = async (model = chat.model) => (await client.completions.create({ model, ...question })).choices[0].text;
  assert.match(await ask(), /Paris/);
  return { stack, chat, ask };
}

test("vllm-serve answers from its model and an adapter, and a release cuts no stream", async (t) => {
  const { stack, chat, ask } = await serve(t, "serve", { engine: "vllm-serve", ...withAdapter });
  assert.notEqual(await ask("odd"), await ask());
  await withoutLoss(t, chat, () => stack.up(graphs({ engine: "vllm-serve" })));
  assert.equal(await stack.shape("chat"), "1 worker");
});

test("under Dynamo, an adapter returns with a worker that was killed", async (t) => {
  const { stack, ask } = await serve(t, "adapter", withAdapter);
  const answer = await ask("odd");
  assert.notEqual(answer, await ask());
  await crash(stack, "worker");
  await eventually("the adapter's answer", async () => (await ask("odd").catch(() => {})) === answer, 120);
});

test("with KV routing, agents are served, and taking one of two decode workers away cuts no stream", async (t) => {
  const split = { router: "kv", toolCallParser: "hermes" };
  const endpoint = { teams: { first: {}, second: {} } };
  const { stack, chat } = await serve(t, "split", { topology: "1P2D", ...split }, { endpoint });
  const [first, second] = [
    await stack.teamEndpoint("first", chat.model),
    await stack.teamEndpoint("second", chat.model),
  ];

  for (const [api, converse] of Object.entries(agents)) {
    await t.test(`${api} streams a tool call at both addresses, and is billed as its client is told`, async () => {
      await converse(chat);
      const told = await converse(first);
      await eventually(
        `usage lines with ${told}`,
        async () => {
          const log = await stack.kubectl("logs", "--selector=app.kubernetes.io/component=endpoint", "--tail=-1");
          const lineOf = ([prompt, answer]) =>
            `"prompt_tokens":${prompt},"completion_tokens":${answer},"usage":"reported"`;
          return told.every((counts) => log.includes(lineOf(counts)));
        },
        20,
      );
    });
  }
  await t.test("a team finds its prompt in the cache, and another does not", async () => {
    await cachedTokens(first);
    assert.deepEqual([(await cachedTokens(first)) > 0, await cachedTokens(second)], [true, 0]);
  });

  await withoutLoss(t, chat, async () => {
    await stack.up(graphs({ topology: "1P1D", ...split }));
    await eventually("it to go", async () => (await stack.list("pods", "tandem/role=decode")).length === 1);
  });
});

test("a worker of three pods answers, and they restart together", async (t) => {
  const { stack, ask } = await serve(t, "group", { tensorParallel: 3, nodesPerWorker: 3 });
  await crash(stack, "worker");
  await eventually("every rank to restart", async () =>
    (await stack.pods("worker")).every((pod) => restartsOf(pod) > 0 && isReady(pod)),
  );
  await eventually("an answer", async () => /Paris/.test(await ask().catch(() => "")), 120);
});
