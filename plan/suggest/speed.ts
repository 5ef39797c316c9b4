// How long a worker takes for one pass through its model. The matrices take the longer of reading them and multiplying
// by them. To that come attention, the sums between cards, and the launch of each layer.
import type { RoleSettings } from "../../settings/graphs/role.ts";
import type { Fit } from "../fit/index.ts";
import { weightBytes } from "../fit/weights.ts";
import type { Architecture } from "../model/architecture.ts";
import { GiB, sum, type Weights } from "../model/block.ts";
import { layoutOf } from "../roles/layout.ts";
import type { PoolPlan } from "../types/pools.ts";

/** The tokens of a typical request. */
export interface Lengths {
  prompt: number;
  answer: number;
}

export const usualLengths: Lengths = { prompt: 2000, answer: 300 };

/** Between nodes. No published run measures these. */
export const networkGbps = { host: 25, direct: 200 };

// Tokens favour the same experts, so n of them choose only as many as n to this power would at random.
const routingSpread = 0.8;

export interface Worker {
  architecture: Architecture;
  fit: Fit;
  pool: PoolPlan;
  settings: RoleSettings;
}

export interface WorkerSpeed {
  /** The batches that it works on side by side: one for each data rank and each stage. The rest is said of one. */
  lanes: number;
  /** The typical requests that a batch can hold, by the cache and by `maxNumSeqs`. */
  mostSequences: number;
  /** The prompts that share a pass. */
  promptsAtOnce: number;
  prefillSeconds(prompts: number): number;
  /** To produce one token for each of this many sequences. */
  stepSeconds(sequences: number): number;
  /** The KV cache of one prompt, on all cards. */
  promptBytes: number;
}

/** Nothing for a card whose rates are not published. */
export function speedOf(worker: Worker, { prompt, answer }: Lengths): WorkerSpeed | undefined {
  const { architecture, fit, pool, settings } = worker;
  const { bandwidthGBs, bf16Tflops, fp8Tflops, link, efficiency } = pool.accelerator;
  if (!bandwidthGBs || !bf16Tflops || !link || !efficiency) return undefined;
  const { layers, hidden, vocabulary } = architecture;
  const { tensor, pipeline, data } = layoutOf(settings);
  const { storage, cache } = fit;
  const tflops = (storage.quantization?.method === "fp8" && fp8Tflops) || bf16Tflops;
  const flops = tflops * 1e12 * tensor * efficiency.compute;
  const bandwidth = bandwidthGBs * 1e9;

  // A batch reads only the experts that its tokens choose, and of the embeddings only its own rows.
  const blocks = layers.flat();
  const matrices = blocks.flatMap(({ weights }) => weights);
  const active = matrices.find(({ experts }) => experts)?.experts?.active ?? 1;
  const head: Weights = { part: "head", count: vocabulary * hidden };
  const bytesOf = (routed: boolean) =>
    weightBytes({ ...architecture, ends: [head] }, storage, ({ experts }) => Number(Boolean(experts) === routed));
  const [denseBytes, expertBytes] = [bytesOf(false), bytesOf(true)];
  const readBytes = (tokens: number) =>
    denseBytes + expertBytes * (1 - (1 - active) ** ((tokens * data) ** routingSpread));
  const tokenFlops = 2 * sum(matrices.map(({ count, experts }) => count * (experts?.active ?? 1)));
  const attended = sum(blocks.map(({ cache }) => (cache ? Math.min(prompt, cache.window ?? prompt) : 0)));

  // After each block, the cards add up their parts of every token: each sends a share to the others, and gets one back.
  const spansNodes = tensor > pool.cardsPerNode;
  const peers = link.mesh && !spansNodes ? tensor - 1 : 1;
  const linkGBs = spansNodes ? networkGbps[pool.rdmaResource ? "direct" : "host"] / 8 : link.GBs;
  const sentBytes = (2 * (tensor - 1) * blocks.length * hidden * storage.numberBytes) / tensor;
  const sumSeconds = tensor > 1 ? sentBytes / (peers * linkGBs * 1e9 * efficiency.link) : 0;

  const passSeconds = (tokens: number, sampled: number) =>
    Math.max(
      readBytes(tokens) / (bandwidth * efficiency.weights),
      (tokens * tokenFlops + sampled * 2 * head.count) / flops,
    ) +
    tokens * sumSeconds +
    layers.length * efficiency.layerMicroseconds * 1e-6;

  const { batch } = fit;
  const cached = cache.answeringBytes(prompt + answer / 2);
  const sequences = Math.min(settings.maxNumSeqs ?? batch.sequences, (fit.kvGiB * GiB) / cached);
  return {
    lanes: data * pipeline,
    mostSequences: Math.max(1, Math.floor(sequences / pipeline)),
    promptsAtOnce: Math.max(1, batch.tokens / prompt),
    prefillSeconds(prompts) {
      const passes = Math.max(1, (prompts * prompt) / batch.tokens);
      const attention = (prompts * prompt * 2 * hidden * attended) / flops;
      return passes * passSeconds((prompts * prompt) / passes, prompts / passes) + attention;
    },
    // The fit's cache is that of one stage.
    stepSeconds: (count) => passSeconds(count, count) + (count * cached * pipeline) / (bandwidth * efficiency.cache),
    promptBytes: tensor * pipeline * cache.answeringBytes(prompt),
  };
}

export const transferSeconds = ({ promptBytes }: WorkerSpeed, way: keyof typeof networkGbps): number =>
  (8 * promptBytes) / (networkGbps[way] * 1e9);
