import { Command, InvalidArgumentError } from "commander";
import { engineFor } from "../plan/engines/index.ts";
import { cardOf, fitModel } from "../plan/fit/index.ts";
import type { GraphPlan } from "../plan/graphs/types.ts";
import { planStack } from "../plan/index.ts";
import type { PoolPlan } from "../plan/pools/types.ts";
import { exampleImage, exampleNodes, poolNameFor } from "../plan/stack/placeholders.ts";
import { type Shape, suggestShapes } from "../plan/suggest/index.ts";
import type { Traffic } from "../plan/suggest/speed.ts";
import { grouped, plural } from "../plan/words.ts";
import { printable } from "../spec/finding.ts";
import { loadValues } from "../spec/load.ts";
import { UserError } from "../spec/user-error.ts";
import { wrap } from "./plan-text/layout.ts";
import { stackYaml } from "./stack-yaml.ts";
import { method, reason, verdict } from "./suggest-text.ts";

export interface Question extends Traffic {
  accelerator: string;
  nodes: number;
  cardsPerNode?: number;
  memoryGib?: string;
  rdma?: boolean;
  modelConfig?: string;
}

const shown = 3;
const optionOf: Record<string, string> = {
  model: "MODEL",
  memoryGiB: "--memory-gib",
  modelConfig: "--model-config",
  cardsPerNode: "--cards-per-node",
};

/** Reads the question as a stack, so that it gets a stack's checks, defaults and pinned models. */
function understand(
  model: string,
  { accelerator, nodes, cardsPerNode, memoryGib, rdma, modelConfig }: Question,
): [GraphPlan, PoolPlan] {
  const pools = {
    asked: { accelerator, nodes, selector: {}, cardsPerNode, memoryGiB: memoryGib, rdma: rdma ? {} : undefined },
  };
  const spec = loadValues(
    { pools, graphs: { chat: { engine: engineFor.rehearsal.name, model, modelConfig } } },
    "suggest",
  );
  const [fault] = spec.findings;
  const key = fault?.path.split(".").at(-1) ?? "";
  if (fault) throw new UserError(`${optionOf[key] ?? `--${key}`}: ${fault.message}`);
  const plan = planStack(spec);
  return [plan.graphs[0] as GraphPlan, plan.pools[0] as PoolPlan];
}

function stackFor(shape: Shape, { settings: { model, modelConfig } }: GraphPlan, pool: PoolPlan): string {
  const {
    acceleratorName: accelerator,
    nodeCount,
    cardsPerNode,
    settings: { memoryGiB, rdma },
  } = pool;
  const name = poolNameFor(accelerator);
  const engine = shape.disaggregated
    ? { image: exampleImage(accelerator), kvTransfer: rdma && "direct" }
    : { engine: engineFor.noBuild.name };
  const settings = {
    pools: { [name]: { accelerator, nodes: exampleNodes(accelerator, nodeCount), cardsPerNode, memoryGiB, rdma } },
    graphs: { chat: { model, modelConfig, ...engine, topology: shape.topology, ...shape.settings } },
  };
  return stackYaml(settings, {
    [`pools.${name}.nodes`]: "Your nodes' names.",
    "graphs.chat.image": "Build it from images/.",
  });
}

const comment = (text: string) => wrap(printable(text), "# ").join("\n");

/** A YAML stream of stack files, best first, with the reasons as comments. */
export function suggest(id: string, question: Question): string {
  const [graph, pool] = understand(id, question);
  const { model } = graph;
  const card = cardOf(pool);
  const tokens = question.prompt + question.answer;
  if (!card || pool.acceleratorName === "gaudi1")
    throw new UserError(`There is no advice for ${pool.accelerator.title}. Name Gaudi 2, Gaudi 3 or an XPU card.`);
  if (model?.unsizable) throw new UserError(`Tandem cannot size ${id}, as ${model.unsizable}. Try it on a test stack.`);
  if (!model?.architecture)
    throw new UserError(`The catalog does not know ${id}. Pass --model-config, or run: tandem pin ${id}`);
  if (tokens > model.architecture.length) {
    throw new UserError(
      `${model.name} takes at most ${grouped(model.architecture.length)} tokens. Lower --prompt or --answer.`,
    );
  }
  const cards = `${plural(pool.cards, `${pool.accelerator.title} card`)}`;
  const [best, ...rest] = suggestShapes(model, pool, question);
  if (!best) {
    const weights = grouped(fitModel(model, card, {})?.weightsGiB ?? 0, 1);
    throw new UserError(
      `No shape fits ${model.name} (${weights} GiB of weights) and ${grouped(tokens)} tokens on ${cards} of ${pool.memoryGiB} GiB. Raise --nodes or --cards-per-node, or use a smaller model.`,
    );
  }
  // The other way to serve is always shown, for comparison.
  const rival = rest.find(({ disaggregated }) => disaggregated !== best.disaggregated);
  const others = rest.filter((shape) => shape !== rival).slice(0, shown - (rival ? 2 : 1));
  const preface = [
    `${model.name} on ${cards}, for prompts of ${grouped(question.prompt)} tokens and answers of ${grouped(question.answer)}, at ${question.msPerToken} ms a token or better.`,
    verdict([best, ...rest], pool, question),
    ...(best.estimate ? [method(pool)] : []),
  ];
  const stacks = [best, ...rest.filter((shape) => shape === rival || others.includes(shape))].map(
    (shape, index) =>
      `---\n${comment(`${index + 1}. ${reason(shape, pool, question)}`)}\n${stackFor(shape, graph, pool)}`,
  );
  return `${preface.map(comment).join("\n#\n")}\n${stacks.join("")}`;
}

function count(text: string): number {
  if (!/^[1-9]\d{0,7}$/.test(text)) throw new InvalidArgumentError("Write a whole number above 0.");
  return Number(text);
}

export const command = new Command("suggest")
  .description("print the shapes that fit a model and a pool as stack files, best first")
  .argument("<model>", "a Hugging Face id that the catalog knows or that is pinned")
  .requiredOption("--accelerator <card>", "the pool's cards, such as gaudi3 or b60")
  .option("--nodes <count>", "nodes in the pool", count, 1)
  .option("--cards-per-node <count>", "cards in each node (default: 8, or 1 for XPU cards)", count)
  .option("--memory-gib <size>", "usable memory of one card (default: the catalog's)")
  .option("--rdma", "the nodes have RDMA adapters")
  .option("--prompt <tokens>", "a typical prompt's length", count, 2000)
  .option("--answer <tokens>", "a typical answer's length", count, 300)
  .option("--ms-per-token <time>", "the slowest mean pace that users accept", count, 50)
  .option("--model-config <file>", "the model's config.json")
  .action((model: string, question: Question) => void process.stdout.write(suggest(model, question)));
