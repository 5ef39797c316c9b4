import { Command, InvalidArgumentError, Option } from "commander";
import { engineFor } from "../plan/engines/index.ts";
import { impliedPooling } from "../plan/engines/served-apis.ts";
import { cardOf, fitModel } from "../plan/fit/index.ts";
import { planStack } from "../plan/index.ts";
import { exampleNodes, poolNameFor } from "../plan/stack/placeholders.ts";
import type { Traffic } from "../plan/suggest/capacity.ts";
import { type Precision, type Shape, suggestShapes, transferFor } from "../plan/suggest/index.ts";
import { gainsFromKvRouter } from "../plan/suggest/router.ts";
import { usualLengths } from "../plan/suggest/speed.ts";
import type { GraphPlan } from "../plan/types/graphs.ts";
import type { PoolPlan } from "../plan/types/pools.ts";
import { grouped, plural } from "../plan/words.ts";
import { type Finding, printable } from "../settings/finding.ts";
import { loadValues } from "../settings/load.ts";
import { UserError } from "../settings/user-error.ts";
import { wrap } from "./plan-text/layout.ts";
import { stackYaml } from "./stack-yaml.ts";
import { method, reason, routerAdvice, verdict } from "./suggest-text.ts";

export interface Requirements extends Traffic, Precision {
  accelerator: string;
  nodes: number;
  cardsPerNode?: number;
  memoryGib?: string;
  rdma?: boolean;
  modelConfig?: string;
  /** Prompts share their beginnings, as those of chats and agents do. */
  sharedPrefixes?: boolean;
}

const shown = 3;
const optionOf: Record<string, string> = {
  model: "MODEL",
  memoryGiB: "--memory-gib",
  modelConfig: "--model-config",
  cardsPerNode: "--cards-per-node",
  kvCacheDtype: "--kv-cache-dtype",
};

function refusalOf({ path, message }: Finding): UserError {
  const key = path.split(".").at(-1) ?? "";
  return new UserError(`${optionOf[key] ?? `--${key}`}: ${message}`);
}

/** Reads the question as a stack, so that it gets a stack's checks, defaults and pinned models. */
function understand(
  model: string,
  { accelerator, nodes, cardsPerNode, memoryGib, rdma, modelConfig, quantization, kvCacheDtype }: Requirements,
): [GraphPlan, PoolPlan] {
  const pools = {
    asked: { accelerator, nodes, selector: {}, cardsPerNode, memoryGiB: memoryGib, rdma: rdma ? {} : undefined },
  };
  const spec = loadValues(
    { pools, graphs: { chat: { engine: engineFor.rehearsal.name, model, modelConfig, quantization, kvCacheDtype } } },
    "suggest",
  );
  const [fault] = spec.findings;
  if (fault) throw refusalOf(fault);
  const plan = planStack(spec);
  return [plan.graphs[0] as GraphPlan, plan.pools[0] as PoolPlan];
}

type AdvisedShape = Shape & { routesByCache?: boolean };

/** A shape's settings for a graph, besides its model and topology. */
const graphSettingsOf = ({ disaggregated, settings, routesByCache }: AdvisedShape, pool: PoolPlan) => ({
  engine: disaggregated || routesByCache ? undefined : engineFor.withoutDynamo.name,
  router: routesByCache ? "kv" : undefined,
  kvTransfer: disaggregated && transferFor(pool) === "direct" ? "direct" : undefined,
  ...settings,
});

function stackFor(shape: AdvisedShape, { settings: { model, modelConfig } }: GraphPlan, pool: PoolPlan) {
  const { acceleratorName: accelerator, nodeCount, cardsPerNode, settings } = pool;
  const { memoryGiB, rdma } = settings;
  const nodes = exampleNodes(accelerator, nodeCount);
  return {
    pools: { [poolNameFor(accelerator)]: { accelerator, nodes, cardsPerNode, memoryGiB, rdma } },
    graphs: { chat: { model, modelConfig, topology: shape.topology, ...graphSettingsOf(shape, pool) } },
  };
}

/** A shape with its router, and what the plan refuses in the model, or in its precision, on a worker of that shape. */
function advise(shape: Shape, graph: GraphPlan, pool: PoolPlan, { sharedPrefixes }: Requirements) {
  const planOf = (each: AdvisedShape) => planStack(loadValues(stackFor(each, graph, pool), "suggest"));
  const { findings, graphs } = planOf(shape);
  const fault = findings.find(
    ({ level, path }) => level === "error" && /\.(model|quantization|kvCacheDtype)$/.test(path),
  );
  const gains = graphs.some(gainsFromKvRouter);
  // A split runs Dynamo anyway. Aggregated workers would need it for the router alone.
  const routesByCache =
    gains && (shape.disaggregated || (sharedPrefixes === true && planOf({ ...shape, routesByCache: true }).ok));
  return { ...shape, fault, gains, routesByCache };
}

const comment = (text: string) => wrap(printable(text), "# ").join("\n");

const cardsOf = (pool: PoolPlan) => plural(pool.cards, `${pool.accelerator.title} card`);

/** The shapes, best first; or an error that says what to change. */
function answer(id: string, question: Requirements) {
  const [graph, pool] = understand(id, question);
  const { model } = graph;
  const card = cardOf(pool);
  const tokens = question.prompt + question.answer;
  if (!card || pool.acceleratorName === "gaudi1")
    throw new UserError(`There is no advice for ${pool.accelerator.title}. Name Gaudi 2, Gaudi 3 or an XPU card.`);
  if (model?.unsizable) throw new UserError(`Tandem cannot size ${id}, as ${model.unsizable}. Try it on a test stack.`);
  if (!model?.architecture)
    throw new UserError(`The catalog does not know ${id}. Pass --model-config, or run: tandem pin ${id}`);
  if (model.architecture.encoderOnly || impliedPooling(graph))
    throw new UserError(`${model.name} writes no text, and the advice is for models that do. Start with topology: 1A.`);
  if (tokens > model.architecture.length) {
    throw new UserError(
      `${model.name} takes at most ${grouped(model.architecture.length)} tokens. Lower --prompt or --answer.`,
    );
  }
  const { format } = model;
  if (format && question.quantization && ![format.method, format.scheme].some((each) => each === question.quantization))
    throw new UserError(
      `--quantization: ${model.name} is already quantized, as ${format.method}. Leave the option out.`,
    );
  // A checkpoint that has the format needs no setting.
  const precision = { quantization: format ? undefined : question.quantization, kvCacheDtype: question.kvCacheDtype };
  const alone = fitModel(model, card, precision);
  if (!alone)
    throw new UserError(`--quantization: Tandem cannot size what ${question.quantization} makes of a model. Try fp8.`);
  const shapes = suggestShapes(model, pool, question, precision).map((shape) => advise(shape, graph, pool, question));
  const [best, ...rest] = shapes.filter(({ fault }) => !fault);
  if (!best && shapes[0]?.fault) throw refusalOf(shapes[0].fault);
  if (!best) {
    const weights = grouped(alone.weightsGiB, 1);
    throw new UserError(
      `No shape fits ${model.name} (${weights} GiB of weights) and ${grouped(tokens)} tokens on ${cardsOf(pool)} of ${pool.memoryGiB} GiB. Raise --nodes or --cards-per-node, or use a smaller model.`,
    );
  }
  return { graph, pool, model, best, rest };
}

/** The shapes for programs. Fields are only ever added. */
export function suggestJson(id: string, question: Requirements) {
  const { pool, best, rest } = answer(id, question);
  const figure = (value: number | undefined) => (value === undefined ? null : Number(value.toPrecision(5)));
  return {
    shapes: [best, ...rest].map((shape) => ({
      topology: shape.topology,
      settings: graphSettingsOf(shape, pool),
      requestsPerSecond: figure(shape.estimate?.requestsPerSecond),
      firstTokenMs: figure(shape.estimate?.firstTokenMs),
      msPerToken: figure(shape.estimate?.msPerToken),
    })),
  };
}

/** A YAML stream of stack files, best first, with the reasons as comments. */
export function suggest(id: string, question: Requirements): string {
  const { graph, pool, model, best, rest } = answer(id, question);
  const notes = {
    [`pools.${poolNameFor(pool.acceleratorName)}.nodes`]: "Your nodes' names.",
  };
  // The other way to serve is always shown, for comparison.
  const rival = rest.find(({ disaggregated }) => disaggregated !== best.disaggregated);
  const others = rest.filter((shape) => shape !== rival).slice(0, shown - (rival ? 2 : 1));
  const preface = [
    `${model.name} on ${cardsOf(pool)}, for prompts of ${grouped(question.prompt)} tokens and answers of ${grouped(question.answer)}, at ${question.msPerToken} ms a token or better.`,
    verdict([best, ...rest], pool, question),
    ...(best.gains ? [routerAdvice(best.routesByCache)] : []),
    ...(best.estimate ? [method(pool)] : []),
  ];
  const stacks = [best, ...rest.filter((shape) => shape === rival || others.includes(shape))].map(
    (shape, index) =>
      `---\n${comment(`${index + 1}. ${reason(shape, pool, question)}`)}\n${stackYaml(stackFor(shape, graph, pool), notes)}`,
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
  .option("--prompt <tokens>", "a typical prompt's length", count, usualLengths.prompt)
  .option("--answer <tokens>", "a typical answer's length", count, usualLengths.answer)
  .option("--shared-prefixes", "prompts share their beginnings, as those of chats and agents do")
  .option("--ms-per-token <time>", "the slowest mean pace that users accept", count, 50)
  .option("--model-config <file>", "the model's config.json")
  .option("--quantization <method>", "quantize the weights, as with fp8 (default: only where nothing else fits)")
  .addOption(new Option("--kv-cache-dtype <type>", "the type of the KV cache").choices(["auto", "fp8"]))
  .option("--json", "print every shape as JSON")
  .action((model: string, { json, ...question }: Requirements & { json?: boolean }) => {
    process.stdout.write(
      json ? `${JSON.stringify(suggestJson(model, question), null, 2)}\n` : suggest(model, question),
    );
  });
