// test/parser/ holds the tables and the reading of a command line to the real parsers. This holds the rules to them.
import assert from "node:assert/strict";
import { test } from "node:test";
import { vllmImages, workerImagePins } from "../../catalog/dynamo.ts";
import { images } from "../../catalog/images.ts";
import { nearestRelease } from "../../plan/args/table.ts";
import type { Tree } from "../../settings/merge.ts";
import { briefly, planWith, vllmServe, xpuPool } from "../support/planned.ts";

const ours = /^(unknown-flag|flag-value|managed-arg|vllm-plugins)$/;

function findings(graph: Tree, pool?: Tree) {
  const plan = planWith({ graph, pool });
  const found = plan.findings.filter(({ rule }) => ours.test(rule));
  return { brief: briefly({ ...plan, findings: found }), said: found.map(({ message }) => message).join("\n") };
}

function assertFinds(graph: Tree, finding: string, message: RegExp, pool?: Tree) {
  const { brief, said } = findings(graph, pool);
  assert.deepEqual([...new Set(brief)], [finding.replace("~", "graphs.chat")], JSON.stringify(graph));
  assert.match(said, message);
}

const mocker = { engine: "mocker", image: null };

test("a flag that the program lacks is refused, with the nearest one or its true home", () => {
  const unknown: [graph: Tree, message: RegExp, path?: string][] = [
    [{ args: ["--enforce-egaer"] }, /Dynamo 1\.4\.2 with vLLM 0\.26\.0 has no flag .* Did you mean --enforce-eager\?/],
    [{ args: ["--quite-unlike-any", "4"] }, /The nearest is --\w/],
    [{ args: ["--enable-auto-tool-choice", "--tool-call-parser", "hermes"] }, /HTTP server.*setting toolCallParser/],
    [{ args: ["--lora-modules", "a=/b"] }, /setting lora/],
    [{ args: ["--chat-template=/a"] }, /use --custom-jinja-template/],
    [{ args: ["--allowed-origins", "[]"] }, /engine: vllm-serve/],
    [{ args: ["--router-temperature", "1"] }, /frontend\.args/],
    [{ args: ["--custom_jinja_template", "/a"] }, /Write --custom-jinja-template/],
    [{ args: ["--kda-decode-backend", "auto"] }, /vLLM [\d.]+ has it.*newer image/],
    [{ args: ["--enable-"] }, /could mean .* Write it in full/],
    [{ args: ["--enforce-eager", "true"] }, /no flag takes, after --enforce-eager/],
    [{ decode: { args: ["-z"] } }, /no flag -z/, "decode.args"],
    [{ frontend: { args: ["--enforce-eager"] } }, /frontend of Dynamo 1\.4\.2.*vLLM's engine/, "frontend.args"],
    [{ ...mocker, args: ["--speed-up-ratio", "2"] }, /mocker.*Did you mean --speedup-ratio\?/],
    [{ ...vllmServe, args: ["--dyn-tool-call-parser", "hermes"] }, /vLLM 0\.24\.0.*setting toolCallParser/],
  ];
  for (const [graph, message, path = "args"] of unknown) assertFinds(graph, `error unknown-flag ~.${path}`, message);
});

test("a value that the parser refuses is refused, also where a setting hands it on", () => {
  const refused: [graph: Tree, message: RegExp, path?: string][] = [
    [{ args: ["--seed"] }, /--seed needs a value/],
    [{ args: ["--seed", "--enforce-eager"] }, /--seed needs a value/],
    [{ args: ["--seed", "one"] }, /whole number/],
    [{ args: ["--enforce-eager=true"] }, /takes no value/],
    [{ args: ["--scheduling-policy", "priorty"] }, /Did you mean priority\?/],
    [{ args: ["--compilation-config", "{'mode': 0}"] }, /takes JSON/],
    [{ args: ["-cc.cudagraph-mode=NONE"] }, /Did you mean cudagraph_mode\?/],
    [{ args: ["--safetensors-load-strategy=None"] }, /does not take this value/],
    [{ args: ["--help"] }, /ends the program/],
    [{ ...vllmServe, toolCallParser: "none", args: ["--enable-auto-tool-choice"] }, /needs --tool-call-parser/],
    [{ toolCallParser: "hermez" }, /Did you mean hermes\?/, "toolCallParser"],
    [{ kvCacheDtype: "fp9" }, /Did you mean fp8\?/, "kvCacheDtype"],
    [{ lora: { a: "s3://b/c" }, loraRank: 48 }, /--max-lora-rank does not take/, "loraRank"],
  ];
  for (const [graph, message, path = "args"] of refused) assertFinds(graph, `error flag-value ~.${path}`, message);
});

test("a message repeats no value, which could be a secret", () => {
  for (const args of [["--hf-tokn=hunter2"], ["--seed", "hunter2"], ["--enforce-eager", "hunter2"]]) {
    const { brief, said } = findings({ args });
    assert.equal(brief.length, 1);
    assert.doesNotMatch(said, /hunter2/);
  }
});

test("a fork, a release with no table and a patched program get a warning", () => {
  const args = ["--no-such-flag"];
  const unsure: Tree[] = [
    { image: "example.com/dynamo:1.4.77" },
    { image: "example.com/dynamo:9.0.0" },
    { ...vllmServe, image: "intel/llm-scaler-vllm:0.26.0-b1" },
    { ...vllmServe, image: "example.com/mine:stable" },
    { pod: { containers: [{ name: "main", image: "example.com/other:1" }] } },
  ];
  for (const graph of unsure) assertFinds({ ...graph, args }, "warning unknown-flag ~.args", /fork or another release/);
});

test("other spellings, and programs whose parser is not known, have no finding", () => {
  const sound: Tree[] = [
    { args: ["--enforce_eager", "--max-num-batched=8K", "--no-async-scheduling", "-O3", "--seed", "-1"] },
    { args: ["--compilation-config.mode", "0", "--hf-overrides", '{"a": NaN}', "--config", "/etc/more.yaml"] },
    { model: "Qwen/Qwen3-30B-A3B", args: ["--enable-expert-parallel"] },
    { frontend: { args: ["--dyn-chat-processor", "vllm", "--tool-call-parser", "hermes"] } },
    { ...vllmServe, args: ["--enable-auto-tool-choice", "--tool-call-parser", "hermes"] },
    { dynamo: "0.7.1", topology: "1A", args: ["-O3", "-O.level", "3"] },
    { dynamo: "0.8.1", args: ["-O.cudagraph_mode", "NONE"] },
    { engine: "sglang", args: ["--any-flag"] },
  ];
  for (const graph of sound) assert.deepEqual(findings(graph).brief, [], JSON.stringify(graph));
});

test("a flag that a setting owns names the setting, however it is spelled", () => {
  const owned: [graph: Tree, setting: RegExp][] = [
    [{ args: ["--data-parallel-size", "2", "--enable-expert-parallel"] }, /setting dataParallel/],
    [{ args: ["-pp", "2"] }, /setting pipelineParallel/],
    [{ args: ["--tensor", "2"] }, /setting tensorParallel/],
    [{ args: ["-n", "2"] }, /setting nodesPerWorker/],
    [{ expertParallel: true, args: ["--no-enable-expert-parallel"] }, /setting expertParallel/],
    [{ dataParallel: 2, args: ["-dpl", "1"] }, /decides --data-parallel-size-local/],
  ];
  for (const [graph, setting] of owned) assertFinds(graph, "error managed-arg ~.args", setting);
});

test("the images that Tandem chooses or builds have tables of their own", () => {
  const versionIn = (image: string) => /(?:vllm-|:v?)(\d+\.\d+\.\d+)/.exec(image)?.[1] ?? "";
  for (const image of Object.values(vllmImages)) assert.ok(nearestRelease("server", versionIn(image)).exact, image);
  assert.ok(nearestRelease("mocker", versionIn(images.mocker)).exact);
  for (const { dynamo, vllm } of [workerImagePins])
    assert.ok(nearestRelease("worker", dynamo).exact && nearestRelease("engine", vllm).exact, dynamo);
});

test("VLLM_PLUGINS must list Gaudi's own plugins", () => {
  const listing = (VLLM_PLUGINS: string) => ({ env: { VLLM_PLUGINS } });
  const all = "hpu,01.hpu_custom_utils,02.hpu_custom_ops,03.hpu_custom_models";
  for (const names of ["modelexpress", "", "mine, hpu"])
    assertFinds(listing(names), "error vllm-plugins ~.env.VLLM_PLUGINS", /find no Gaudi 3 card/);
  assertFinds(listing("hpu"), "warning vllm-plugins ~.env.VLLM_PLUGINS", /add 01\.hpu_custom_utils,/);
  assert.deepEqual(findings(listing(`mine,${all}`)).brief, []);
  assert.deepEqual(findings(listing("modelexpress"), xpuPool).brief, []);
  assert.deepEqual(findings({ ...mocker, ...listing("modelexpress") }).brief, []);
});
