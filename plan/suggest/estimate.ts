// A planned graph's speed and cost, for a number of requests that arrive together, as in a benchmark.
import { hourlyUsdOfPool } from "../cost/index.ts";
import { poolingOf } from "../engines/served-apis.ts";
import { cardOfRole, fitModel } from "../fit/index.ts";
import { sum } from "../model/block.ts";
import { withArgs } from "../roles/user-args.ts";
import type { Cost } from "../types/cost.ts";
import type { GraphShape, RolePlan } from "../types/graphs.ts";
import type { PoolPlan } from "../types/pools.ts";
import { grouped } from "../words.ts";
import { type Lengths, speedOf, transferSeconds, type Worker, type WorkerSpeed } from "./speed.ts";

export interface RequestLoad extends Lengths {
  /** Requests in flight, over all of the graph's workers. */
  concurrency: number;
}

export interface Estimate {
  outputTokensPerSecond: number;
  /** Means over the requests. The first includes the wait behind the others. */
  firstTokenMs: number;
  msPerToken: number;
  /** For output tokens, at the price of the cards that the graph holds. Absent where a pool has no price. */
  usdPerMillionTokens?: number;
}

/** Completes "There is no estimate, as …". */
type Reason = string;

/** A role's speed, with the load spread over its lanes. */
interface LoadedRole extends WorkerSpeed {
  busyLanes: number;
  requestsPerLane: number;
}

const unrated = ({ accelerator }: PoolPlan) => `no rates are published for ${accelerator.title}`;

export function workerOf(graph: GraphShape, role: RolePlan, { prompt, answer }: Lengths): Worker | Reason {
  const { model } = graph;
  const { pool } = role;
  const card = cardOfRole(graph, role);
  if (!card) return pool.accelerator.resource ? unrated(pool) : "it runs on no card";
  const fit = model && fitModel(model, card, role.settings);
  if (!model?.architecture || !fit) return "the model's size is not known";
  if (fit.longest < prompt + answer)
    return fit.longest > 0 ? `it takes at most ${grouped(fit.longest)} tokens a request` : "the model does not fit";
  return { architecture: model.architecture, fit, pool, settings: withArgs(role.settings) };
}

export function underLoad(worker: Worker | Reason, replicas: number, load: RequestLoad): LoadedRole | Reason {
  if (typeof worker === "string") return worker;
  const speed = speedOf(worker, load);
  if (!speed) return unrated(worker.pool);
  const busyLanes = Math.min(load.concurrency, replicas * speed.lanes);
  return { ...speed, busyLanes, requestsPerLane: load.concurrency / busyLanes };
}

/** The mean time until a prompt is read, where this many prompts queue for one lane. */
function meanPrefillSeconds({ prefillSeconds, promptsAtOnce }: LoadedRole, prompts: number): number {
  const forFirst = prefillSeconds(Math.min(prompts, promptsAtOnce));
  const forLast = prefillSeconds(prompts);
  return (forFirst + forLast) / 2;
}

/**
 * The mean number of rounds that a request waits, since those that a batch cannot hold go in a later round.
 * With 10 requests and batches of 4, four requests wait no round, four wait one and two wait two: 0.8 on average.
 */
function meanRoundsWaited({ requestsPerLane }: LoadedRole, batch: number): number {
  const fullRounds = Math.floor(requestsPerLane / batch);
  return fullRounds - (batch * fullRounds * (fullRounds + 1)) / (2 * requestsPerLane);
}

export function aggregatedEstimate(worker: LoadedRole, { answer }: RequestLoad): Estimate {
  const batch = Math.min(worker.requestsPerLane, worker.mostSequences);
  const roundSeconds = worker.prefillSeconds(batch) + answer * worker.stepSeconds(batch);
  const promptSeconds = meanPrefillSeconds(worker, batch);
  return {
    outputTokensPerSecond: (worker.busyLanes * batch * answer) / roundSeconds,
    firstTokenMs: (promptSeconds + meanRoundsWaited(worker, batch) * roundSeconds) * 1000,
    msPerToken: ((roundSeconds - promptSeconds) / answer) * 1000,
  };
}

/**
 * Where prefill is the slower side, decode's batch holds only the requests that arrive while one answer is written.
 * That time depends on the batch in turn, so the batch is found by iteration.
 */
function steadyDecodeBatch(decode: LoadedRole, largestBatch: number, arrivalRate: number, answer: number): number {
  let batch = largestBatch;
  for (let iteration = 0; iteration < 20; iteration++) {
    const arrivalsPerLane = (arrivalRate * answer * decode.stepSeconds(batch)) / decode.busyLanes;
    batch = Math.min(largestBatch, Math.max(1, arrivalsPerLane));
  }
  return batch;
}

/** `transfer` is the seconds that one prompt's cache takes over one of the `links` between the two sides. */
function disaggregatedEstimate(
  prefill: LoadedRole,
  decode: LoadedRole,
  transfer: number,
  links: number,
  { answer, concurrency }: RequestLoad,
): Estimate {
  // Rates are in requests a second.
  const prefillRate = (prefill.busyLanes * prefill.requestsPerLane) / prefill.prefillSeconds(prefill.requestsPerLane);
  const arrivalRate = Math.min(prefillRate, links / transfer);
  const largestBatch = Math.min(decode.requestsPerLane, decode.mostSequences);
  const batch = steadyDecodeBatch(decode, largestBatch, arrivalRate, answer);

  const lonePromptSeconds = prefill.prefillSeconds(1) + transfer;
  const answerSeconds = answer * decode.stepSeconds(batch);
  const decodeRate = (decode.busyLanes * batch) / answerSeconds;
  const clientRate = concurrency / (lonePromptSeconds + answerSeconds);

  const firstTokenSeconds = Math.max(
    meanPrefillSeconds(prefill, prefill.requestsPerLane) + transfer,
    (lonePromptSeconds + concurrency / arrivalRate) / 2,
    lonePromptSeconds + meanRoundsWaited(decode, largestBatch) * answerSeconds,
  );
  return {
    outputTokensPerSecond: answer * Math.min(arrivalRate, decodeRate, clientRate),
    firstTokenMs: firstTokenSeconds * 1000,
    msPerToken: (answerSeconds / answer) * 1000,
  };
}

/** The graph's share of what its pools cost, by cards. */
function hourlyUsdOf({ roles }: GraphShape, cost: Cost): number {
  const byRole = roles.map(
    ({ pool, replicas, cardsPerReplica }) => (hourlyUsdOfPool(cost, pool) * replicas * cardsPerReplica) / pool.cards,
  );
  return sum(byRole);
}

function speedUnder(graph: GraphShape, load: RequestLoad): Estimate | Reason {
  const roles = graph.roles.filter(({ name }) => name !== "encode");
  if (graph.engine.userPrograms) return "it runs your own programs";
  if (poolingOf(graph) || graph.model?.architecture?.encoderOnly) return "its model writes no text";
  if (graph.parked || roles.some(({ replicas }) => replicas === 0)) return "it has no workers";
  const side = (name: string) => {
    const role = roles.find((each) => each.name === name);
    return role ? underLoad(workerOf(graph, role, load), role.replicas, load) : `it has no ${name} role`;
  };
  if (!graph.disaggregated) {
    const worker = side("worker");
    return typeof worker === "string" ? worker : aggregatedEstimate(worker, load);
  }
  const prefill = side("prefill");
  const decode = side("decode");
  if (typeof prefill === "string") return prefill;
  if (typeof decode === "string") return decode;
  const links = Math.min(load.concurrency, ...roles.map(({ replicas }) => replicas));
  return disaggregatedEstimate(prefill, decode, transferSeconds(prefill, graph.settings.kvTransfer), links, load);
}

export function estimateOf(graph: GraphShape, cost: Cost, load: RequestLoad): Estimate | Reason {
  const speed = speedUnder(graph, load);
  if (typeof speed === "string") return speed;
  const usd = (hourlyUsdOf(graph, cost) * 1e6) / (speed.outputTokensPerSecond * 3600);
  return Number.isFinite(usd) ? { ...speed, usdPerMillionTokens: usd } : speed;
}
