// What Tandem adds to a worker that would otherwise stop at start or answer wrongly.
import { deltaNetVariables } from "../../catalog/vllm/model-types.ts";
import { vllmSince } from "../../catalog/vllm/releases.ts";
import type { RoleSettings } from "../../settings/graphs/role.ts";
import { switchIn } from "../args/read.ts";
import { cardOf } from "../fit/index.ts";
import { loadingOf, methodNamed } from "../fit/loading.ts";
import { textConfigOf } from "../model/config.ts";
import { withArgs } from "../roles/user-args.ts";
import { isAmong, isAsRead, vllmOf } from "../roles/vllm-release.ts";
import { isVllmWorker } from "../types/engines.ts";
import type { GraphShape, RolePlan } from "../types/graphs.ts";

/** The name that the platform has for the checkpoint's method, and the one type that it takes, where they are not set. */
export function precisionCorrections(graph: GraphShape, role: RolePlan): Pick<RoleSettings, "quantization" | "dtype"> {
  const card = cardOf(role.pool);
  if (!graph.model || !card || !graph.engine.features.includes("quantization") || !isAsRead(graph, role)) return {};
  const given = withArgs(role.settings);
  const { method, dtype, mismatch } = loadingOf(graph.model, card, given);
  const { from, dtypes = [] } = methodNamed(method) ?? {};
  if (from !== "vllm-gaudi" || !card.gaudi || mismatch) return {};
  // A flag in `args` cannot be corrected.
  const renamed = method !== given.quantization && given.quantization === role.settings.quantization;
  const unfit = dtype ? !dtypes.includes(dtype) : renamed;
  const free = (given.dtype ?? "auto") === "auto" && given.dtype === role.settings.dtype;
  return { ...(renamed && { quantization: method }), ...(unfit && free && { dtype: dtypes[0] }) };
}

const transfers = ({ name }: RolePlan) => name === "prefill" || name === "decode";

export const stateLayout = { name: "VLLM_SSM_CONV_STATE_LAYOUT", value: "DS" };

/** NIXL's worker stops at start on a recurrent state in vLLM's default layout. */
export const needsStateLayout = (graph: GraphShape, role: RolePlan): boolean =>
  isVllmWorker(graph.engine) &&
  graph.model?.recurrent === true &&
  transfers(role) &&
  isAmong(vllmOf(graph, role)?.version, { since: vllmSince.stateLayout });

/** As vllm-gaudi reads a variable (extension/config.py). */
export const isOn = (value: string): boolean => /^(true|t|1|yes|y|on)$/i.test(value);

export const defragmenter = "VLLM_DEFRAG";

/**
 * The variable that turns on Gaudi's defragmenter in a role that moves or offloads its KV cache. It moves blocks, and
 * tells no connector (vllm_gaudi/extension/features.py and v1/worker/hpu_model_runner.py).
 */
export function defragmentsBy(graph: GraphShape, role: RolePlan): string | undefined {
  const { env = {}, kvOffloadGiB } = role.settings;
  const vllm = vllmOf(graph, role);
  const atRisk = role.pool.accelerator.family === "gaudi" && (transfers(role) || kvOffloadGiB !== undefined);
  if (!vllm || !atRisk || !isAmong(vllm.version, { since: vllmSince.defragmenter })) return undefined;
  // Each follows from the next, unless it is set itself.
  const decisive = [defragmenter, "VLLM_CONTIGUOUS_PA", "VLLM_PREFIX_CACHING"].find((name) => env[name] !== undefined);
  const on = isOn(env[decisive ?? ""] ?? "");
  return decisive && on !== (decisive === "VLLM_PREFIX_CACHING") ? decisive : undefined;
}

/** What the stack itself says about prefix caching, if anything. */
export const asksForPrefixCaching = ({ settings }: RolePlan): boolean | undefined =>
  settings.prefixCaching ?? switchIn(settings.args, "--enable-prefix-caching");

/** Whether the role runs a vllm-gaudi that can lose a recurrent layer's state (its pulls 1753, 1815, 1827 and 1842). */
export function hasFragileState(graph: GraphShape, role: RolePlan): boolean {
  const vllm = vllmOf(graph, role);
  if (!vllm || role.pool.accelerator.family !== "gaudi") return false;
  return vllm.version === undefined || isAmong(vllm.version, { until: "0.30" });
}

/** Variables that protect a recurrent state on Gaudi. A model whose config is not known may have one. */
export function stateTunables(graph: GraphShape, role: RolePlan): Record<string, string> {
  const mayBeRecurrent = graph.model?.recurrent || !graph.model?.config;
  if (!mayBeRecurrent || !hasFragileState(graph, role)) return {};
  // Dynamo turns prefix caching on for every model, and so does vLLM from 0.28.
  const cachesByDefault = graph.engine.dynamo || isAmong(vllmOf(graph, role)?.version, { since: "0.28" });
  const caches = asksForPrefixCaching(role) ?? cachesByDefault;
  return {
    // Otherwise the compiler takes a live state for scratch memory, and answers turn to "!!!".
    PT_HPU_ENABLE_SYNAPSE_INPUT_REUSE: "0",
    // After a cache hit, the compact state is read from another request's slot.
    ...(caches && { VLLM_COMPACT_GDN: "0" }),
  };
}

/** Intel asks for these with Qwen3.5 and its like, which otherwise compile slowly. */
export function compileTunables({ model }: GraphShape): Record<string, string> {
  const isQwen = model?.config
    ? String(textConfigOf(model.config).model_type).startsWith("qwen3_5")
    : /^Qwen\/Qwen3\.[56]/i.test(model?.id ?? "");
  return isQwen ? Object.fromEntries(deltaNetVariables.map((name) => [name, "true"])) : {};
}

export const correctedEnv = (graph: GraphShape, role: RolePlan): Record<string, string> => ({
  ...(needsStateLayout(graph, role) && { [stateLayout.name]: stateLayout.value }),
  ...(defragmentsBy(graph, role) && { [defragmenter]: "false" }),
});
