import assert from "node:assert/strict";
import { test } from "node:test";
import * as fc from "fast-check";
import { parseAllDocuments } from "yaml";
import { knownModels } from "../../catalog/models/known.ts";
import { formatPlan } from "../../cli/plan-text/index.ts";
import { type Requirements, suggest, suggestJson } from "../../cli/suggest.ts";
import { planStack } from "../../plan/index.ts";
import { loadValues } from "../../settings/load.ts";
import { UserError } from "../../settings/user-error.ts";

const usual = { accelerator: "gaudi3", nodes: 1, prompt: 2000, answer: 300, msPerToken: 50 };

function ask(model: string, question: Partial<Requirements>) {
  const text = suggest(model, { ...usual, ...question });
  const stacks = parseAllDocuments(text).map((document) => document.toJS());
  return { text, prose: text.replace(/\n# /g, " "), stacks, best: stacks[0].graphs.chat };
}

test("every stack that is suggested plans as it is printed, and holds the typical request", async () => {
  const questions = fc.record({
    accelerator: fc.constantFrom("gaudi2", "gaudi3", "b60", "b70", "max1550"),
    nodes: fc.integer({ min: 1, max: 4 }),
    cardsPerNode: fc.constantFrom(1, 2, 3, 8),
    rdma: fc.boolean(),
    prompt: fc.constantFrom(100, 3000, 30_000),
  });
  let answered = 0;
  await fc.assert(
    fc.property(fc.constantFrom(...Object.keys(knownModels)), questions, (model, question) => {
      try {
        for (const stack of ask(model, question).stacks) {
          const { findings } = planStack(loadValues(stack, "suggested"));
          assert.deepEqual(
            findings.filter(({ level }) => level === "error"),
            [],
          );
          assert.ok(stack.graphs.chat.maxModelLen >= question.prompt + 300);
        }
        answered++;
      } catch (error) {
        if (!(error instanceof UserError)) throw error;
      }
    }),
    { seed: 6, numRuns: 40 },
  );
  assert.ok(answered > 20);
});

test("it says when aggregated serving is better, and shows the best split beside it", () => {
  const { prose, best, stacks } = ask("Qwen/Qwen3-8B", { prompt: 200, answer: 1000 });
  assert.match(prose, /Aggregated serving is the better choice here: the best split/);
  assert.equal(best.engine, "vllm-serve");
  assert.ok(stacks.some(({ graphs }) => /^\d+P\d+D$/.test(graphs.chat.topology)));
  assert.match(ask("Qwen/Qwen3-8B", { accelerator: "b60" }).prose, /holds only one worker/);
});

test("long prompts at a quick pace are disaggregated, and every speed is called an estimate", () => {
  const { prose, best, text } = ask("meta-llama/Llama-3.1-8B", {
    accelerator: "gaudi2",
    nodes: 2,
    rdma: true,
    prompt: 8000,
    answer: 200,
    msPerToken: 20,
  });
  assert.match(prose, /Disaggregated serving is the better choice here/);
  // On Gaudi, direct transfer would need an image to be built.
  assert.deepEqual([/P.*D/.test(best.topology), best.kvTransfer, best.image], [true, undefined, undefined]);
  const onXpu = ask("Qwen/Qwen3-8B", { accelerator: "b70", cardsPerNode: 8, rdma: true }).text;
  assert.match(onXpu, /kvTransfer: direct/);
  assert.doesNotMatch(onXpu + text, /image|build/i);
  assert.match(prose, /Speeds are estimates, not measurements/);
  assert.equal(prose.match(/requests a second/g)?.length, prose.match(/Estimate: /g)?.length);
  assert.deepEqual(
    text.split("\n").filter((line) => line.length > 80),
    [],
  );
});

test("tensor parallelism on Arc cards, and FP8, are offered only where nothing else fits", () => {
  const arc = { accelerator: "b60", cardsPerNode: 4, msPerToken: 500 };
  assert.equal(ask("Qwen/Qwen3-8B", arc).best.tensorParallel, undefined);
  const split = ask("Qwen/Qwen3-32B", arc);
  assert.deepEqual([split.best.tensorParallel, split.best.quantization], [4, undefined]);
  assert.match(split.prose, /reported to hang/);
  assert.equal(ask("Qwen/Qwen3-14B", { ...arc, cardsPerNode: 1 }).best.quantization, "fp8");
});

test("FP8 can be asked for, and the JSON has the shapes of the text", () => {
  const fp8 = { accelerator: "gaudi2", quantization: "fp8" };
  const { prose, stacks, best } = ask("Qwen/Qwen3-32B", fp8);
  assert.ok(stacks.every(({ graphs }) => graphs.chat.quantization === "fp8"));
  assert.doesNotMatch(prose, /fits only as FP8/);
  const first = (question: Partial<Requirements>) => suggestJson("Qwen/Qwen3-32B", { ...usual, ...question }).shapes[0];
  const { topology, settings, requestsPerSecond } = JSON.parse(JSON.stringify(first(fp8)));
  assert.deepEqual({ model: "Qwen/Qwen3-32B", topology, ...settings }, best);
  assert.ok(requestsPerSecond > Number(first({ accelerator: "gaudi2" })?.requestsPerSecond));
  assert.ok(requestsPerSecond < Number(first({ ...fp8, kvCacheDtype: "fp8" })?.requestsPerSecond));
  assert.equal(ask("openai/gpt-oss-20b", { accelerator: "b60", quantization: "mxfp4" }).best.quantization, undefined);
});

test("a card with no published rates gets shapes and no speeds", () => {
  const { prose } = ask("Qwen/Qwen3-8B", { accelerator: "max1550", cardsPerNode: 4 });
  assert.match(prose, /No rates are published/);
  assert.doesNotMatch(prose, /requests a second/);
});

test("a question with no answer names what to change", () => {
  assert.throws(() => ask("a/unknown", {}), /tandem pin a\/unknown/);
  assert.throws(() => ask("meta-llama/Llama-3.1-405B", { accelerator: "b60" }), /No shape fits.*--nodes/);
  assert.throws(() => ask("Qwen/Qwen3-8B", { prompt: 99_000 }), /at most 40,960 tokens/);
  assert.throws(() => ask("Qwen/Qwen3-8B", { accelerator: "h100" }), /--accelerator: "h100" is not known/);
  assert.throws(() => ask("Qwen/Qwen3-8B", { accelerator: "gaudi1" }), /no advice for Gaudi 1/);
  assert.throws(() => ask("intfloat/e5-small-v2", {}), /writes no text/);
  assert.throws(() => ask("Qwen/Qwen3-8B", { quantization: "fp9" }), /--quantization: .*fp9/);
  assert.throws(() => ask("Qwen/Qwen3-8B", { quantization: "awq" }), /--quantization: /);
  assert.throws(() => ask("openai/gpt-oss-20b", { quantization: "fp8" }), /--quantization: .*already quantized/);
});

test("router: kv is proposed where several workers read prompts, and the plan then has nothing to advise", () => {
  const planText = (stack) => formatPlan(planStack(loadValues(stack, "lab")), false).replace(/\s+/g, " ");
  const plain = ask("Qwen/Qwen3-8B", { prompt: 100, answer: 1000 });
  assert.deepEqual([plain.best.topology, plain.best.router], ["8A", undefined]);
  assert.match(plain.prose, /router: kv .* Pass --shared-prefixes/);
  assert.match(planText(plain.stacks[0]), /engine: vllm with router: kv sends/);
  const shared = ask("Qwen/Qwen3-8B", { prompt: 100, answer: 1000, sharedPrefixes: true });
  assert.deepEqual([shared.best.engine, shared.best.router], [undefined, "kv"]);
  assert.match(planText(shared.stacks[0]), /^(?!.*router: kv sends).*No errors/);
  assert.doesNotMatch(ask("Qwen/Qwen3-8B", { cardsPerNode: 1, sharedPrefixes: true }).text, /router/);
});
