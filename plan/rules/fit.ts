import { grouped } from "../describe.ts";
import { cardsOf, layoutOf } from "../engines/layout.ts";
import { GiB } from "../fit/block.ts";
import { type Card, utilizationOf } from "../fit/card.ts";
import { cardOf, describeModel, type Fit, fitModel, type Model } from "../fit/index.ts";
import { type Change, remedies, tensorParallelSizes, undivided } from "../fit/remedies.ts";
import type { GraphShape, RolePlan } from "../types.ts";
import { error, type Problem, roleRule, type Rule, warning } from "./rule.ts";

// Reported for Qwen3.5 in github.com/vllm-project/vllm-gaudi/issues/1736.
const hybridWarmupGiB = 30;

interface Load {
  model: Model;
  /** The setting that names the model. */
  path: string;
  card: Card;
  role: RolePlan;
  graph: GraphShape;
}

/** A rule about each model that a role loads onto cards for which there is a formula. */
const loadRule = (id: string, about: string, check: (load: Load) => Iterable<Problem>): Rule =>
  roleRule(id, about, function* (role, graph) {
    const { model, engine, settings, path } = graph;
    const card = cardOf(role.pool);
    if (!model || !card || engine.simulated || engine.name === "custom") return;
    yield* check({ model, path: `${path}.model`, card, role, graph });
    for (const [alias, other] of Object.entries(settings.swapModels)) {
      const swapped = describeModel(other, model.source?.swapped?.get(other));
      if (swapped) yield* check({ model: swapped, path: `${path}.swapModels.${alias}`, card, role, graph });
    }
  });

const gib = (value: number) => value.toFixed(1);

function advice({ model, card, role: { settings, pool, nodesPerReplica }, graph: { engine } }: Load): string {
  const nodesFor = (change: Change) => Math.ceil(cardsOf(layoutOf({ ...settings, ...change })) / pool.cardsPerNode);
  const changes = remedies(model, card, settings)
    .filter((change) => engine.features.filter((key) => key in change).length === Object.keys(change).length)
    .sort((a, b) => Number(nodesFor(a) > nodesPerReplica) - Number(nodesFor(b) > nodesPerReplica));
  if (changes.length === 0) return "Use a smaller or quantized model, or cards with more memory.";
  const options = changes.map((change) => {
    const room = nodesFor(change) > nodesPerReplica ? ` (a node of this pool has only ${pool.cardsPerNode})` : "";
    const named = Object.entries(change).map(
      ([key, value]) => `${key}: ${value}${key === "tensorParallel" ? room : ""}`,
    );
    return named.join(" with ");
  });
  const fragile = pool.accelerator.fragileCollectives && changes.some(({ tensorParallel }) => tensorParallel);
  const caution = fragile
    ? " Tensor parallelism on Arc cards is reported to hang with some drivers, so try it on a test stack first."
    : "";
  return `Set ${options.join(", or ")}.${caution}`;
}

function misfit(load: Load, { weightsGiB, kvGiB, length, longest, cache, storage }: Fit): Problem {
  const { model, card, role, graph } = load;
  const { title } = role.pool.accelerator;
  const at = (key: "tensorParallel" | "maxModelLen") =>
    model === graph.model && graph.engine.features.includes(key) ? role.pathOf(key) : load.path;
  if (longest === 0) {
    const each = role.cardsPerReplica > 1 ? ` on each of ${role.cardsPerReplica} cards` : "";
    const tight =
      weightsGiB < card.memoryGiB
        ? `, which leaves no KV cache at memoryUtilization ${utilizationOf(role.settings)}`
        : "";
    const problem = `${model.name} needs ${gib(weightsGiB)} GiB for weights${each}, and one ${title} card has ${gib(card.memoryGiB)}${tight}.`;
    const unpacked =
      model.quantization && !storage.quantization
        ? " Gaudi unpacks MXFP4 weights unless env has HPU_MXFP4_NATIVE: 1."
        : "";
    return error(at("tensorParallel"), `${problem}${unpacked}\n${advice(load)}`);
  }
  const whose = role.settings.maxModelLen ? "" : " (the model's own length)";
  const problem = `One sequence of ${grouped(length)} tokens${whose} needs ${gib(cache.sequenceBytes(length) / GiB)} GiB of KV cache, and ${model.name} leaves ${gib(kvGiB)} on each ${title} card.`;
  return error(at("maxModelLen"), `${problem}\n${advice(load)}`);
}

const stretchesLength = ({ args = [], env = {} }: RolePlan["settings"]) =>
  Object.keys(env).some((name) =>
    /^(VLLM_ALLOW_LONG_MAX_MODEL_LEN|SGLANG_ALLOW_OVERWRITE_LONGER_CONTEXT_LEN)$/.test(name),
  ) || args.some((arg) => /^--(hf[-_]overrides|rope[-_]scaling|json-model-override-args)/.test(arg));

export const fitRules = [
  loadRule("model-fit", "The weights, or one sequence of the longest length, do not fit the cards.", function* (load) {
    const { model, card, role } = load;
    const fit = fitModel(model, card, role.settings);
    const exactGiB = (model.source?.weightBytes ?? 0) / GiB;
    if (!fit && !role.settings.quantization && exactGiB > card.memoryGiB * role.cardsPerReplica) {
      const least = 2 ** Math.ceil(Math.log2(exactGiB / (card.memoryGiB * utilizationOf(role.settings))));
      const problem = `${model.name} has ${gib(exactGiB)} GiB of weights, and one ${role.pool.accelerator.title} card has ${gib(card.memoryGiB)}.`;
      yield error(role.pathOf("tensorParallel"), `${problem}\nSet tensorParallel: ${least} or more.`);
    }
    // An encoder may load only a small part of the model.
    if (fit && fit.longest < fit.length && role.name !== "encode") yield misfit(load, fit);
  }),
  loadRule("model-length", "`maxModelLen` is longer than the model was made for.", function* ({ model, role }) {
    const own = model.architecture?.length ?? Infinity;
    if ((role.settings.maxModelLen ?? 0) > own && !stretchesLength(role.settings)) {
      yield error(
        role.pathOf("maxModelLen"),
        `${model.name} takes at most ${grouped(own)} tokens, and the engine stops at start when asked for more. Set maxModelLen: ${own}.`,
      );
    }
  }),
  loadRule(
    "model-split",
    "`tensorParallel` does not divide the model's heads or vocabulary.",
    function* ({ model, card, role }) {
      const cards = role.settings.tensorParallel ?? 1;
      const what = model.architecture && undivided(model.architecture, cards);
      if (!model.architecture || !what) return;
      const sizes = tensorParallelSizes(model.architecture);
      const fitting = sizes.filter((tensorParallel) => {
        const fit = fitModel(model, card, { ...role.settings, tensorParallel });
        return fit && fit.longest >= fit.length;
      });
      const nearest = fitting.findLast((size) => size < cards) ?? fitting[0] ?? sizes.at(-1);
      yield error(
        role.pathOf("tensorParallel"),
        `${cards} cards do not divide the ${what} of ${model.name}; ${sizes.join(", ")} do.\nSet tensorParallel: ${nearest}.`,
      );
    },
  ),
  loadRule("unknown-model", "The model's size is not known, so its fit is not checked.", function* ({ model, path }) {
    if (model.architecture) return;
    const remedy = model.id.startsWith("/")
      ? "Set modelConfig to a copy of its config.json."
      : `Run: tandem pin ${model.id}`;
    yield warning(
      path,
      model.unsizable
        ? `Tandem cannot size this model, as ${model.unsizable}, so whether it fits is not checked. Try it on a test stack first.`
        : `The catalog does not know this model, so whether it fits is not checked. ${remedy}`,
    );
  }),
  loadRule(
    "hybrid-warmup",
    "A hybrid model on Gaudi may lack the memory for its warm-up.",
    function* ({ model, card, role }) {
      const fit = card.gaudi && model.hybrid && role.settings.warmup !== false && fitModel(model, card, role.settings);
      if (!fit || fit.kvGiB === 0) return;
      const free = card.memoryGiB - fit.weightsGiB;
      if (free - fit.kvGiB >= hybridWarmupGiB) return;
      const share = Math.floor((100 * utilizationOf(role.settings) * (free - hybridWarmupGiB)) / fit.kvGiB) / 100;
      const lowered = share > 0 && fitModel(model, card, { ...role.settings, memoryUtilization: share });
      const remedy =
        lowered && lowered.longest >= lowered.length ? `set memoryUtilization: ${share}` : "raise tensorParallel";
      yield warning(
        role.pathOf("memoryUtilization"),
        `Hybrid models are reported to need up to ${hybridWarmupGiB} GiB for warm-up on Gaudi, and ${gib(free - fit.kvGiB)} are left. If a worker runs out of memory, ${remedy}.`,
      );
    },
  ),
];
