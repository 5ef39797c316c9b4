// How often the gate finds a KV cache that is damaged on purpose, on real vLLM. docs/gate.md has the figures.
import assert from "node:assert/strict";
import { test } from "node:test";
import { vllmGraph } from "../../dev/sandbox/demo/config.ts";
import { compareWithItself, toleratedFactor } from "../../release/comparison.ts";
import { LiveStack } from "../support/live-stack.ts";
import { damagePlugin } from "./damage.ts";

const trials = Number(process.env.TANDEM_GATE_TRIALS ?? 3);
// Small blocks make short prompts, which a CPU answers sooner.
const blockSize = 32;

/** Rounding to FP8 stands for the difference between two kinds of card. */
const sound = ["none", "fp8"];
const grave = ["zeros", "nan", "stale", "heads-rotated", "half-the-layers"];
/** These the gate may miss. */
const slight = ["first-block-only", "middle-blocks", "stale-in-4", "stale-in-8", "one-head", "half-scale", "one-layer"];

test("the gate tells a damaged transfer from a sound one", async (t) => {
  const { choose, settings } = damagePlugin();
  const graphs = (gate) => ({ graphs: { chat: { ...vllmGraph, ...settings, blockSize, maxNumSeqs: 8, gate } } });
  const stack = await LiveStack.create("gate", { pools: { cpu: { accelerator: "cpu" } } });
  t.after(() => stack.destroy());
  await stack.up(graphs({ questions: [{ ask: "What is the capital of France?", expect: "Paris", maxTokens: 16 }] }));
  const chat = await stack.endpoint("chat");
  const gate = { model: chat.model, comparison: { blockTokens: blockSize, cacheSalt: true } };

  await t.test("up fails on fluent nonsense, unless the comparison is waived", async () => {
    choose("stale");
    assert.match(await stack.failedUp(graphs(undefined)), /disagrees with itself/);
    await stack.up(graphs({ compare: false }));
  });

  for (const alteration of trials > 0 ? [...sound, ...grave, ...slight] : []) {
    await t.test(alteration, async (t) => {
      choose(alteration);
      const reports = [];
      while (reports.length < trials) reports.push(await compareWithItself(gate, blockSize, [chat]));
      const failed = reports.filter(({ fault }) => fault).length;
      const factors = reports.flatMap(({ factors }) => factors);
      const differing = `${factors.filter((factor) => factor > toleratedFactor).length} of ${factors.length} pairs differ`;
      t.diagnostic(`the gate failed ${failed} of ${trials} runs; ${differing}; largest factor ${Math.max(...factors)}`);
      assert.ok(factors.length >= 16 * trials, "The server left answers uncompared.");
      if (sound.includes(alteration)) assert.equal(failed, 0);
      if (grave.includes(alteration)) assert.equal(failed, trials);
    });
  }
});
