// How many sequences a Gaudi worker can warm up for.
//
// The largest decode shape that vllm-gaudi warms up has every sequence at full length, whatever the cache holds
// (extension/bucketing/exponential.py). Attention copies that many blocks of one layer, into what the weights and the
// cache leave of the card. Qwen3-0.6B keeps 4 KiB a token in each layer and takes 40,960 tokens, so vLLM's 256
// sequences need 40 GiB. A Gaudi 3 has about 22 to spare, and the worker dies (vllm-gaudi, pull 1700).
import { cardOf, fitModel } from "../fit/index.ts";
import { GiB } from "../model/block.ts";
import { describeModel, type Model } from "../model/index.ts";
import { withArgs } from "../roles/user-args.ts";
import { isAmong, vllmOf } from "../roles/vllm-release.ts";
import type { GraphShape, RolePlan } from "../types/graphs.ts";
import { poolingOf } from "./served-apis.ts";
import { isOn } from "./vllm-corrections.ts";

/** What `vllm serve` takes on a Gaudi where nothing is set. */
export const defaultSequences = 256;

const blockTokens = 128;
const unboundedSince = "0.21";
// From then on the shape is at most three times the cache, except with recurrent or windowed layers (pull 1745).
const cappedSince = "0.30";
const cachesInLargestShape = 3;

// Stands for a model whose config is not known: eight KV heads of 128 numbers, as most have, on a card that is half full.
const typical = { layerBytes: 4096, length: 131_072, spareShare: 0.09 };

export interface Warmup {
  /** The memory of each card that neither the weights nor the cache take. */
  spareGiB: number;
  /** What warm-up copies for each sequence. */
  sequenceGiB: number;
  length: number;
  /** The model's shape is not known, so these are figures of a typical one. */
  guessed: boolean;
}

/** Whether the stack's variables leave warm-up to choose its own shapes, over a cache that is not contiguous. */
function warmsUnboundedShapes({ warmup = true, env = {} }: RolePlan["settings"]): boolean {
  const exponential =
    env.VLLM_EXPONENTIAL_BUCKETING === undefined
      ? (env.VLLM_BUCKETING_STRATEGY ?? "exp") === "exp"
      : isOn(env.VLLM_EXPONENTIAL_BUCKETING);
  // The flag --no-enable-prefix-caching does not make it contiguous (extension/environment.py).
  const contiguous =
    env.VLLM_CONTIGUOUS_PA === undefined ? !isOn(env.VLLM_PREFIX_CACHING ?? "true") : isOn(env.VLLM_CONTIGUOUS_PA);
  const usesBuckets = isOn(env.VLLM_ENABLE_BUCKETING ?? "true") && !env.VLLM_BUCKETING_FROM_FILE;
  return warmup && usesBuckets && exponential && !contiguous;
}

function warmupOfModel(model: Model, role: RolePlan, vllm: string | undefined): Warmup | undefined {
  const card = cardOf(role.pool, vllm);
  if (!card) return undefined;
  const { maxModelLen, tensorParallel = 1 } = withArgs(role.settings);
  const capped = isAmong(vllm, { since: cappedSince });
  const copiedGiB = (layerBytes: number, length: number) =>
    (Math.ceil(length / blockTokens) * blockTokens * layerBytes) / GiB;

  const fit = fitModel(model, card, role.settings);
  if (!fit || !model.architecture) {
    if (capped && !model.recurrent) return undefined;
    const length = maxModelLen ?? typical.length;
    const sequenceGiB = copiedGiB(typical.layerBytes / Math.min(tensorParallel, 8), length);
    return { spareGiB: card.memoryGiB * typical.spareShare, sequenceGiB, length, guessed: true };
  }

  const caches = model.architecture.layers.flat().flatMap(({ cache }) => cache ?? []);
  // A model that does not fit has a finding of its own.
  if (caches.length === 0 || fit.kvGiB <= 0) return undefined;
  // An FP8 cache is widened as it is copied.
  const values = Math.max(...caches.map(({ values, shards }) => values / Math.min(tensorParallel, shards)));
  const spareGiB = card.memoryGiB - fit.weightsGiB - fit.kvGiB;
  const isPlain = !model.recurrent && caches.every(({ window }) => !window);
  const cappedGiB = (cachesInLargestShape * fit.kvGiB) / caches.length;
  if (capped && isPlain && cappedGiB <= spareGiB) return undefined;
  const sequenceGiB = copiedGiB(values * fit.storage.numberBytes, fit.length);
  return { spareGiB, sequenceGiB, length: fit.length, guessed: false };
}

/** The most sequences whose copy takes no more than a share of the spare memory. */
export const sequencesIn = ({ spareGiB, sequenceGiB }: Warmup, share = 1): number =>
  Math.floor((share * spareGiB) / sequenceGiB);

/** Nothing for a role whose warm-up is bounded. Of the models that a server swaps between, the tightest counts. */
export function warmupOf(graph: GraphShape, role: RolePlan): Warmup | undefined {
  const vllm = vllmOf(graph, role);
  const decodes = role.name !== "encode" && !poolingOf(graph);
  if (role.pool.accelerator.family !== "gaudi" || !vllm || !decodes) return undefined;
  if (!isAmong(vllm.version, { since: unboundedSince }) || !warmsUnboundedShapes(role.settings)) return undefined;
  const swapped = Object.values(graph.settings.swapModels).map((id) =>
    describeModel(id, graph.model?.source?.swapped?.get(id)),
  );
  const warmups = [graph.model, ...swapped].flatMap(
    (model) => (model && warmupOfModel(model, role, vllm.version)) ?? [],
  );
  return warmups.toSorted((a, b) => sequencesIn(a) - sequencesIn(b))[0];
}

// Attention's scores and the compiled graphs need some of the spare memory too.
const comfortableShare = 2 / 3;

/** A number of sequences that warms up with room to spare. */
export function comfortableSequences(warmup: Warmup): number {
  const most = Math.max(1, sequencesIn(warmup, comfortableShare));
  return most < 8 ? most : most - (most % 8);
}
