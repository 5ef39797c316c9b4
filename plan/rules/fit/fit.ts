import { error, type Problem, warning } from "../../../settings/finding.ts";
import { speculationOf } from "../../fit/batch.ts";
import { fixedCacheFlag, fixedCacheGiB } from "../../fit/cache-memory.ts";
import { platformOf, utilizationOf } from "../../fit/card.ts";
import { type Fit, fitModel } from "../../fit/index.ts";
import { type Change, remedies } from "../../fit/remedies.ts";
import { tensorParallelSizes, undivided } from "../../fit/split.ts";
import { GiB } from "../../model/block.ts";
import { cardsOf, layoutOf } from "../../roles/layout.ts";
import { valueIn, wordIn } from "../../args/read.ts";
import { vllmOf } from "../../roles/vllm-release.ts";
import type { RolePlan } from "../../types/graphs.ts";
import { grouped, plural } from "../../words.ts";
import { type Load, loadRule, ruledOut } from "./load-rule.ts";

// Reported for Qwen3.5 in github.com/vllm-project/vllm-gaudi/issues/1736.
const hybridWarmupGiB = 30;

const gib = (value: number) => value.toFixed(1);

function advice({ model, card, role: { name, settings, pool, nodesPerReplica }, graph: { engine } }: Load): string {
  const nodesFor = (change: Change) => Math.ceil(cardsOf(layoutOf({ ...settings, ...change })) / pool.cardsPerNode);
  const changes = remedies(model, card, settings, name === "worker" && !platformOf(card).lacksPipelineThrough)
    .filter((change) => engine.features.filter((key) => key in change).length === Object.keys(change).length)
    .sort((a, b) => Number(nodesFor(a) > nodesPerReplica) - Number(nodesFor(b) > nodesPerReplica));
  if (changes.length === 0) return "Use a smaller or quantized model, or cards with more memory.";
  const options = changes.map((change) => {
    const room = nodesFor(change) > nodesPerReplica ? ` (a node of this pool has only ${pool.cardsPerNode})` : "";
    const named = Object.entries(change).map(
      ([key, value]) => `${key}: ${value}${/^(tensor|pipeline)/.test(key) ? room : ""}`,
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
  const fixed = fixedCacheGiB(card, role.settings);
  const needed = cache.sequenceBytes(length) / GiB;
  if (fixed && weightsGiB < card.memoryGiB) {
    const problem =
      kvGiB === 0
        ? `and ${model.name} leaves ${gib(card.memoryGiB - weightsGiB)} of each ${title} card. Lower it`
        : `and one sequence of ${grouped(length)} tokens needs ${gib(needed)}. Raise it${longest > 0 ? `, set maxModelLen: ${longest}` : ""}`;
    return error(
      role.pathOf("args", wordIn(role.settings.args, fixedCacheFlag)),
      `${fixedCacheFlag} fixes the KV cache at ${gib(fixed)} GiB, ${problem}, or remove it.`,
    );
  }
  if (longest === 0) {
    const each = role.cardsPerReplica > 1 ? ` on each of ${role.cardsPerReplica} cards` : "";
    const tight =
      weightsGiB < card.memoryGiB
        ? `, which leaves no ${model.architecture?.encoderOnly ? "room to work" : "KV cache"} at memoryUtilization ${utilizationOf(card, role.settings)}`
        : "";
    const problem = `${model.name} needs ${gib(weightsGiB)} GiB for weights${each}, and one ${title} card has ${gib(card.memoryGiB)}${tight}.`;
    const scheme = model.format?.scheme;
    const widening = scheme && !storage.quantization ? platformOf(card).widens?.[scheme] : undefined;
    const unless = widening?.unless ? ` unless env has ${widening.unless}: 1` : "";
    const unpacked = widening ? ` ${title} widens ${scheme?.toUpperCase()} weights to 16 bits${unless}.` : "";
    return error(at("tensorParallel"), `${problem}${unpacked}\n${advice(load)}`);
  }
  const whose = role.settings.maxModelLen ? "" : " (the model's own length)";
  const problem = `One sequence of ${grouped(length)} tokens${whose} needs ${gib(needed)} GiB of KV cache, and ${model.name} leaves ${gib(kvGiB)} on each ${title} card.`;
  return error(at("maxModelLen"), `${problem}\n${advice(load)}`);
}

function splitAdvice({ model, card, role: { settings }, graph: { engine } }: Load, sizes: number[]): string {
  const fitting = sizes.filter((tensorParallel) => {
    const fit = fitModel(model, card, { ...settings, tensorParallel });
    return fit && fit.longest >= fit.length;
  });
  const nearest = fitting.findLast((size) => size < (settings.tensorParallel ?? 1)) ?? fitting[0] ?? sizes.at(-1);
  const whole =
    engine.features.includes("expertParallel") && !undivided(model, card, { ...settings, expertParallel: true });
  const changes = [whole && "expertParallel: true", nearest && `tensorParallel: ${nearest}`].filter(Boolean);
  if (changes.length > 0) return `Set ${changes.join(", or ")}.`;
  return layoutOf(settings).data > 1 ? "Set dataParallel: 1." : "Use another checkpoint of this model.";
}

/** The flags for draft models and heads, a count of blocks, and adapters beyond those of `lora`. */
function uncountedFlags({ args }: RolePlan["settings"]): string[] {
  const drafting = /ngram|suffix/.test(speculationOf({ args }) ?? "")
    ? []
    : ["--speculative-config", "--spec-model", "--spec-method"];
  return [...drafting, "--num-gpu-blocks-override", "--max-loras"].filter((flag) => wordIn(args, flag));
}

const longerVariables = ["VLLM_ALLOW_LONG_MAX_MODEL_LEN", "SGLANG_ALLOW_OVERWRITE_LONGER_CONTEXT_LEN"];
const overridingFlags = ["--hf-overrides", "--rope-scaling", "--json-model-override-args"];

const stretchesLength = ({ args, env = {} }: RolePlan["settings"]) =>
  longerVariables.some((name) => name in env) || overridingFlags.some((flag) => wordIn(args, flag));

export const fitRules = [
  loadRule("model-fit", "The weights, or one sequence of the longest length, do not fit the cards.", function* (load) {
    const { model, card, role } = load;
    const fit = fitModel(model, card, role.settings);
    const exactGiB = (model.source?.weightBytes ?? 0) / GiB;
    if (!fit && !role.settings.quantization && exactGiB > card.memoryGiB * role.cardsPerReplica) {
      const least = 2 ** Math.ceil(Math.log2(exactGiB / (card.memoryGiB * utilizationOf(card, role.settings))));
      const problem = `${model.name} has ${gib(exactGiB)} GiB of weights, and one ${role.pool.accelerator.title} card has ${gib(card.memoryGiB)}.`;
      yield error(role.pathOf("tensorParallel"), `${problem}\nSet tensorParallel: ${least} or more.`);
    }
    // With these values, vLLM takes the longest length that fits.
    const shrinks = /^(-1|auto)$/i.test(valueIn(role.settings.args, "--max-model-len") ?? "");
    // An encoder may load only a small part of the model.
    if (fit && fit.longest < (shrinks ? 1 : fit.length) && role.name !== "encode") yield misfit(load, fit);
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
    "The cards do not divide the model's heads, widths or vocabulary, or they cut through its quantization's blocks.",
    function* (load) {
      const { model, card, role, graph } = load;
      const found = undivided(model, card, role.settings);
      if (!found) return;
      const { side, cards, cut } = found;
      const byRanks = !undivided(model, card, { ...role.settings, dataParallel: 1 });
      const path = role.pathOf(byRanks ? "dataParallel" : "tensorParallel");
      const whole = `${side.units} ${side.what} of ${model.name}`;
      const sizes = tensorParallelSizes(model, card, role.settings);
      const others = sizes.length > 0 && !byRanks ? `; tensorParallel ${sizes.join(", ")} would do` : "";
      const problem = cut
        ? `On ${plural(cards, "card")}, the ${whole} come to ${cut.columns} columns a card, and its quantization needs multiples of ${cut.granule}`
        : `${cards} cards do not divide the ${whole}`;
      const message = `${problem}${others}.\n${splitAdvice(load, sizes)}`;
      // Every engine splits heads alike. How widths and scales are cut was read in vLLM.
      if (!cut && /heads|vocabulary/.test(side.what)) yield error(path, message);
      else if (vllmOf(graph, role)) yield ruledOut(load, path, message);
    },
  ),
  loadRule(
    "fit-args",
    "`args` changes the memory that a model takes, in a way that the plan does not count.",
    function* (load) {
      const { card, role } = load;
      for (const flag of uncountedFlags(role.settings)) {
        yield warning(
          role.pathOf("args", wordIn(role.settings.args, flag)),
          `${flag} in args changes the fit, and the plan does not count it: the KV cache may be much smaller than it says. Check the size that a worker logs.`,
        );
      }
      if (card.gaudi && valueIn(role.settings.args, fixedCacheFlag))
        yield warning(role.pathOf("args"), `Gaudi's worker does not read ${fixedCacheFlag}. Use memoryUtilization.`);
    },
  ),
  loadRule(
    "unknown-model",
    "The model's size is not known, so its fit is not checked.",
    function* ({ model, path, card, role }) {
      if (model.architecture) {
        if (!fitModel(model, card, role.settings))
          yield warning(
            role.pathOf("quantization"),
            `Tandem cannot size what ${role.settings.quantization} makes of a model, so whether it fits is not checked. Try it on a test stack first.`,
          );
        return;
      }
      const remedy = model.id.startsWith("/")
        ? "Set modelConfig to a copy of its config.json."
        : `Run: tandem pin ${model.id}`;
      yield warning(
        path,
        model.unsizable
          ? `Tandem cannot size this model, as ${model.unsizable}, so whether it fits is not checked. Try it on a test stack first.`
          : `The catalog does not know this model, so whether it fits is not checked. ${remedy}`,
      );
    },
  ),
  loadRule(
    "hybrid-warmup",
    "A hybrid model on Gaudi may lack the memory for its warm-up.",
    function* ({ model, card, role }) {
      const fit = card.gaudi && model.hybrid && role.settings.warmup !== false && fitModel(model, card, role.settings);
      if (!fit || fit.kvGiB === 0) return;
      const free = card.memoryGiB - fit.weightsGiB;
      if (free - fit.kvGiB >= hybridWarmupGiB) return;
      const share = Math.floor((100 * utilizationOf(card, role.settings) * (free - hybridWarmupGiB)) / fit.kvGiB) / 100;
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
