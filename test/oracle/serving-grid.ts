// Models with every kind of cache, on cards of a real size, with the flags for the cache, the batch and the kernels.
import * as fc from "fast-check";
import type { Tree } from "../../settings/merge.ts";
import { mostly, type Point, type Published, seedFor } from "./grid.ts";

// Full, windowed, recurrent and latent attention.
const servedModels =
  /\/(Qwen3-(8B|30B-A3B-FP8|VL-2B-Instruct)|gpt-oss-20b|gemma-4-26B-A4B|Qwen3\.5-(27B|122B-A10B)|NVIDIA-Nemotron-3-Nano-30B-A3B-BF16|DeepSeek-V3)$/;

/** Few layers build quickly, and fit. */
const shortened: Record<string, Tree> = {
  "Qwen/Qwen3-8B": { num_hidden_layers: 8 },
  "Qwen/Qwen3-30B-A3B-FP8": { num_hidden_layers: 4 },
  "deepseek-ai/DeepSeek-V3": { num_hidden_layers: 4 },
};

const rarely = (...lists: string[][]) => mostly<string[]>(3 * lists.length, [], ...lists);
const valuesOf = (flag: string, ...values: string[]) => values.map((value) => [flag, value]);
const speculating = (method: string) => ["--speculative-config", JSON.stringify({ method, num_speculative_tokens: 2 })];

const args = fc.tuple(
  mostly<string[]>(2, [], ...valuesOf("--kv-cache-memory-bytes", "300M", "2G")),
  rarely(...valuesOf("--max-num-batched-tokens", "512", "2048", "8K")),
  rarely(["--no-enable-chunked-prefill"], ["--no-async-scheduling"], ["--disable-hybrid-kv-cache-manager"]),
  rarely(
    ...valuesOf("--attention-backend", "TRITON_ATTN", "flash_attn", "FLASHINFER", "IPEX"),
    ["--attention-config.backend", "FLEX_ATTENTION"],
    ...valuesOf("--mm-encoder-attn-backend", "FLASHINFER", "TORCH_SDPA"),
    ...valuesOf("--moe-backend", "triton", "marlin", "flashinfer_cutlass"),
  ),
  mostly<string[]>(20, [], speculating("ngram"), speculating("ngram_gpu"), ["--mamba-ssm-cache-dtype", "float16"]),
);

const settings = fc.record({
  maxModelLen: fc.constantFrom(1000, 8192, 32_768, 40_000),
  maxNumSeqs: mostly<number | undefined>(6, undefined, 8, 1024, 3000),
  kvCacheDtype: mostly<string | undefined>(10, undefined, "fp8", "fp8", "fp8_e4m3", "fp8_e5m2", "fp8_inc"),
  prefixCaching: fc.constantFrom(undefined, true, false),
  args: args.map((lists) => lists.flat()),
});

/** `count` points for each model. */
export async function servingGridOf(models: Published[], count: number, seed: number): Promise<Point[]> {
  const points = models
    .filter(({ model }) => servedModels.test(model))
    .map(async ({ model, file, config }) => {
      const changes = shortened[model] ?? {};
      const tensorParallel = model.includes("122B") ? 8 : 2;
      const drawn = await fc.sample(settings, { seed: seedFor(model, seed), numRuns: count, unbiased: true });
      const common = { model, file, changes, config: { ...config, ...changes }, cardGiB: 64 };
      return drawn.map((each) => ({ ...common, settings: { tensorParallel, ...each } }));
    });
  return (await Promise.all(points)).flat();
}

// Faults that a draw would seldom meet, and what comes close to them and works.
const singles: [model: RegExp, changes: Tree, settings: Tree][] = [
  [/Nemotron-Super-49B/, {}, {}],
  [/Qwen3-8B/, { model_type: "novel", auto_map: { AutoConfig: "configuration.Config" } }, {}],
  [/Qwen3-8B/, { num_hidden_layers: 2, auto_map: { AutoConfig: "configuration.Config" } }, {}],
  [/Qwen3-8B/, { num_hidden_layers: 2 }, { args: speculating("mtp") }],
  [/Qwen3-8B/, { num_hidden_layers: 2 }, { args: ["--speculative-config.method=ngram"] }],
  [/Qwen3-8B/, { num_hidden_layers: 2 }, { args: ["--enable-dbo"] }],
  [/Qwen3\.5-122B-A10B$/, {}, { tensorParallel: 2, prefixCaching: true }],
];

export const singlePointsOf = (models: Published[]): Point[] =>
  singles.map(([name, changes, settings]) => {
    const published = models.find(({ model }) => name.test(model));
    if (!published) throw new Error(`No config matches ${name}.`);
    return { ...published, changes, config: { ...published.config, ...changes }, settings };
  });
