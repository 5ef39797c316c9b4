// The flags and environment of vLLM itself, whether Dynamo starts it or `vllm serve` does.
import { families } from "../../catalog/families.ts";
import { vllmSince } from "../../catalog/vllm/releases.ts";
import { batchFlag } from "../fit/batch.ts";
import { neededBatchTokens } from "../fit/batch-limits.ts";
import { fixedCacheFlag } from "../fit/cache-memory.ts";
import { cardOfRole } from "../fit/index.ts";
import { cacheTypeAsked, methodAsked } from "../fit/loading.ts";
import { digest } from "../names.ts";
import { layoutOf } from "../roles/layout.ts";
import { isAsRead, vllmOf } from "../roles/vllm-release.ts";
import { valueIn } from "../args/read.ts";
import type { Launch } from "../types/engines.ts";
import type { GraphShape, RolePlan } from "../types/graphs.ts";
import { atLeast } from "../versions.ts";
import { cacheFolder, option, toggle } from "./launch.ts";
import { revisionOf } from "./revision.ts";
import { poolingOf } from "./served-apis.ts";
import { compileTunables, correctedEnv, precisionCorrections, stateTunables } from "./vllm-corrections.ts";
import { loadPathOf } from "./weights.ts";

const recipeCacheMegabytes = 8192;

export const blockSizeOf = ({ settings, pool }: RolePlan): number =>
  settings.blockSize ?? families[pool.accelerator.family].blockSize;

/** Gaudi has other names for FP8. */
function precisionArgs(graph: GraphShape, role: RolePlan): string[] {
  const settings = { ...role.settings, ...precisionCorrections(graph, role) };
  const onGaudi = role.pool.accelerator.family === "gaudi";
  return [
    ...option("--dtype", settings.dtype),
    ...option("--quantization", methodAsked(onGaudi, settings)),
    ...option("--kv-cache-dtype", cacheTypeAsked(graph.model, cardOfRole(graph, role), settings)),
  ];
}

/** An image of unknown origin is likelier to hold a fork of an older release than one of the newest. */
function noPrefixCaching(graph: GraphShape, role: RolePlan): string {
  const version = vllmOf(graph, role)?.version;
  const isRenamed = version !== undefined && atLeast(version, vllmSince.disableFlags);
  return isRenamed ? "--disable-prefix-caching" : "--no-enable-prefix-caching";
}

/** On processors vLLM claims most of the node's memory for a KV cache, even for a model that keeps none. */
function unusedCacheBytes(graph: GraphShape, role: RolePlan): number | undefined {
  const { memoryUtilization, args, env } = role.settings;
  const keepsNone = role.pool.accelerator.family === "cpu" && graph.model?.architecture?.encoderOnly;
  const isSized = memoryUtilization ?? valueIn(args, fixedCacheFlag) ?? env?.VLLM_CPU_KVCACHE_SPACE;
  return keepsNone && !isSized && isAsRead(graph, role) ? 2 ** 28 : undefined;
}

export function vllmArgs(graph: GraphShape, role: RolePlan): string[] {
  const { settings } = role;
  const { lora, loraRank } = graph.settings;
  const adapters = Object.keys(lora).length;
  const ngram = settings.ngramSpeculation;
  const { pipeline, data } = layoutOf(settings);
  const card = cardOfRole(graph, role);
  // `--task` came before `--runner`.
  const namesRunner = valueIn(settings.args, "--runner") ?? valueIn(settings.args, "--task");
  return [
    ...option("--served-model-name", graph.servedName === loadPathOf(graph) ? undefined : graph.servedName),
    ...option("--revision", revisionOf(graph)),
    ...option("--runner", poolingOf(graph) && !namesRunner ? "pooling" : undefined),
    ...option("--tensor-parallel-size", settings.tensorParallel ?? 1),
    ...option("--pipeline-parallel-size", pipeline > 1 ? pipeline : undefined),
    ...option("--data-parallel-size", data > 1 ? data : undefined),
    ...toggle("--enable-expert-parallel", settings.expertParallel),
    // The platform chooses a hybrid model's block size, to match its state.
    ...option("--block-size", graph.model?.hybrid ? settings.blockSize : blockSizeOf(role)),
    ...option("--max-model-len", settings.maxModelLen),
    ...option("--max-num-seqs", settings.maxNumSeqs),
    ...option(batchFlag, graph.model && card && neededBatchTokens(graph.model, card, settings)),
    ...option("--gpu-memory-utilization", settings.memoryUtilization),
    ...option(fixedCacheFlag, unusedCacheBytes(graph, role)),
    ...precisionArgs(graph, role),
    ...toggle("--enable-prefix-caching", settings.prefixCaching),
    ...toggle(noPrefixCaching(graph, role), settings.prefixCaching === false),
    ...option(
      "--speculative-config",
      ngram && { method: "ngram", num_speculative_tokens: ngram.tokens, prompt_lookup_max: ngram.lookup },
    ),
    ...(adapters > 0
      ? ["--enable-lora", ...option("--max-loras", adapters), ...option("--max-lora-rank", loraRank)]
      : []),
  ];
}

export const offloadConnector = ({ settings: { kvOffloadGiB } }: RolePlan): object | undefined =>
  kvOffloadGiB === undefined
    ? undefined
    : {
        kv_connector: "OffloadingConnector",
        kv_role: "kv_both",
        kv_connector_extra_config: { cpu_bytes_to_use: Math.round(kvOffloadGiB * 2 ** 30) },
      };

export function vllmEnv(graph: GraphShape, role: RolePlan): Required<Pick<Launch, "env" | "tunables">> {
  const { family } = role.pool.accelerator;
  const env = { ...families[family].env, ...correctedEnv(graph, role) };
  // vLLM has a start-up limit of its own, of 10 minutes.
  const tunables = { ...families[family].tunables, VLLM_ENGINE_READY_TIMEOUT_S: String(graph.startupSeconds) };
  if (family !== "gaudi") return { env, tunables };
  const { warmup = true, calibrationFile, ngramSpeculation, tensorParallel = 1, dtype, quantization } = role.settings;
  const { data } = layoutOf(role.settings);
  // Recipes go stale with any of these, so each combination has a folder of its own.
  const recipes = digest([
    role.image,
    role.pool.acceleratorName,
    graph.settings.model,
    tensorParallel,
    dtype,
    quantization,
    ...(data > 1 || role.settings.expertParallel ? [data, role.settings.expertParallel] : []),
  ]);
  return {
    env: {
      ...env,
      VLLM_SKIP_WARMUP: String(!warmup),
      ...(calibrationFile && { QUANT_CONFIG: calibrationFile }),
      ...(ngramSpeculation && { VLLM_CONTIGUOUS_PA: "false" }),
    },
    tunables: {
      ...tunables,
      ...stateTunables(graph, role),
      ...compileTunables(graph),
      PT_HPU_RECIPE_CACHE_CONFIG: `${cacheFolder.local}/recipes/${recipes},False,${recipeCacheMegabytes}`,
    },
  };
}
