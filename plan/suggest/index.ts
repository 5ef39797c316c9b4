import { platforms } from "../../catalog/vllm/platforms.ts";
import { hasOwnNixl, workerImageFor } from "../../catalog/worker-images.ts";
import type { RoleSettings } from "../../settings/graphs/role.ts";
import { formatTopology } from "../../settings/graphs/topology.ts";
import { cardOf, type Fit, fitModel, type Model } from "../fit/index.ts";
import { tensorParallelSizes } from "../fit/split.ts";
import { roundUp } from "../fit/weights.ts";
import { GiB } from "../model/block.ts";
import { isAmong } from "../roles/vllm-release.ts";
import type { PoolPlan } from "../types/pools.ts";
import { aggregated, type Capacity, disaggregated, type Traffic } from "./capacity.ts";
import { speedOf, transferSeconds } from "./speed.ts";

export interface Shape {
  topology: string;
  disaggregated: boolean;
  settings: RoleSettings;
  workers: number;
  fit: Fit;
  /** Typical requests that one worker's cache holds at once. */
  sequences: number;
  /** Absent for a card whose rates are not published. */
  estimate?: Capacity;
}

export type Precision = Pick<RoleSettings, "quantization" | "kvCacheDtype">;

/** The quickest way to move a KV cache that needs no image to be built. */
export const transferFor = ({ accelerator, rdmaResource }: PoolPlan): "direct" | "host" =>
  rdmaResource && hasOwnNixl(workerImageFor(accelerator.family)) ? "direct" : "host";

/** What disaggregation must gain to be worth etcd, NATS and the estimates' own error. */
export const worthwhileGain = 1.1;
// A topology counts at most this many workers of a role.
const mostWorkers = 999;
// Where speed is not known, a cache for more requests than this counts for nothing.
const usefulSequences = 256;

/** Whether the vLLM that a suggested stack runs can move the state of the model's recurrent layers, if it has any. */
function movesState({ recurrent }: Model, { accelerator: { family } }: PoolPlan): boolean {
  const lacking = platforms[family]?.lacksStateConnectors;
  return !recurrent || !lacking || !isAmong(workerImageFor(family)?.vllm, lacking);
}

function shapesOf(
  model: Model,
  pool: PoolPlan,
  traffic: Traffic,
  tensorParallel: number,
  { quantization, kvCacheDtype }: Precision,
): Shape[] {
  const { architecture } = model;
  const card = cardOf(pool);
  const nodesPerWorker = Math.ceil(tensorParallel / pool.cardsPerNode);
  const perNode = Math.floor(pool.cardsPerNode / tensorParallel);
  const workers = Math.min(
    mostWorkers,
    nodesPerWorker > 1 ? Math.floor(pool.nodeCount / nodesPerWorker) : pool.nodeCount * perNode,
  );
  if (!architecture || !card || workers === 0 || tensorParallel % nodesPerWorker !== 0) return [];

  // Room for requests twice as long as the typical one, where the cache has it.
  const typical = traffic.prompt + traffic.answer;
  const wanted = Math.min(architecture.length, roundUp(2 * typical, 1024));
  const fit = fitModel(model, card, { tensorParallel, quantization, kvCacheDtype, maxModelLen: wanted });
  if (!fit || fit.longest < typical) return [];
  const settings: RoleSettings = {
    ...(tensorParallel > 1 && { tensorParallel }),
    ...(nodesPerWorker > 1 && { nodesPerWorker }),
    ...(quantization && { quantization }),
    ...(kvCacheDtype && { kvCacheDtype }),
    maxModelLen: fit.longest,
  };
  const sequences = Math.floor((fit.kvGiB * GiB) / fit.cache.sequenceBytes(typical));
  const speed = speedOf({ architecture, fit, pool, settings }, traffic);
  const common = { settings, workers, fit, sequences };
  const together: Shape = {
    ...common,
    topology: formatTopology({ worker: workers }),
    disaggregated: false,
    estimate: speed && aggregated(speed, traffic, workers),
  };
  if (!speed || !movesState(model, pool)) return [together];

  const split = disaggregated(speed, traffic, transferSeconds(speed, transferFor(pool)));
  const splits = Array.from({ length: workers - 1 }, (_, index) => {
    const counts = { prefill: index + 1, decode: workers - index - 1 };
    const estimate = split(counts.prefill, counts.decode);
    return { ...common, topology: formatTopology(counts), disaggregated: true, estimate };
  });
  return [together, ...splits.sort((a, b) => b.estimate.requestsPerSecond - a.estimate.requestsPerSecond).slice(0, 1)];
}

export const keepsPace = ({ estimate }: Shape, { msPerToken }: Traffic): boolean =>
  (estimate?.msPerToken ?? 0) <= msPerToken;

/**
 * The shapes that fit the pool, best first: an aggregated one and the best split for each size of worker. All have the
 * precision that is asked for.
 */
export function suggestShapes(model: Model, pool: PoolPlan, traffic: Traffic, precision: Precision = {}): Shape[] {
  const asked = precision.quantization;
  const card = cardOf(pool);
  const sizes = card ? tensorParallelSizes(model, card, { quantization: asked }) : [];
  const inNode = sizes.filter((cards) => cards <= pool.cardsPerNode);
  const fp8 = model.format ? undefined : "fp8";
  // Quantizing changes the answers, and a worker across nodes is slow, so each is offered only where it is needed.
  const attempts: [number[], string?][] = asked
    ? [
        [inNode, asked],
        [sizes, asked],
      ]
    : [[inNode], [inNode, fp8], [sizes], [sizes, fp8]];
  const shapes =
    attempts
      .map(([each, quantization]) =>
        each.flatMap((cards) => shapesOf(model, pool, traffic, cards, { ...precision, quantization })),
      )
      .find(({ length }) => length > 0) ?? [];

  const fragile = ({ settings }: Shape) =>
    Number(Boolean(pool.accelerator.fragileCollectives && settings.tensorParallel));
  const slow = (shape: Shape) => (keepsPace(shape, traffic) ? 0 : (shape.estimate?.msPerToken ?? 0));
  const score = ({ estimate, disaggregated: split, workers, sequences }: Shape) =>
    estimate
      ? estimate.requestsPerSecond / (split ? worthwhileGain : 1)
      : workers * Math.min(sequences, usefulSequences);
  return shapes.sort((a, b) => slow(a) - slow(b) || fragile(a) - fragile(b) || score(b) - score(a));
}
