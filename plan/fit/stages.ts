// The memory of each card. Pipeline parallelism gives each stage a run of the layers.
import type { RoleSettings } from "../../settings/graphs/role.ts";
import type { Architecture } from "../model/architecture.ts";
import { GiB, sum } from "../model/block.ts";
import { amountIn } from "../args/read.ts";
import type { MemoryFit } from "../types/graphs.ts";
import { type Batch, batchOf, tokensInFlight } from "./batch.ts";
import { kvGiBOn } from "./cache-memory.ts";
import type { Card } from "./card.ts";
import { blocksIn, type KvCache, kvCacheOf, loggedTokens, longestIn } from "./kv-cache.ts";
import { type Storage, weightBytes } from "./weights.ts";

export interface Fit extends MemoryFit {
  /** The longest sequence that the cache can hold once, up to the one asked for. */
  longest: number;
  /** The length that the engine will ask of it. */
  length: number;
  batch: Batch;
  cache: KvCache;
  /** The blocks of the cache. */
  blocks: number;
  storage: Storage;
}

/** The counts of layers in `VLLM_PP_LAYER_PARTITION`, where a role sets it. */
export const typedPartition = ({ env }: RoleSettings): number[] | undefined =>
  env?.VLLM_PP_LAYER_PARTITION?.split(",").map(Number);

export const isPartition = (counts: number[], layers: number, stages: number): boolean =>
  counts.length === stages && sum(counts) === layers && counts.every((count) => Number.isInteger(count) && count >= 0);

/** As vLLM's get_pp_indices: layers that are left over go to the stages before the last, from the back. */
const evenPartition = (layers: number, stages: number) =>
  Array.from({ length: stages }, (_, stage) => {
    const fromBack = stages - 1 - stage;
    return Math.floor(layers / stages) + Number(fromBack > 0 && fromBack <= layers % stages);
  });

/** What each stage holds. The other stages' layers stay as empty places, so that a layer keeps its number. */
function stagesOf(architecture: Architecture, settings: RoleSettings): Architecture[] {
  const { layers, ends } = architecture;
  const stages = settings.pipelineParallel ?? 1;
  if (stages === 1) return [architecture];
  const typed = typedPartition(settings);
  const counts = typed && isPartition(typed, layers.length, stages) ? typed : evenPartition(layers.length, stages);
  return counts.map((count, stage) => {
    const first = sum(counts.slice(0, stage));
    const end = stage === 0 ? "first" : stage === stages - 1 ? "last" : undefined;
    return {
      ...architecture,
      layers: layers.map((blocks, layer) => (layer >= first && layer < first + count ? blocks : [])),
      ends: ends.filter(({ onlyAt }) => !onlyAt || (end && onlyAt.includes(end))),
    };
  });
}

function fitStage(whole: Architecture, stage: Architecture, card: Card, settings: RoleSettings, storage: Storage): Fit {
  const { correction = 1, numberBytes } = storage;
  const allGiB = (correction * weightBytes(stage, storage) + stage.rotations * numberBytes) / GiB;
  const weightsGiB = Math.max(0, allGiB - (amountIn(settings.args, "--cpu-offload-gb") ?? 0));
  const batch = batchOf(whole, card, settings);
  const kvGiB = Math.max(0, kvGiBOn(card, weightsGiB, stage, settings, batch));
  const holds = (layer: number) => Boolean(stage.layers[layer]?.length);
  const layout = { card, settings, numberBytes, tokensInFlight: tokensInFlight(batch, card, settings) };
  const cache = kvCacheOf(whole, holds, layout);
  const length = settings.maxModelLen ?? stage.length;
  const common = { weightsGiB, length, batch, cache, storage };
  if (stage.encoderOnly) return { ...common, kvGiB: 0, kvTokens: 0, blocks: 0, longest: kvGiB > 0 ? length : 0 };
  const bytes = kvGiB * GiB;
  return {
    ...common,
    kvGiB,
    kvTokens: loggedTokens(cache, card, bytes, length),
    blocks: blocksIn(cache, bytes),
    longest: longestIn(cache, bytes, length),
  };
}

/** Of a pipeline's stages, the weights are those of the heaviest, and the cache is that of the tightest. */
export function fitStages(
  architecture: Architecture,
  card: Card,
  settings: RoleSettings,
  storage: Storage,
): Fit | undefined {
  const stages = stagesOf(architecture, settings).map((stage) =>
    fitStage(architecture, stage, card, settings, storage),
  );
  const tokensOf = ({ cache, kvTokens }: Fit) => (cache.tokenBytes > 0 ? kvTokens : Number.MAX_VALUE);
  const [tightest] = stages.toSorted((a, b) => a.longest - b.longest || tokensOf(a) - tokensOf(b));
  return tightest && { ...tightest, weightsGiB: Math.max(...stages.map(({ weightsGiB }) => weightsGiB)) };
}
