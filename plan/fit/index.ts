import type { RoleSettings } from "../../spec/schema/role.ts";
import { layoutOf } from "../engines/layout.ts";
import type { GraphShape, PoolPlan, RolePlan } from "../types.ts";
import type { Architecture } from "./architecture.ts";
import { GiB } from "./block.ts";
import { batchOf, type Card, kvGiBOn } from "./card.ts";
import { type KvCache, kvCacheOf } from "./kv-cache.ts";
import type { Model } from "./model.ts";
import { readQuantization } from "./quantization.ts";
import { stagesOf } from "./stages.ts";
import { type Storage, weightBytes } from "./weights.ts";

export { describeModel, type Model } from "./model.ts";

/** Memory on each card of a role. */
export interface MemoryFit {
  weightsGiB: number;
  kvGiB: number;
  /** The cache in tokens, as vLLM logs it. */
  kvTokens: number;
}

export interface Fit extends MemoryFit {
  /** The longest sequence that the cache can hold once, up to the one asked for. */
  longest: number;
  /** The length that the engine will ask of it. */
  length: number;
  cache: KvCache;
  storage: Storage;
}

/** Only Gaudi and XPU cards have a formula. */
export const cardOf = ({ accelerator: { family }, memoryGiB }: PoolPlan): Card | undefined =>
  family === "gaudi" || family === "xpu" ? { gaudi: family === "gaudi", memoryGiB } : undefined;

function storageOf(model: Model, card: Card, settings: RoleSettings): Storage {
  const stored = model.architecture?.quantizationConfig;
  const quantization = stored ? model.quantization : readQuantization({ quant_method: settings.quantization });
  // vllm-gaudi unpacks MXFP4 while it loads, unless it is told not to (vllm_gaudi/models/gptoss_mxfp4.py).
  const unpacked = card.gaudi && quantization?.method === "mxfp4" && settings.env?.HPU_MXFP4_NATIVE !== "1";
  const { tensor, data, wholeExperts } = layoutOf(settings);
  return {
    cards: tensor,
    expertCards: tensor * data,
    wholeExperts,
    numberBytes: settings.dtype === "float32" ? 4 : 2,
    quantization: unpacked ? undefined : quantization,
    padded: !card.gaudi,
  };
}

function longestIn(cache: KvCache, bytes: number, most: number): number {
  let fitting = 0;
  for (let step = 2 ** 40; step >= 1; step /= 2) {
    if (fitting + step <= most && cache.sequenceBytes(fitting + step) <= bytes) fitting += step;
  }
  return fitting;
}

function fitStage(stage: Architecture, model: Model, card: Card, settings: RoleSettings): Fit {
  const storage = storageOf(model, card, settings);
  const weightsGiB = (model.correction * weightBytes(stage, storage) + stage.rotations * storage.numberBytes) / GiB;
  const kvGiB = Math.max(0, kvGiBOn(card, weightsGiB, stage, settings));
  const cache = kvCacheOf(stage, {
    cards: storage.cards,
    valueBytes: /^(fp8|int8)/.test(settings.kvCacheDtype ?? "") ? 1 : storage.numberBytes,
    // vllm-gaudi gives every layer a whole cache, with a window or without.
    freesBehind: card.gaudi ? undefined : batchOf(card).tokens,
  });
  const length = settings.maxModelLen ?? stage.length;
  const kvTokens = cache.tokenBytes > 0 ? Math.floor((kvGiB * GiB) / cache.tokenBytes) : 0;
  return { weightsGiB, kvGiB, kvTokens, longest: longestIn(cache, kvGiB * GiB, length), length, cache, storage };
}

/** Of a pipeline's stages, the weights are those of the heaviest, and the cache is that of the tightest. */
export function fitModel(model: Model, card: Card, settings: RoleSettings): Fit | undefined {
  if (!model.architecture) return undefined;
  const stages = stagesOf(model.architecture, settings).map((stage) => fitStage(stage, model, card, settings));
  const tokensOf = ({ cache, kvTokens }: Fit) => (cache.tokenBytes > 0 ? kvTokens : Number.MAX_VALUE);
  const [tightest] = stages.toSorted((a, b) => a.longest - b.longest || tokensOf(a) - tokensOf(b));
  return tightest && { ...tightest, weightsGiB: Math.max(...stages.map(({ weightsGiB }) => weightsGiB)) };
}

/** Nothing where the model or the card is not known, or where the user's own program decides what it loads. */
export function fitRole({ model, engine }: GraphShape, role: RolePlan): Pick<RolePlan, "memory" | "reservedFor"> {
  const card = cardOf(role.pool);
  if (!model || !card || engine.name === "custom") return {};
  const memoryWith = (settings: RoleSettings) => {
    const fit = fitModel(model, card, settings);
    // An encoder keeps no cache. Dynamo loads the whole model for it, except Qwen's.
    const caches = Number(role.name !== "encode");
    return fit && { weightsGiB: fit.weightsGiB, kvGiB: caches * fit.kvGiB, kvTokens: caches * fit.kvTokens };
  };
  const args = role.settings.args?.filter((arg) => /^--enforce[-_]eager$/.test(arg));
  return { memory: memoryWith(role.settings), reservedFor: memoryWith({ ...role.settings, args }) };
}
