import { existsSync } from "node:fs";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { ask, type Message, textApiOf } from "../operations/chat.ts";
import { RunningStack, type TargetOptions } from "../operations/running-stack.ts";
import { printable } from "../settings/finding.ts";
import { UserError } from "../settings/user-error.ts";
import { positive, stackCommand } from "./arguments.ts";

interface Options extends TargetOptions {
  model?: string;
  maxTokens?: number;
}

const simulatedTokens = 40;

/** The one that was given or piped, or as many as are typed. */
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

export const command = stackCommand("chat", "the graph, where several write text")
  .description("ask a deployed model a question, with no port-forward or key to copy")
  .argument("[question...]", "default: standard input, or a conversation on a terminal")
  .option("--model <name>", "a LoRA adapter or another of the graph's models (default: its served name)")
  .option("--max-tokens <n>", "the longest answer (default: the server's)", positive)
  .action(async (first: string | undefined, rest: string[], options: Options) => {
    // A question can end with a file's name too.
    const file = first && /\.ya?ml$/i.test(first) && (existsSync(first) || !/\s/.test(first)) ? first : undefined;
    const stack = new RunningStack(file, options);
    const writers = stack.graphs.filter((graph) => textApiOf(graph));
    const named = writers.filter(({ servedName }) => servedName === options.model);
    const [graph, second] = named.length > 0 ? named : writers;
    const api = graph && textApiOf(graph);
    if (!api) throw new UserError(`No model of ${stack.graphs.map(({ name }) => name).join(", ")} writes text.`);
    if (second)
      throw new UserError(
        `Several graphs write text. Pass --graph with one of: ${writers.map(({ name }) => name).join(", ")}.`,
      );

    const { simulated } = graph.engine;
    // The simulator never ends an answer by itself.
    const { model = graph.servedName ?? "", maxTokens = simulated ? simulatedTokens : undefined } = options;
    const endpoint = await stack.front(graph);
    const messages: Message[] = [];
    for await (const content of questions([file ? [] : (first ?? []), rest].flat().join(" "))) {
      messages.push({ role: "user", content });
      const { answer, isCut } = await ask(endpoint, { api, model, messages, maxTokens }, (piece) =>
        process.stdout.write(piece.split("\t").map(printable).join("\t")),
      );
      messages.push({ role: "assistant", content: answer });
      console.log();
      if (simulated) console.error("The words are random: this graph runs a simulator, which has no weights.");
      else if (isCut) console.error("The answer reached its limit of tokens. Pass a larger --max-tokens.");
    }
  });
