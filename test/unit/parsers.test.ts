// test/parser/markup.test.ts holds the catalog's names to the real parsers. This holds the plan to the catalog.
import assert from "node:assert/strict";
import { test } from "node:test";
import { markups, parserKinds } from "../../catalog/models/markup.ts";
import { sglangParsers, vllmParsers } from "../../catalog/parser-names.ts";
import { flagsOf } from "../../plan/args/table.ts";
import { dynamoFlags } from "../../plan/engines/parsers/registry.ts";
import { planWith, podOf, vllmServe, xpuPool } from "../support/planned.ts";

const arc = { ...xpuPool, accelerator: "b70" };
const sglang = { engine: "sglang", image: "example.com/sglang:1.6.1" };
const swap = { ...vllmServe, engine: "vllm-swap" };
const borrowing = (processor, ...args) => ({ frontend: { args: ["--dyn-chat-processor", processor, ...args] } });
// Nothing has to fit under this name, which the catalog of sizes lacks.
const copyOf = (name) => ({ model: `acme/${name}` });
const gptOss = copyOf("gpt-oss-20b");
const stackOf = (graph) => ({ graph, pool: graph.engine === "sglang" ? arc : undefined });

/** The flags about parsers that a role's process gets, with their values. */
function parserFlags(graph, role = graph.topology === "1A" ? "worker" : "decode") {
  const { argv } = podOf(stackOf(graph), role);
  const isFlag = (word = "") => /^--.*(parser|auto-tool|structured)/.test(word);
  const takesValue = (word = "") => isFlag(word) && !/auto-tool|=/.test(word);
  return argv.filter((word, at) => isFlag(word) || takesValue(argv[at - 1])).join(" ");
}

const findingsOf = (graph) =>
  planWith(stackOf(graph)).findings.filter(({ rule }) => /parser|tool-template|flag|managed-arg|pooling/.test(rule));

function assertFinds(graph, wanted, message) {
  const findings = findingsOf(graph);
  const found = findings.map(({ level, rule, path }) => `${level} ${rule} ${path.replace("graphs.chat.", "")}`);
  assert.deepEqual(found, [wanted].flat(), JSON.stringify(findings, null, 1));
  assert.match(findings.map((finding) => finding.message).join("\n"), message);
}

function assertRuns(graph, flags, role) {
  assert.deepEqual(findingsOf(graph), []);
  assert.equal(parserFlags(graph, role), flags);
}

const hermes = "--dyn-tool-call-parser hermes";
const qwen3 = "--dyn-reasoning-parser qwen3 --reasoning-parser qwen3";
const served = (tools) => `--enable-auto-tool-choice --tool-call-parser ${tools}`;

test("every name in the table of markup is one that some release registers", () => {
  for (const kind of parserKinds) {
    const registered = {
      dynamo: flagsOf("worker").flatMap(({ names, choices }) => (names.includes(dynamoFlags[kind]) ? choices : [])),
      vllm: vllmParsers[kind].flatMap(([, names]) => names.split(" ")),
      sglang: sglangParsers[kind].flatMap(([, names]) => names.split(" ")),
    };
    for (const [program, names] of Object.values(markups[kind]).flatMap(Object.entries))
      for (const name of names) assert.ok(registered[program].includes(name), `${program} ${kind} ${name}`);
  }
});

test("a family's parsers are the default, in each program's spelling and with the flags that they need", () => {
  assertRuns({}, `${hermes} ${qwen3}`);
  assertRuns({}, `${hermes} ${qwen3}`, "prefill");
  assertRuns({}, "", "frontend");
  assertRuns(vllmServe, `${served("hermes")} --reasoning-parser qwen3`);
  const harmony = "--dyn-tool-call-parser harmony --dyn-reasoning-parser gpt_oss";
  assertRuns(gptOss, `${harmony} --reasoning-parser openai_gptoss`);
  assertRuns({ ...gptOss, ...sglang }, `${harmony} --reasoning-parser gpt-oss`);
  assertRuns({ ...gptOss, ...vllmServe }, `${served("openai")} --reasoning-parser openai_gptoss`);
  assertRuns({ ...vllmServe, ...copyOf("GLM-4.6") }, `${served("glm45")} --reasoning-parser glm45`);
  // Before 1.3, Dynamo's SGLang worker stops on the pair.
  assertRuns({ ...sglang, dynamo: "1.2.1" }, `${hermes} --dyn-reasoning-parser qwen3`);
});

test("a variant that does not think gets no reasoning parser, and one that does not chat gets none at all", () => {
  assertRuns(copyOf("Qwen3-4B-Instruct-2507"), hermes);
  assertRuns({ ...vllmServe, ...copyOf("Qwen3-Coder-Next") }, served("qwen3_coder"));
  assertRuns(copyOf("Qwen3-8B-Base"), "");
  assertRuns({ ...vllmServe, task: "embed", toolCallParser: "none" }, "");
  assertRuns({ ...vllmServe, args: ["--runner", "pooling"] }, "");
  assertRuns({ args: ["--dyn-endpoint-types", "completions"] }, "");
  assertRuns({ engine: "mocker", model: "acme/unknown" }, "");
});

test("a setting replaces the default, and none turns it off", () => {
  assertRuns({ toolCallParser: "none" }, qwen3);
  assertRuns({ reasoningParser: "none" }, hermes);
  assertRuns({ ...vllmServe, toolCallParser: "none", reasoningParser: "none" }, "");
  const always = "--dyn-reasoning-parser deepseek_r1 --reasoning-parser deepseek_r1";
  assertRuns({ model: "acme/unknown", reasoningParser: "deepseek_r1" }, always);
  // This one stands for no single parser of vLLM's.
  assertRuns({ model: "acme/unknown", reasoningParser: "basic" }, "--dyn-reasoning-parser basic");
});

test("parsers that args or env give keep working, and get the flags that they lack", () => {
  const own = ["--enable-auto-tool-choice", "--tool_call_parser=hermes", "--reasoning-parser", "deepseek_r1"];
  assertRuns({ ...vllmServe, args: own }, own.join(" "));
  const noThinking = { ...vllmServe, reasoningParser: "none" };
  assertRuns({ ...noThinking, args: ["--tool-call-parser", "hermes"] }, served("hermes"));
  assertRuns(
    { ...noThinking, args: ["--enable-auto-tool-choice"] },
    "--tool-call-parser hermes --enable-auto-tool-choice",
  );
  assertRuns({ ...noThinking, args: ["--no-enable-auto-tool-choice"] }, "--no-enable-auto-tool-choice");
  assertRuns({ ...vllmServe, args: ["--config", "/etc/vllm.yaml"] }, "");
  const dotted = ["--structured-outputs-config.reasoning_parser", "deepseek_r1"];
  assertRuns({ ...vllmServe, args: dotted }, `${served("hermes")} ${dotted.join(" ")}`);

  assertRuns({ args: ["--dyn-tool-call-parser", "qwen25"] }, `${qwen3} --dyn-tool-call-parser qwen25`);
  assertRuns(
    { prefill: { args: ["--dyn-tool-call-parser", "qwen25"] } },
    `${qwen3} --dyn-tool-call-parser qwen25`,
    "prefill",
  );
  assertRuns({ env: { DYN_TOOL_CALL_PARSER: "qwen25", DYN_REASONING_PARSER: "basic" } }, "--reasoning-parser qwen3");
  assertRuns({ reasoningParser: "qwen3", args: ["--reasoning-parser", "qwen3"] }, `${hermes} ${qwen3}`);
  assertRuns({ args: ["--use-vllm-tokenizer"] }, "");
  const plugin = ["--reasoning-parser-plugin", "/plugins/nano.py"];
  assertRuns(
    { ...vllmServe, toolCallParser: "none", reasoningParser: "nano_v3", args: plugin },
    `--reasoning-parser nano_v3 ${plugin.join(" ")}`,
  );
});

test("the engine's reasoning flag under Dynamo brings Dynamo's, or a warning where it has none", () => {
  const unknown = { model: "acme/unknown" };
  assertRuns(
    { ...unknown, args: ["--reasoning-parser=openai_gptoss"] },
    "--dyn-reasoning-parser gpt_oss --reasoning-parser=openai_gptoss",
  );
  const onDecode = { ...unknown, ...sglang, decode: { args: ["--reasoning-parser", "deepseek-r1"] } };
  assertRuns(onDecode, "--dyn-reasoning-parser deepseek_r1 --reasoning-parser deepseek-r1");
  assertFinds(
    { ...unknown, args: ["--reasoning-parser", "olmo3"] },
    "warning no-parser args",
    /none is known for olmo3.*Set reasoningParser/,
  );
});

test("a name that the program lacks is refused wherever it is given, with the program's own", () => {
  const refused = (graph, path, message) => assertFinds(graph, `error flag-value ${path}`, message);
  refused(
    { ...vllmServe, ...gptOss, toolCallParser: "harmony" },
    "toolCallParser",
    /vLLM 0\.\d+\.\d+ has no .* Dynamo's name for openai\./,
  );
  refused(
    { ...vllmServe, args: ["--reasoning-parser", "deepseek-r1"] },
    "args",
    /SGLang's name for deepseek_r1.*reasoningParser/,
  );
  refused({ ...gptOss, reasoningParser: "openai_gptoss" }, "reasoningParser", /vLLM's name for gpt_oss/);
  refused({ ...gptOss, args: ["--reasoning-parser", "gpt_oss"] }, "args", /Dynamo's name for openai_gptoss/);
  refused({ ...sglang, toolCallParser: "llama3" }, "toolCallParser", /SGLang's name for llama3_json/);
  refused({ toolCallParser: "None" }, "toolCallParser", /Did you mean none\?/);
  refused(
    { env: { DYN_TOOL_CALL_PARSER: "llama4_json" } },
    "env.DYN_TOOL_CALL_PARSER",
    /toolCallParser is hermes by default/,
  );
  refused({ decode: { env: { DYN_REASONING_PARSER: "olmo3" } } }, "decode.env.DYN_REASONING_PARSER", /reasoningParser/);
  refused({ args: ["--dyn-tool-call-parser", "hermez"] }, "args", /Did you mean hermes/);
  refused(
    { ...vllmServe, toolCallParser: "qwen3_json" },
    "toolCallParser",
    /no parser for tool calls named qwen3_json/,
  );
  assertFinds(
    { ...vllmServe, image: "example.com/fork:latest", toolCallParser: "own" },
    "warning flag-value toolCallParser",
    /may hold a fork/,
  );
});

test("a frontend that borrows an engine's chat processor gets that engine's names", () => {
  assertRuns(borrowing("vllm"), "--tool-call-parser hermes --reasoning-parser qwen3", "frontend");
  assertRuns(borrowing("vllm"), "--reasoning-parser qwen3");
  assertRuns(
    { ...sglang, ...gptOss, ...borrowing("sglang") },
    "--tool-call-parser gpt-oss --reasoning-parser gpt-oss",
    "frontend",
  );
  const coder = copyOf("Qwen3-Coder-Next");
  assertRuns(
    { ...coder, ...borrowing("vllm"), toolCallParser: "qwen3_xml" },
    "--tool-call-parser qwen3_xml",
    "frontend",
  );
  const own = { ...coder, ...borrowing("vllm", "--tool-call-parser", "qwen3_xml"), toolCallParser: "nemotron_nano" };
  assertRuns(own, "--tool-call-parser qwen3_xml", "frontend");

  const inVariable = { frontend: { env: { DYN_CHAT_PROCESSOR: "vllm" } } };
  assertFinds(
    { ...inVariable, env: { DYN_TOOL_CALL_PARSER: "qwen25" } },
    "error flag-value env.DYN_TOOL_CALL_PARSER",
    /Dynamo's name for hermes/,
  );
  assertFinds(
    borrowing("vllm", "--reasoning-parser", "basic"),
    "error flag-value frontend.args",
    /remove --dyn-chat-processor/,
  );
  const stubs = { ...gptOss, ...inVariable, toolCallParser: "openai", reasoningParser: "none" };
  assertFinds(stubs, "error flag-value toolCallParser", /Only vLLM's own server.*remove --dyn-chat-processor/);
});

test("a parser for another family's markup is a warning that names the right ones", () => {
  const warned = (graph, path, message) => assertFinds(graph, `warning parser-mismatch ${path}`, message);
  warned(
    { ...vllmServe, ...copyOf("Qwen3-Coder-Next"), toolCallParser: "hermes" },
    "toolCallParser",
    /qwen3_coder or qwen3_xml/,
  );
  warned(
    { ...copyOf("Qwen3.5-9B"), env: { DYN_TOOL_CALL_PARSER: "hermes" } },
    "env.DYN_TOOL_CALL_PARSER",
    /toolCallParser: qwen3_coder/,
  );
  warned({ ...vllmServe, args: ["--tool-call-parser", "qwen3_coder"] }, "args", /toolCallParser: hermes\./);
  warned({ ...copyOf("Qwen3-4B-Instruct-2507"), reasoningParser: "qwen3" }, "reasoningParser", /reasoningParser: none/);
  const taught = { ...vllmServe, toolCallParser: "pythonic", args: ["--chat-template", "/templates/pythonic.jinja"] };
  assert.deepEqual(findingsOf(taught), []);
});

test("a default that cannot be had is left out, with a warning", () => {
  const warned = (graph, message, flags) => {
    assertFinds(graph, "warning no-parser model", message);
    assert.equal(parserFlags(graph), flags);
  };
  warned({ model: "acme/unknown" }, /does not know how this model marks up.*tandem pin/, "");
  warned(
    { ...copyOf("MiniMax-M2"), dynamo: "1.2.1" },
    /Dynamo 1\.2\.1 has no parser for the reasoning/,
    "--dyn-tool-call-parser minimax_m2",
  );
  const old = { ...vllmServe, ...copyOf("Nemotron-3-Nano"), image: "example.com/vllm-openai:v0.16.0" };
  warned(old, /an image that has nemotron_v3/, served("qwen3_coder"));
  warned({ ...old, image: "example.com/fork:latest" }, /set reasoningParser: nemotron_v3/, served("qwen3_coder"));
  const glm = "--dyn-reasoning-parser glm45 --reasoning-parser glm45";
  warned(copyOf("GLM-4.5-Air-FP8"), /vLLM has one: set frontend.args/, glm);
  assertRuns({ model: "acme/unknown", toolCallParser: "none" }, "");
});

test("parsers that contradict each other are refused", () => {
  assertFinds(
    { toolCallParser: "none", env: { DYN_TOOL_CALL_PARSER: "hermes" } },
    "error parser-conflict env.DYN_TOOL_CALL_PARSER",
    /Remove one/,
  );
  const native = { ...sglang, args: ["--tool-call-parser", "qwen25"] };
  assertFinds({ ...native, toolCallParser: "hermes" }, "error parser-conflict args", /stops at start/);
  assertFinds(native, "warning parser-conflict args", /use the setting toolCallParser/);
  assert.equal(parserFlags(native), `${qwen3} --tool-call-parser qwen25`);
  assertFinds(
    { toolCallParser: "hermes", args: ["--dyn-tool-call-parser", "qwen25"] },
    "error managed-arg args",
    /toolCallParser/,
  );
});

test("a model whose own template shows it no tools is a warning until the stack gives another", () => {
  const deepseek = copyOf("DeepSeek-V3-0324");
  assertFinds(deepseek, "warning tool-template model", /deepseekv3\.jinja and give args --custom-jinja-template/);
  assert.deepEqual(findingsOf({ ...deepseek, ...vllmServe, args: ["--chat-template", "/t.jinja"] }), []);
});

test("a server that swaps models has a tool parser for each, and a reasoning parser where one suits all", () => {
  const modelsOf = (graph) =>
    JSON.parse(Object.values(podOf({ graph }, "worker").annotations).find((text) => text.includes("default_model")))
      .models;
  const alike = { ...swap, swapModels: { larger: "Qwen/Qwen3-8B" } };
  assertRuns(
    alike,
    `--structured-outputs-config {"reasoning_parser":"qwen3"} ${served("hermes")} --reasoning-parser qwen3`,
  );
  const mixed = { ...swap, swapModels: { llama: "meta-llama/Llama-3.1-8B-Instruct", base: "Qwen/Qwen3-8B-Base" } };
  assert.equal(parserFlags(mixed), served("hermes"));
  assertFinds(mixed, "warning no-parser model", /reasoningParser: qwen3 or none/);
  const { llama, base } = modelsOf(mixed);
  assert.deepEqual([llama.tool_call_parser, llama.enable_auto_tool_choice], ["llama3_json", true]);
  assert.deepEqual([base.tool_call_parser, base.enable_auto_tool_choice], [undefined, false]);
});

test("the gate tries the parsers that a graph runs, within half its context", () => {
  const gateOf = (graph) => planWith({ graph }).graphs[0].gate;
  assert.deepEqual(gateOf({}).parsers, { tools: true, reasoning: true, maxTokens: 1024 });
  assert.deepEqual(gateOf({ reasoningParser: "none", maxModelLen: 1000 }).parsers, {
    tools: true,
    reasoning: false,
    maxTokens: 500,
  });
  assert.equal(gateOf({ model: "acme/unknown", env: { DYN_TOOL_CALL_PARSER: "hermes" } }).parsers.tools, true);
  assert.equal(gateOf({ ...copyOf("MiniMax-M2"), reasoningParser: "minimax_append_think" }).parsers.reasoning, false);
  for (const graph of [{ engine: "mocker" }, copyOf("Qwen3-8B-Base")]) assert.equal(gateOf(graph).parsers, undefined);
});
