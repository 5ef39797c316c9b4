// What the plan tells the gate to ask.
import assert from "node:assert/strict";
import { test } from "node:test";
import { sampleRequest } from "../../plan/graphs/gate.ts";
import type { Tree } from "../../settings/merge.ts";
import { assertHas, briefly, custom, planWith, vllmServe, writeFiles, xpuPool } from "../support/planned.ts";

const planned = (graph: Tree) => planWith({ graph }).graphs[0] ?? assert.fail(JSON.stringify(graph));
const errorsOf = (graph: Tree) =>
  planWith({ graph }).findings.flatMap(({ level, rule, path }) => (level === "error" ? [`${rule} ${path}`] : []));
const modelOf = (architecture: string, more = {}) => ({
  model: "a/b",
  modelConfig: writeFiles({ "config.json": JSON.stringify({ architectures: [architecture], ...more }) }),
});
const capital = { ask: "What is the capital of France?", expect: "Paris" };
const frontend = { frontend: { command: ["run"] } };

test("the mocker and custom are asked nothing that only a real model can answer", () => {
  const json = (graph: Tree) => JSON.stringify(planned(graph).gate);
  const mocked = planned({ engine: "mocker", model: "a/b", gate: { questions: [capital], compare: true } }).gate;
  assertHas(mocked, { kind: "model", countsWorkers: true, questions: undefined, comparison: undefined });
  const own = planned({ ...custom({ worker: { command: ["run"] } }), model: "a/b" }).gate;
  assertHas(own, { kind: "model", countsWorkers: false, agentApis: undefined, comparison: undefined });
  assert.equal(
    json({ ...custom(frontend), gate: { expect: "c", body: "b", path: "/a" } }),
    '{"kind":"route","path":"/a","body":"b","expect":"c"}',
  );
});

test("the comparison spans the largest block, within the shortest context, unless it is waived", () => {
  assertHas(planned({}).gate, { comparison: { blockTokens: 128, cacheSalt: true, logprobs: 1 } });
  assertHas(planWith({ pool: xpuPool, graph: { engine: "sglang" } }).graphs[0]?.gate, {
    comparison: { blockTokens: 64 },
  });
  assertHas(planned({ blockSize: 256, decode: { maxModelLen: 300 } }).gate, {
    comparison: { blockTokens: 100, cacheSalt: true, logprobs: 1 },
  });
  assertHas(planned({ maxModelLen: 64 }).gate, { comparison: undefined });
  assertHas(planned({ gate: { compare: false } }).gate, { kind: "model", comparison: undefined });
});

test("speculation on Gaudi, which gives no probabilities, turns the comparison off unless the stack asks for it", () => {
  const compares = (graph: Tree, pool?: Tree) => "comparison" in (planWith({ graph, pool }).graphs[0]?.gate ?? {});
  const guessing = { ngramSpeculation: {} };
  assert.equal(compares({ ...vllmServe, ...guessing }), false);
  assert.equal(compares({ decode: { args: ["--speculative_config.method", "eagle"] } }), false);
  assert.equal(compares({ prefill: guessing }), true);
  assert.equal(compares({ ...vllmServe, ...guessing }, xpuPool), true);
  const insisting = { ...vllmServe, ...guessing, gate: { compare: true } };
  assert.equal(compares(insisting), true);
  assert.ok(briefly(planWith({ graph: insisting })).includes("warning gate-settings graphs.chat.gate.compare"));
});

test("a stack's questions reach the gate, and change no pod", () => {
  const graph = planned({ maxModelLen: 512, gate: { questions: [capital, { complete: "1, 2,", expect: 3 }] } });
  assertHas(graph.gate, {
    questions: [
      { api: "chat", text: capital.ask, expect: "Paris", maxTokens: 256 },
      { api: "completions", text: "1, 2,", expect: "3", maxTokens: 32 },
    ],
  });
  assert.equal(graph.generation, planned({ maxModelLen: 512 }).generation);
});

const qwenReranker = '{"architectures":["Qwen3ForSequenceClassification"],"classifier_from_token":["no","yes"]}';

test("each kind of model is asked on a route that it has, which the proxy exposes", () => {
  const routes: [Tree, string][] = [
    [{ ...vllmServe, args: ["--runner", "pooling"] }, "/v1/embeddings"],
    [{ ...vllmServe, args: ["--convert=embed"] }, "/v1/embeddings"],
    [{ ...vllmServe, worker: { args: ["--runner=pooling", "--convert", "classify"] } }, "/classify"],
    [{ ...vllmServe, args: ["--runner", "pooling", "--hf_overrides", qwenReranker] }, "/v1/rerank"],
    [{ ...vllmServe, ...modelOf("BertModel") }, "/v1/embeddings"],
    [{ ...vllmServe, ...modelOf("BertForSequenceClassification", { id2label: { 0: "a" } }) }, "/v1/rerank"],
    [{ ...vllmServe, ...modelOf("BertForSequenceClassification", { id2label: { 0: "a", 1: "b" } }) }, "/classify"],
    [{ ...vllmServe, ...modelOf("Qwen2ForRewardModel") }, "/pooling"],
    [{ ...vllmServe, args: ["--runner", "pooling"], gate: { path: "/score", body: "{}" } }, "/score"],
    [{ ...vllmServe, ...modelOf("ChatGLMModel") }, "/v1/chat/completions"],
    [{ ...vllmServe, ...modelOf("LlamaModel"), args: ["--runner", "generate"] }, "/v1/chat/completions"],
    [{ topology: "1A", args: ["--embedding-worker", "--runner", "pooling"] }, "/v1/embeddings"],
    [{ topology: "1A", args: ["--runner", "pooling"], env: { DYN_VLLM_EMBEDDING_WORKER: "1" } }, "/v1/embeddings"],
    [{ args: ["--dyn-endpoint-types", "completions"] }, "/v1/completions"],
    [{ env: { DYN_ENDPOINT_TYPES: "completions" } }, "/v1/completions"],
  ];
  for (const [settings, route] of routes) {
    const { gate = assert.fail(), routes: exposed } = planned(settings);
    assert.equal(sampleRequest(gate).path, route, JSON.stringify(settings));
    assert.ok(exposed.includes(route));
    assert.deepEqual(
      errorsOf(settings).filter((each) => /gate|pooling-model/.test(each)),
      [],
    );
  }
});

test("a gate that no release could pass is refused", () => {
  const embeds = { args: ["--runner", "pooling"] };
  const questions = [capital];
  const refusals: [Tree, string][] = [
    [embeds, "pooling-model ~.topology"],
    [{ ...vllmServe, ...modelOf("Qwen2ForRewardModel"), gate: { compare: true } }, "gate-settings ~.gate.compare"],
    [{ ...vllmServe, ...embeds, gate: { questions } }, "gate-settings ~.gate.questions"],
    [{ gate: { expect: "Paris" } }, "gate-settings ~.gate.path"],
    [{ ...custom(frontend), gate: { questions } }, "gate-settings ~.gate.path"],
    [{ ...custom(frontend), gate: { path: "/a", compare: true } }, "gate-settings ~.gate.compare"],
    [{ env: { DYN_ENDPOINT_TYPES: "completions" }, gate: { questions } }, "gate-settings ~.gate.questions.0.ask"],
    [{ gate: { path: "/a" } }, "unused-setting ~.gate"],
  ];
  for (const [settings, finding] of refusals)
    assert.ok(
      errorsOf(settings).includes(finding.replace("~", "graphs.chat")),
      `${finding}: ${errorsOf(settings).join()}`,
    );
});

test("a malformed question is refused at its place", () => {
  for (const question of [{ expect: "a" }, { ...capital, complete: "a" }, { ask: "a" }, { ask: "a", expect: " " }])
    assert.match(errorsOf({ gate: { questions: [question] } }).join(), /graphs.chat.gate.questions.0/);
  const long = { ask: "a".repeat(50_000), expect: "a" };
  assert.match(errorsOf({ gate: { questions: [long] } }).join(), /graphs.chat.gate.questions/);
});
