// Gives each family's markup to the real parsers that the catalog names for it: to vLLM's, and through Dynamo's frontend.
// The models here have no weights, and tokens of single bytes. TANDEM_PARSER_DYNAMO=1.6.1 checks another release.
import assert from "node:assert/strict";
import { test } from "node:test";
import { workerImagePins } from "../../catalog/dynamo.ts";
import { markups, parserKinds } from "../../catalog/models/markup.ts";
import { parserEnvironment } from "../../dev/sandbox/parser/environment.ts";
import { askPython } from "../../dev/sandbox/parser/index.ts";
import { answerRegistry, engineRegistry } from "../../plan/engines/parsers/registry.ts";
import { readAnswer } from "../../release/answers.ts";
import { judgeReasoning, judgeToolCall, toolRequest } from "../../release/parsing.ts";
import { planWith, xpuPool } from "../support/planned.ts";

const dynamo = process.env.TANDEM_PARSER_DYNAMO ?? workerImagePins.dynamo;
const [graph] = planWith({ pool: xpuPool, graph: { dynamo } }).graphs;
const registries = { dynamo: answerRegistry(graph, graph.roles[0]), vllm: engineRegistry(graph, graph.roles[0]) };

const name = toolRequest.tools[0].function.name;
const city = '{"city": "Oslo"}';
const hermes = `<tool_call>\n{"name": "${name}", "arguments": ${city}}\n</tool_call>`;
const deepseek = (call) => `<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>${call}<｜tool▁call▁end｜><｜tool▁calls▁end｜>`;
const dsml = (block) =>
  `<｜DSML｜${block}>\n<｜DSML｜invoke name="${name}">\n<｜DSML｜parameter name="city" string="true">Oslo</｜DSML｜parameter>\n</｜DSML｜invoke>\n</｜DSML｜${block}>`;

/** One call, as each family's chat template writes it. */
const calls = {
  hermes,
  qwenXml: `<tool_call>\n<function=${name}>\n<parameter=city>\nOslo\n</parameter>\n</function>\n</tool_call>`,
  llama3: `<|python_tag|>{"name": "${name}", "parameters": ${city}}`,
  llama4: `[${name}(city="Oslo")]`,
  mistral: `[TOOL_CALLS][{"name": "${name}", "arguments": ${city}}]`,
  mistralArgs: `[TOOL_CALLS]${name}[ARGS]${city}`,
  harmony: `<|channel|>commentary to=functions.${name} <|constrain|>json<|message|>${city}<|call|>`,
  deepseekV3: deepseek(`function<｜tool▁sep｜>${name}\n\`\`\`json\n${city}\n\`\`\``),
  deepseekV31: deepseek(`${name}<｜tool▁sep｜>${city}`),
  deepseekV32: dsml("function_calls"),
  deepseekV4: dsml("tool_calls"),
  glm47: `<tool_call>${name}<arg_key>city</arg_key><arg_value>Oslo</arg_value></tool_call>`,
  glm45: `<tool_call>${name}\n<arg_key>city</arg_key>\n<arg_value>Oslo</arg_value>\n</tool_call>`,
  kimi: `<|tool_calls_section_begin|><|tool_call_begin|>functions.${name}:0<|tool_call_argument_begin|>${city}<|tool_call_end|><|tool_calls_section_end|>`,
  minimax: `<minimax:tool_call>\n<invoke name="${name}">\n<parameter name="city">Oslo</parameter>\n</invoke>\n</minimax:tool_call>`,
  gemma4: `<|tool_call>call:${name}{city:<|"|>Oslo<|"|>}<tool_call|>`,
  granite3: `<|tool_call|>[{"name": "${name}", "arguments": ${city}}]`,
  granite4: hermes,
  nemotron: `<TOOLCALL>[{"name": "${name}", "arguments": ${city}}]</TOOLCALL>`,
  phi4: `functools[{"name": "${name}", "arguments": ${city}}]`,
};

const tagged = { promptEnd: "", output: "<think>\nHm.\n</think>\n\nHello" };
const opened = { promptEnd: "<think>\n", output: "Hm.\n</think>\n\nHello" };
const closed = { promptEnd: "<think>\n\n</think>\n\n", output: "Hello" };
const told = (switches, answer) => ({ ...answer, request: { chat_template_kwargs: switches } });
const deepseekModes = [told({ thinking: true }, opened), told({ thinking: false }, closed)];

/** An answer in each of a family's modes. */
const thoughts = {
  qwen3: [tagged, opened, told({ enable_thinking: false }, closed)],
  always: [opened],
  whenAsked: [closed, tagged],
  harmony: [
    {
      promptEnd: "",
      output: "<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant<|channel|>final<|message|>Hello",
    },
  ],
  deepseekV31: [...deepseekModes, closed],
  deepseekV32: deepseekModes,
  deepseekV4: deepseekModes,
  glm: [tagged, opened, told({ enable_thinking: false }, closed)],
  kimi: [tagged, opened],
  minimax: [opened],
  gemma4: [
    { promptEnd: "", output: "<|channel>thought\nHm.<channel|>Hello" },
    { promptEnd: "", output: "Hello" },
  ],
  nemotron3: [opened, told({ enable_thinking: false }, closed)],
  mistral: [{ promptEnd: "", output: "[THINK]Hm.[/THINK]Hello" }],
};

/** These need more than a tokenizer of bytes: OpenAI's vocabulary, which they download, or Mistral's own tokenizer. */
const needsRealTokenizer = (program, kind, key) =>
  key === "harmony" || (program === "vllm" && kind === "reasoning" && key === "mistral");

const messages = [{ role: "user", content: "Hello" }];
const question = (program, kind, parser, { request, ...answer }) => ({
  program,
  [kind]: parser,
  ...answer,
  request: { messages, ...(kind === "tools" && toolRequest), ...request },
});
const callOf = (key) => ({ promptEnd: "", output: calls[key] });

const suited = parserKinds.flatMap((kind) =>
  Object.entries(markups[kind]).flatMap(([key, markup]) =>
    ["dynamo", "vllm"].flatMap((program) => {
      const parser = markup[program]?.[0];
      if (!registries[program].names(kind).includes(parser) || needsRealTokenizer(program, kind, key)) return [];
      const answers = kind === "tools" ? [callOf(key)] : thoughts[key];
      return answers.map((answer) => ({ key, kind, parser, asked: question(program, kind, parser, answer) }));
    }),
  ),
);

/** Why the catalog does not name these, and what the gate makes of a wrong parser. */
const unsuited = {
  coderOnVllm: question("vllm", "tools", "hermes", callOf("qwenXml")),
  coderOnDynamo: question("dynamo", "tools", "hermes", callOf("qwenXml")),
  glm45: question("dynamo", "tools", "glm47", callOf("glm45")),
  mistralArgs: question("dynamo", "tools", "mistral", callOf("mistralArgs")),
  silentThinker: question("vllm", "reasoning", "qwen3", closed),
};

const questions = [{}, ...suited.map(({ asked }) => asked), ...Object.values(unsuited)];
const replies = await askPython(await parserEnvironment(dynamo), "markup.py", questions);

function messageFor(asked) {
  const message = replies[questions.indexOf(asked)];
  assert.equal(message.error, undefined);
  return message;
}
const answerOf = (message) => readAnswer("", JSON.stringify({ choices: [{ message, finish_reason: "stop" }] }));
const callsIn = (message) =>
  (message.tool_calls ?? []).map(({ function: call }) => [call.name, JSON.parse(call.arguments)]);

test(`the catalog has the very names that ${registries.vllm.title} registers`, () => {
  for (const kind of parserKinds) assert.deepEqual(registries.vllm.names(kind), replies[0][kind].toSorted());
});

test("every markup has a sample, which the gate knows as markup where it is left in the content", () => {
  assert.deepEqual(Object.keys(calls).sort(), Object.keys(markups.tools).sort());
  assert.deepEqual(Object.keys(thoughts).sort(), Object.keys(markups.reasoning).sort());
  for (const content of Object.values(calls)) assert.ok(judgeToolCall(answerOf({ content })).fault, content);
  for (const { output } of Object.values(thoughts).flat())
    assert.equal(Boolean(judgeReasoning([answerOf({ content: output })]).fault), output !== "Hello", output);
});

for (const { key, kind, parser, asked } of suited) {
  test(`${registries[asked.program].title} reads the ${kind} of ${key} with ${parser}: ${JSON.stringify(asked.promptEnd + asked.output.slice(0, 20))}`, () => {
    const message = messageFor(asked);
    const answer = answerOf(message);
    if (kind === "tools") {
      assert.deepEqual(callsIn(message), [[name, { city: "Oslo" }]]);
      assert.deepEqual(judgeToolCall(answer), {});
    } else {
      assert.deepEqual([answer.reasoning.trim(), answer.text.trim()], [asked.output === "Hello" ? "" : "Hm.", "Hello"]);
      assert.deepEqual(judgeReasoning([answer]), {});
    }
  });
}

test("with another family's parser, vLLM leaves a call as text and Dynamo drops it, and the gate says which", () => {
  assert.match(judgeToolCall(answerOf(messageFor(unsuited.coderOnVllm))).fault, /came back as text/);
  assert.match(judgeToolCall(answerOf(messageFor(unsuited.coderOnDynamo))).doubt, /Dynamo drops a call/);
});

test("Dynamo loses the arguments of GLM-4.5's calls, and the whole of a newer Mistral's", () => {
  assert.deepEqual(callsIn(messageFor(unsuited.glm45)), [[name, {}]]);
  assert.deepEqual(callsIn(messageFor(unsuited.mistralArgs)), []);
});

test("vLLM takes the answer of a model that does not think for reasoning, and the gate refuses that", () => {
  assert.match(judgeReasoning([answerOf(messageFor(unsuited.silentThinker))]).fault, /reasoningParser: none/);
});
