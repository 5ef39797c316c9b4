// Models that embed and rerank, on real vLLM on CPU.
import assert from "node:assert/strict";
import { test } from "node:test";
import OpenAI from "openai";
import { vllmGraph } from "../../dev/sandbox/demo/config.ts";
import { embedder, reranker } from "../../dev/sandbox/model.ts";
import { send } from "../../release/http.ts";
import { LiveStack } from "../support/live-stack.ts";

// With no size for the KV cache, as in a user's stack.
const { env, dtype, startupTimeout } = vllmGraph;
const args = ["--enforce-eager"];
const onCpu = { env, startupTimeout, dtype, args };
const served = { ...onCpu, engine: "vllm-serve" };
const graphs = {
  dynamo: { ...onCpu, model: embedder.id, servedName: "e5", task: "embed" },
  // These two leave the task to the config.
  vectors: { ...served, model: embedder.id },
  ranks: { ...served, model: reranker.id },
};

test("models that embed and rerank pass their gates, and answer through their proxies", async (t) => {
  const stack = await LiveStack.create("pooling", { pools: { cpu: { accelerator: "cpu" } } });
  t.after(() => stack.destroy());
  // A small machine starts two servers at a time.
  await stack.up({ graphs: { ...graphs, vectors: undefined } });

  await t.test("the reranker puts the answer first", async () => {
    const ranks = await stack.endpoint("ranks");
    const documents = ["Bread needs flour.", "Paris is the capital of France.", "Berlin has many museums."];
    const request = { model: ranks.model, query: "What is the capital of France?", documents };
    assert.equal(JSON.parse(await send(ranks, "/v1/rerank", JSON.stringify(request))).results[0].index, 1);
  });

  await t.test("both engines give a text the same vector, and have no route for chat", async () => {
    await stack.up({ graphs });
    const vectors = [];
    for (const name of ["dynamo", "vectors"]) {
      const { url, apiKey, model } = await stack.endpoint(name);
      const client = new OpenAI({ baseURL: `${url}/v1`, apiKey, maxRetries: 0 });
      const { data, usage } = await client.embeddings.create({ model, input: "query: how far is the moon" });
      assert.equal(data[0].embedding.length, 384);
      assert.ok(usage.prompt_tokens > 0);
      vectors.push(data[0].embedding);
      await assert.rejects(client.chat.completions.create({ model, messages: [] }), { status: 404 });
    }
    assert.ok(vectors[0].every((value, at) => Math.abs(value - vectors[1][at]) < 1e-3));
  });

  await t.test("up fails on a model with random weights", async () => {
    const ranks = { ...graphs.ranks, args: [...args, "--load-format", "dummy"], startupTimeout: "4m" };
    assert.match(await stack.failedUp({ graphs: { ...graphs, ranks } }), /\/v1\/rerank makes no sense/);
  });
});
