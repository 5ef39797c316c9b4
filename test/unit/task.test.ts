// Graphs that embed or rerank: their flags, routes, fit and refusals.
import assert from "node:assert/strict";
import { test } from "node:test";
import { knownModels } from "../../catalog/models/known.ts";
import { describeModel, fitModel } from "../../plan/fit/index.ts";
import type { Tree } from "../../settings/merge.ts";
import { assertHas, custom, planWith, vllmServe, xpuPool } from "../support/planned.ts";

const e5 = { model: "intfloat/e5-small-v2", topology: "1A" };
const ranker = { model: "cross-encoder/ms-marco-MiniLM-L6-v2", topology: "1A" };
const sglang = { engine: "sglang", dynamo: "1.6.1" };

function planned(graph: Tree) {
  const plan = planWith({ graph, ...(graph.engine === "sglang" && { pool: xpuPool }) });
  const errors = plan.findings.flatMap(({ level, rule, path }) => (level === "error" ? [`${rule} ${path}`] : []));
  const found = plan.graphs[0] ?? assert.fail(errors.join());
  const args = found.workloads.find(({ role }) => role === "worker")?.template.spec.containers[0]?.args ?? [];
  return { ...found, errors, findings: plan.findings, flags: args.join(" ").match(/--runner \w+|--\w+-worker/g) ?? [] };
}

test("a task gives each engine its flags, once, and its graph only the task's route", () => {
  const pooling = "--runner pooling";
  const cases: [Tree, string[], string][] = [
    [e5, ["--embedding-worker", pooling], "embeddings"],
    [{ ...e5, args: ["--embedding-worker", "--runner", "pooling"] }, ["--embedding-worker", pooling], "embeddings"],
    [{ ...e5, model: "Qwen/Qwen3-0.6B", task: "embed" }, ["--embedding-worker", pooling], "embeddings"],
    [{ ...vllmServe, ...e5 }, [pooling], "embeddings"],
    [{ ...vllmServe, ...ranker }, [pooling], "rerank"],
    [{ ...vllmServe, ...e5, task: "rerank" }, [pooling], "rerank"],
    [{ ...vllmServe, model: "a/unknown", task: "rerank" }, [pooling], "rerank"],
    [{ ...sglang, ...e5 }, ["--embedding-worker"], "embeddings"],
    [{ ...sglang, ...ranker }, ["--rerank-worker"], "rerank"],
  ];
  for (const [graph, flags, api] of cases) {
    const { errors, routes, gate, flags: given } = planned(graph);
    assert.deepEqual([errors, given, routes], [[], flags, [`/v1/${api}`, "/v1/models"]], JSON.stringify(graph));
    assertHas(gate, { kind: "model", apis: [api], sense: true });
  }
});

test("naming the default task changes no pod, and waiving the comparison waives the sense", () => {
  assert.equal(planned({ task: "generate" }).generation, planned({}).generation);
  assert.equal(planned({ ...e5, task: "embed" }).generation, planned(e5).generation);
  assertHas(planned({ ...e5, gate: { compare: false } }).gate, { apis: ["embeddings"], sense: undefined });
});

test("a user's own programs are asked as the task says, and the mocker says that it cannot be", () => {
  const own = planned({ ...custom({ worker: { command: ["run"] } }), model: "a/b", task: "embed" });
  assertHas(own.gate, { apis: ["embeddings"] });
  const mocked = planned({ ...e5, engine: "mocker", task: "embed" });
  assert.deepEqual(mocked.errors, []);
  assert.match(mocked.findings.find(({ rule }) => rule === "pooling-model")?.message ?? "", /only writes text/);
});

test("what cannot work is refused at the setting to change", () => {
  const refusals: [Tree, string][] = [
    [{ ...e5, topology: "1P1D" }, "pooling-model ~.topology"],
    [{ task: "embed", topology: "1E1A" }, "pooling-model ~.topology"],
    [ranker, "pooling-model ~.model"],
    [{ ...ranker, task: "rerank" }, "pooling-model ~.task"],
    [{ ...e5, task: "embed", dynamo: "1.2.1" }, "dynamo-version ~.task"],
    [{ ...sglang, ...ranker, dynamo: "1.5.1" }, "dynamo-version ~.model"],
    [{ ...e5, engine: "vllm-swap", task: "embed" }, "pooling-model ~.task"],
    [{ ...e5, router: "kv" }, "pooling-model ~.router"],
    [{ ...e5, lora: { a: "s3://a/b" } }, "pooling-model ~.lora"],
    [{ ...vllmServe, ...e5, worker: { kvOffloadGiB: 8 } }, "pooling-model ~.worker.kvOffloadGiB"],
    [{ ...vllmServe, ...e5, task: "generate" }, "model-task ~.task"],
    [{ ...vllmServe, ...ranker, task: "embed" }, "model-task ~.task"],
    [{ ...vllmServe, model: "Qwen/Qwen3-0.6B", task: "rerank" }, "model-task ~.task"],
    [{ ...vllmServe, task: "embed", args: ["--runner", "generate"] }, "model-task ~.task"],
    [{ ...vllmServe, ...e5, maxModelLen: 1024 }, "model-length ~.maxModelLen"],
  ];
  for (const [graph, finding] of refusals) {
    const { errors } = planned(graph);
    assert.ok(errors.includes(finding.replace("~", "graphs.chat")), `${finding}: ${errors.join()}`);
  }
});

test("an encoder has weights and no KV cache, and must still fit its card", () => {
  const { memory = assert.fail() } = planned(e5).roles[0] ?? {};
  assertHas(memory, { kvGiB: 0, kvTokens: 0 });
  // The Hub counts 33,360,000 parameters, with the biases and positions that the plan leaves out.
  assert.ok(Math.abs((memory.weightsGiB * 2 ** 30) / 2 / 33_360_000 - 1) < 0.02);

  const longest = (config: Tree, memoryGiB: number) =>
    fitModel(describeModel("a/b", { config }) ?? assert.fail(), { gaudi: false, memoryGiB }, {})?.longest;
  const decoder = knownModels["Qwen/Qwen3-8B"] as Tree;
  assert.ok((longest(decoder, 22) ?? NaN) < 40_960);
  assert.equal(longest({ ...decoder, is_causal: false }, 22), 40_960);
  assert.equal(longest({ ...decoder, is_causal: false }, 12), 0);
  assert.equal(longest({ text_config: { ...decoder, use_bidirectional_attention: true } }, 20), longest(decoder, 20));
});
