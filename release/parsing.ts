// A parser that does not suit its model still answers with status 200, so the gate looks at where the words land.
import { type Answer, chat, type Judgement, quoted } from "./answers.ts";
import type { ModelGate } from "./gate-spec.ts";
import { type Endpoint, Refusal } from "./http.ts";

const toolName = "look_up_weather";

export const toolRequest = {
  tools: [
    {
      type: "function",
      function: {
        name: toolName,
        description: "Gives the weather in a city, as it is now.",
        parameters: {
          type: "object",
          properties: { city: { type: "string", description: "The city's name." } },
          required: ["city"],
        },
      },
    },
  ],
  // A call that is required is written under a grammar, and never meets the parser.
  tool_choice: "auto",
};

const toolMarkup = [
  /<[\w:|｜]*tool[_▁]?call|<function=|<\|python_(tag|start)\|>|\[TOOL_CALLS\]|｜DSML｜|functools\[/i,
  // Where the tags are special tokens, the server drops them, and this much of a call is left.
  new RegExp(`to=functions\\.|functions\\.${toolName}:\\d|call:${toolName}\\{|^\\s*${toolName}(\\[ARGS\\])?\\{`),
  // These calls have no tags.
  new RegExp(`^[\\s[]*\\{[^{}]*"name":\\s*"${toolName}"|^\\s*\\[${toolName}\\(`),
];
const reasoningMarkup = /<\/?(\w+:)?think>|\[\/?THINK\]|<\|channel\|?>|^analysis.*assistantfinal/s;

const toolRemedy = "Set toolCallParser to the parser that the model's makers name, or to none.";
const reasoningRemedy = "Set reasoningParser to the parser that the model's makers name, or to none.";

export function judgeToolCall({ text, callsTool, cutShort }: Answer): Judgement {
  // No parser can read half a call.
  if (cutShort && !callsTool) return { doubt: "The model reached its limit of tokens before it had called a tool." };
  if (toolMarkup.some((markup) => markup.test(text)))
    return { fault: `A tool call came back as text: ${quoted(text)}. ${toolRemedy}` };
  if (callsTool) return {};
  return {
    doubt: text.trim()
      ? `The model was offered a tool and did not call it. Its chat template may not show it tools. It said ${quoted(text)}.`
      : `The model was offered a tool, and neither a call nor any text came back. Dynamo drops a call that its parser cannot read. ${toolRemedy}`,
  };
}

export function judgeReasoning(answers: Answer[]): Judgement {
  const leaking = answers.find(({ text, cutShort }) => !cutShort && reasoningMarkup.test(text));
  if (leaking)
    return { fault: `The model's reasoning stayed in its answer: ${quoted(leaking.text)}. ${reasoningRemedy}` };
  // Some parsers take all before an end tag for reasoning, and a model that does not think never writes that tag.
  const isSwallowed = ({ text, reasoning, cutShort }: Answer) => !cutShort && !text.trim() && reasoning.trim() !== "";
  if (!answers.every(isSwallowed)) return {};
  return {
    fault:
      `Each whole answer was taken for reasoning, and its content was empty: ${quoted(answers[0]?.reasoning ?? "")}. ` +
      "If this model does not think, set reasoningParser: none.",
  };
}

// A model that does not think answers these in a few tokens. One that does may be cut short, which is no fault.
const shortQuestions = ["Say hello.", "What is two plus two? Answer with one word."];
const shortAnswerTokens = 256;

/** The model has already answered a chat, so a refusal says only that it cannot take this one. */
function doubtIfRefused(error: unknown): Judgement {
  if (error instanceof Refusal) return { doubt: `The parsers could not be tried: ${error.message}` };
  throw error;
}

export async function checkParsers(gate: ModelGate, endpoint: Endpoint): Promise<Judgement[]> {
  if (!gate.parsers) return [];
  const { tools, reasoning, maxTokens } = gate.parsers;
  const askForCall = () =>
    chat(gate, endpoint, "What is the weather in Oslo now? Use the tool.", { ...toolRequest, max_tokens: maxTokens });
  const askBriefly = (text: string) =>
    chat(gate, endpoint, text, { max_tokens: Math.min(maxTokens, shortAnswerTokens) });
  return Promise.all([
    tools ? askForCall().then(judgeToolCall, doubtIfRefused) : {},
    reasoning ? Promise.all(shortQuestions.map(askBriefly)).then(judgeReasoning, doubtIfRefused) : {},
  ]);
}
