import { existsSync } from "node:fs";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { ask, type Message, textApiOf } from "../operations/chat.ts";
import { findStacks, howToChoose, stackOf, type TargetOptions } from "../operations/find-stacks.ts";
import type { RunningStack } from "../operations/running-stack.ts";
import { canSleep } from "../plan/roles/sizes.ts";
import type { GraphPlan } from "../plan/types/graphs.ts";
import type { TextApi } from "../release/gate-spec.ts";
import { printable } from "../settings/finding.ts";
import { UserError } from "../settings/user-error.ts";
import { positive, stackCommand } from "./arguments.ts";

interface Options extends TargetOptions {
  model?: string;
  maxTokens?: number;
}

/** The simulator never ends an answer by itself, so its answers are cut at this many tokens. */
const simulatedTokens = 40;

const writerTo = (stream: NodeJS.WriteStream) => (piece: string) =>
  stream.write(piece.split("\t").map(printable).join("\t"));

/** Yields the one question that was given or piped, or else each line that is typed. */
async function* questions(given: string): AsyncIterable<string> {
  if (given || !process.stdin.isTTY) {
    const question = given || (await text(process.stdin)).trim();
    if (!question) throw new UserError('Ask something: tandem chat "Why is the sky blue?"');
    return yield question;
  }
  console.error("Ask away. Ctrl-D ends the conversation.");
  // The terminal edits the line itself, so that Ctrl-C also ends an answer.
  process.stderr.write("> ");
  for await (const line of createInterface({ input: process.stdin })) {
    if (line.trim()) yield line;
    process.stderr.write("> ");
  }
}

/** A question can end with a file's name too, so text with a space counts as a file only if that file exists. */
function isStackFile(argument: string): boolean {
  return /\.ya?ml$/i.test(argument) && (existsSync(argument) || !/\s/.test(argument));
}

function chooseGraph(stacks: RunningStack[], model: string | undefined): { graph: GraphPlan; api: TextApi } {
  const graphs = stacks.flatMap((stack) => stack.graphs);
  const textGraphs = graphs.filter((graph) => textApiOf(graph));
  const servingModel = textGraphs.filter(({ servedName }) => servedName === model);
  const candidates = servingModel.length > 0 ? servingModel : textGraphs;
  if (candidates.length > 1) {
    throw new UserError(`Several graphs write text. ${howToChoose(stacks, textGraphs)}`);
  }
  const [graph] = candidates;
  const api = graph && textApiOf(graph);
  if (!api) throw new UserError(`No model of ${graphs.map(({ name }) => name).join(", ")} writes text.`);
  return { graph, api };
}

export const command = stackCommand("chat", "the graph, where several write text")
  .description("ask a deployed model a question, with no port-forward or key to copy")
  .argument("[question...]", "default: standard input, or a conversation on a terminal")
  .option("--model <name>", "a LoRA adapter or another of the graph's models (default: its served name)")
  .option("--max-tokens <n>", "the longest answer (default: the server's)", positive)
  .action(async (first: string | undefined, rest: string[], options: Options) => {
    const file = first && isStackFile(first) ? first : undefined;
    const words = file || first === undefined ? rest : [first, ...rest];
    const stacks = await findStacks(file, options);
    const { graph, api } = chooseGraph(stacks, options.model);
    const stack = stackOf(stacks, graph);
    const { simulated } = graph.engine;
    const { model = graph.servedName ?? "", maxTokens = simulated ? simulatedTokens : undefined } = options;
    const sleeps = canSleep(graph);
    if (sleeps) console.error(`If graph ${graph.name} is asleep, this wakes it, and waits for its model to start.`);
    const endpoint = await (sleeps ? stack.wakingFront(graph) : stack.front(graph));
    const messages: Message[] = [];
    for await (const content of questions(words.join(" "))) {
      messages.push({ role: "user", content });
      // Reasoning goes to standard error, so that a pipe gets only the answer.
      const [write, writeReasoning] = [writerTo(process.stdout), writerTo(process.stderr)];
      const { answer, isCut } = await ask(endpoint, { api, model, messages, maxTokens }, write, writeReasoning);
      messages.push({ role: "assistant", content: answer });
      console.log();
      if (simulated) console.error("The words are random: this graph runs a simulator, which has no weights.");
      else if (isCut) console.error("The answer reached its limit of tokens. Pass a larger --max-tokens.");
    }
  });
