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

interface Side extends WorkerSpeed {
  /** The lanes that have a request, and the requests of each. */
  busy: number;
  requests: number;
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

export function sideOf(worker: Worker | Reason, replicas: number, load: RequestLoad): Side | Reason {
  if (typeof worker === "string") return worker;
  const speed = speedOf(worker, load);
  if (!speed) return unrated(worker.pool);
  const busy = Math.min(load.concurrency, replicas * speed.lanes);
  return { ...speed, busy, requests: load.concurrency / busy };
}

/** The mean time until a prompt is read, where this many queue for one lane. */
const meanPrefill = ({ prefillSeconds, promptsAtOnce }: Side, prompts: number) =>
  (prefillSeconds(Math.min(prompts, promptsAtOnce)) + prefillSeconds(prompts)) / 2;

/** Requests that a batch cannot hold wait for a later round. The mean number of rounds before a request's own. */
function roundsAhead({ requests }: Side, batch: number): number {
  const whole = Math.floor(requests / batch);
  return whole - (batch * whole * (whole + 1)) / (2 * requests);
}

export function together(worker: Side, { answer }: RequestLoad): Estimate {
  const batch = Math.min(worker.requests, worker.mostSequences);
  const round = worker.prefillSeconds(batch) + answer * worker.stepSeconds(batch);
  const first = meanPrefill(worker, batch);
  return {
    outputTokensPerSecond: (worker.busy * batch * answer) / round,
    firstTokenMs: (first + roundsAhead(worker, batch) * round) * 1000,
    msPerToken: ((round - first) / answer) * 1000,
  };
}

function apart(prefill: Side, decode: Side, transfer: number, links: number, load: RequestLoad): Estimate {
  const { answer, concurrency } = load;
  const alone = prefill.prefillSeconds(1) + transfer;
  const fed = Math.min((prefill.busy * prefill.requests) / prefill.prefillSeconds(prefill.requests), links / transfer);
  const most = Math.min(decode.requests, decode.mostSequences);
  // Where prefill is the slower side, decode's batch holds only what arrives while one answer is written.
  let batch = most;
  for (let turn = 0; turn < 20; turn++)
    batch = Math.min(most, Math.max(1, (fed * answer * decode.stepSeconds(batch)) / decode.busy));
  const writing = answer * decode.stepSeconds(batch);
  const queued = Math.max(meanPrefill(prefill, prefill.requests) + transfer, (alone + concurrency / fed) / 2);
  return {
    outputTokensPerSecond: answer * Math.min(fed, (decode.busy * batch) / writing, concurrency / (alone + writing)),
    firstTokenMs: Math.max(queued, alone + roundsAhead(decode, most) * writing) * 1000,
    msPerToken: (writing / answer) * 1000,
  };
}

/** The graph's share of what its pools cost, by cards. */
const hourlyUsdOf = ({ roles }: GraphShape, cost: Cost): number =>
  sum(
    roles.map(
      ({ pool, replicas, cardsPerReplica }) => (hourlyUsdOfPool(cost, pool) * replicas * cardsPerReplica) / pool.cards,
    ),
  );

function speedUnder(graph: GraphShape, load: RequestLoad): Estimate | Reason {
  const roles = graph.roles.filter(({ name }) => name !== "encode");
  if (graph.engine.userPrograms) return "it runs your own programs";
  if (poolingOf(graph) || graph.model?.architecture?.encoderOnly) return "its model writes no text";
  if (graph.parked || roles.some(({ replicas }) => replicas === 0)) return "it has no workers";
  const side = (name: string) => {
    const role = roles.find((each) => each.name === name);
    return role ? sideOf(workerOf(graph, role, load), role.replicas, load) : `it has no ${name} role`;
  };
  if (!graph.disaggregated) {
    const worker = side("worker");
    return typeof worker === "string" ? worker : together(worker, load);
  }
  const [prefill, decode] = [side("prefill"), side("decode")];
  if (typeof prefill === "string") return prefill;
  if (typeof decode === "string") return decode;
  const links = Math.min(load.concurrency, ...roles.map(({ replicas }) => replicas));
  return apart(prefill, decode, transferSeconds(prefill, graph.settings.kvTransfer), links, load);
}

export function estimateOf(graph: GraphShape, cost: Cost, load: RequestLoad): Estimate | Reason {
  const speed = speedUnder(graph, load);
  if (typeof speed === "string") return speed;
  const usd = (hourlyUsdOf(graph, cost) * 1e6) / (speed.outputTokensPerSecond * 3600);
  return Number.isFinite(usd) ? { ...speed, usdPerMillionTokens: usd } : speed;
}
