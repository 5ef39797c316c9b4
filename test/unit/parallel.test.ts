import assert from "node:assert/strict";
import { test } from "node:test";
import type { Tree } from "../../settings/merge.ts";
import { briefly, type Changes, planWith, podOf, podsOf, vllmServe, xpuPool } from "../support/planned.ts";

const moe = { model: "Qwen/Qwen3-30B-A3B", maxModelLen: 8192 };
const max = { ...xpuPool, accelerator: "max1550" };
const onXpu = (graph: Tree): Changes => ({ pool: max, graph });
const served = (graph: Tree) => onXpu({ ...vllmServe, ...graph });
const roleOf = (changes: Changes) => planWith(changes).graphs[0]?.roles[0] ?? assert.fail("No role.");
const weightsOf = (graph: Tree) => roleOf(served(graph)).memory?.weightsGiB ?? NaN;

test("a worker holds the product of its sizes, and vLLM is told each", () => {
  const sizes = { tensorParallel: 2, pipelineParallel: 2, dataParallel: 2, expertParallel: true };
  const pod = podOf(served({ ...moe, ...sizes }), "worker");
  assert.equal(pod.main.resources?.limits?.["gpu.intel.com/i915"], "8");
  assert.deepEqual([pod.flag("--pipeline-parallel-size"), pod.flag("--data-parallel-size")], ["2", "2"]);
  assert.ok(pod.argv.includes("--enable-expert-parallel"));
});

test("sizes of one change no pod", () => {
  const generation = (graph: Tree) => planWith({ graph }).graphs[0]?.generation;
  assert.equal(generation({ pipelineParallel: 1, dataParallel: 1, expertParallel: false }), generation({}));
});

test("data ranks spread over nodes, whole or in even parts", () => {
  const graph = { ...moe, topology: "1A", tensorParallel: 4, dataParallel: 4, nodesPerWorker: 2 };
  const pods = podsOf({ graph }, "worker");
  assert.deepEqual(
    pods.map(({ main, argv }) => [main.resources?.limits?.["habana.ai/gaudi"], argv.includes("--headless")]),
    [
      ["8", false],
      ["8", true],
    ],
  );
  const uneven = planWith({ graph: { ...graph, dataParallel: 3 } });
  assert.match(uneven.findings.find(({ rule }) => rule === "node-capacity")?.message ?? "", /divide dataParallel/);
  const tooWide = planWith({ graph: { ...graph, dataParallel: 3, nodesPerWorker: null } });
  assert.match(tooWide.findings.find(({ rule }) => rule === "node-capacity")?.message ?? "", /nodesPerWorker: 3/);
});

test("stages split the layers, and data ranks split only the experts", () => {
  const dense = { model: "Qwen/Qwen3-8B" };
  assert.equal(weightsOf({ ...dense, pipelineParallel: 2 }).toFixed(1), "7.6");
  assert.equal(weightsOf({ ...dense, dataParallel: 2 }), weightsOf(dense));
  // 54 GiB of experts, and 2.9 of the rest.
  assert.equal(weightsOf({ ...moe, dataParallel: 2 }).toFixed(1), "29.9");
  // The fullest of three cards holds 43 of 128 experts.
  assert.equal(weightsOf({ ...moe, dataParallel: 3, expertParallel: true }).toFixed(1), "21.0");
  const lopsided = { ...dense, pipelineParallel: 2, env: { VLLM_PP_LAYER_PARTITION: "30,6" } };
  assert.equal(weightsOf(lopsided).toFixed(1), "12.0");
});

test("--enable-expert-parallel in args is counted", () => {
  const graph = { model: "openai/gpt-oss-120b", tensorParallel: 8, maxModelLen: 8192 };
  const flagged = { ...graph, args: ["--enable-expert-parallel"] };
  assert.equal(weightsOf(flagged), weightsOf({ ...graph, expertParallel: true }));
  assert.ok(weightsOf(flagged) < weightsOf(graph));
});

const newer = { image: "example.com/dynamo:1.6.1" };
const stages = { pipelineParallel: 2 };
// prettier-ignore
const cases: [finding: string | undefined, changes: Changes][] = [
  ["error pipeline-parallel ~.pipelineParallel", { graph: { ...vllmServe, ...stages } }],
  ["warning pipeline-parallel ~.pipelineParallel", { graph: { ...vllmServe, ...stages, image: "example.com/own:3" } }],
  ["error pipeline-parallel ~.decode.pipelineParallel", onXpu({ ...newer, decode: stages })],
  ["error pipeline-parallel ~.prefill.pipelineParallel", onXpu({ prefill: stages })],
  [undefined, onXpu({ ...newer, prefill: stages })],
  ["error pipeline-parallel ~.prefill.pipelineParallel", onXpu({ ...newer, model: "openai/gpt-oss-20b", prefill: stages })],
  ["error pipeline-parallel ~.env.VLLM_PP_LAYER_PARTITION", served({ ...stages, env: { VLLM_PP_LAYER_PARTITION: "14,15" } })],
  ["error expert-parallel ~.expertParallel", { graph: { expertParallel: true } }],
  ["error expert-parallel ~.args", { graph: { args: ["--enable-expert-parallel"] } }],
  [undefined, { graph: { ...moe, expertParallel: true, tensorParallel: 2 } }],
  ["warning data-parallel ~.dataParallel", { graph: { dataParallel: 2 } }],
  ["error data-parallel ~.dataParallel", { graph: { topology: "1A", router: "kv", dataParallel: 2, nodesPerWorker: 2 } }],
  ["error unused-setting ~.dataParallel", onXpu({ engine: "sglang", dataParallel: 2 })],
];

test("each kind of parallelism is refused where it cannot work", () => {
  for (const [finding, changes] of cases) {
    const found = briefly(planWith(changes)).filter((each) => / (\w+-parallel|unused-setting) /.test(each));
    assert.deepEqual(found, finding ? [finding.replace("~", "graphs.chat")] : [], JSON.stringify(changes));
  }
});

test("the ranks' ports must be free", () => {
  const { findings } = planWith({ graph: { dataParallel: 4, env: { VLLM_NIXL_SIDE_CHANNEL_PORT: "7998" } } });
  assert.match(findings[0]?.message ?? "", /ports 7998 to 8001, and 8000 is not free/);
});
