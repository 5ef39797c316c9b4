import { switchIn } from "../args/read.ts";
import { poolingOf } from "../engines/served-apis.ts";
import { atLargest } from "../roles/sizes.ts";
import type { GraphPlan } from "../types/graphs.ts";

/** Whether several workers read prompts and cache them, so that it matters which one gets a follow-up. */
export function gainsFromKvRouter(graph: GraphPlan): boolean {
  const { engine, model, settings } = graph;
  const reader = atLargest(graph).roles.find(({ name }) => name === "prefill" || name === "worker");
  if (!reader || reader.replicas < 2 || reader.nodesPerReplica > 1) return false;
  const { prefixCaching, args, env } = reader.settings;
  const isCachingOff =
    prefixCaching === false ||
    switchIn(args, "--enable-prefix-caching") === false ||
    env?.VLLM_CONTIGUOUS_PA !== undefined;
  const hasPlainCache = !model?.hybrid && !model?.recurrent && !poolingOf(graph);
  const mayRoute = (engine.dynamo || engine.runsVllm) && !engine.userPrograms;
  return Boolean(mayRoute) && settings.router !== "kv" && hasPlainCache && !isCachingOff;
}
