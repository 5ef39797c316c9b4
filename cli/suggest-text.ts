import type { Traffic } from "../plan/suggest/capacity.ts";
import { keepsPace, type Precision, type Shape, transferFor, worthwhileGain } from "../plan/suggest/index.ts";
import { networkGbps } from "../plan/suggest/speed.ts";
import type { PoolPlan } from "../plan/types/pools.ts";
import { grouped, plural } from "../plan/words.ts";
import { borrowedConstants } from "./estimate.ts";

const rate = ({ estimate }: Shape) => estimate?.requestsPerSecond ?? 0;
const percent = (share: number) => `${Math.round(share * 100)}%`;

/** Why the best disaggregated shape loses. `gain` is its rate over that of the best aggregated one. */
function whySplitLoses(split: Shape, gain: number, traffic: Traffic): string {
  if (!keepsPace(split, traffic)) return "is too slow for this pace";
  if (gain > worthwhileGain) return "needs tensor parallelism, which is fragile on these cards";
  if (gain >= 1) return `is estimated to gain less than ${percent(worthwhileGain - 1)}`;
  return `serves an estimated ${percent(1 - gain)} fewer requests`;
}

/** Whether to disaggregate, and why. `shapes` are best first. */
export function verdict(shapes: [Shape, ...Shape[]], pool: PoolPlan, traffic: Traffic): string {
  const [best] = shapes;
  const rival = shapes.find(({ disaggregated }) => disaggregated !== best.disaggregated);
  const together = "Aggregated serving is the better choice here";
  if (!best.estimate) {
    return `No rates are published for ${pool.accelerator.title}, so there is no estimate of speed, nor a case for disaggregating. These aggregated shapes are in order of the requests that they hold at once.`;
  }
  if (!rival) return `${together}: the pool holds only one worker, and disaggregation needs two.`;
  if (!keepsPace(best, traffic)) {
    return `No shape is estimated to reach ${traffic.msPerToken} ms a token, so the quickest come first. Raise --ms-per-token to rank them by requests served.`;
  }
  const gain = best.disaggregated ? rate(best) / rate(rival) : rate(rival) / rate(best);
  if (best.disaggregated) {
    return `Disaggregated serving is the better choice here: prompts no longer hold up answers, so it serves an estimated ${percent(gain - 1)} more requests than ${rival.topology} at this pace.`;
  }
  const why = whySplitLoses(rival, gain, traffic);
  return `${together}: the best split, ${rival.topology}, ${why}, and needs etcd and NATS.`;
}

export function reason(shape: Shape, pool: PoolPlan, traffic: Traffic & Precision): string {
  const { topology, workers, fit, sequences, estimate, settings, disaggregated } = shape;
  const sentences = [
    `${topology}, ${disaggregated ? "disaggregated" : "aggregated"}: ${plural(workers, "worker")} of ${plural(fit.storage.cards, "card")}.`,
    `Each card holds ${grouped(fit.weightsGiB, 1)} GiB of weights, and each worker the cache of ${plural(sequences, "typical request")}.`,
    estimate &&
      `Estimate: ${Number(rate(shape).toPrecision(2))} requests a second, ${grouped(estimate.firstTokenMs)} ms to the first token, then ${grouped(estimate.msPerToken)} ms a token${keepsPace(shape, traffic) ? "" : ", which is slower than asked"}.`,
    settings.quantization && !traffic.quantization && "It fits only as FP8.",
    pool.accelerator.family === "gaudi" &&
      [settings.quantization, settings.kvCacheDtype].some((each) => each?.startsWith("fp8")) &&
      "For FP8 on Gaudi, also set calibrationFile.",
    settings.tensorParallel &&
      pool.accelerator.fragileCollectives &&
      "Tensor parallelism on Arc cards is reported to hang with some drivers.",
  ];
  return sentences.filter(Boolean).join(" ");
}

export const routerAdvice = (isRouted: boolean): string =>
  isRouted
    ? "router: kv sends a follow-up to the worker that has its beginning cached, which shortens the wait for its first token."
    : "If prompts share their beginnings, as in chats, router: kv shortens the wait for a follow-up's first token. Pass --shared-prefixes.";

export const method = (pool: PoolPlan): string =>
  [
    `Speeds are estimates, not measurements. They are fitted to Intel's published runs, and assume ${networkGbps[transferFor(pool)]} Gb/s for KV transfer and no shared prefixes.`,
    ...borrowedConstants(pool),
  ].join(" ");
