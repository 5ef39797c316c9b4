// Settings whose default in vLLM crashes on these cards or answers wrongly, and which Tandem therefore chooses.
import type { RoleSettings } from "../../settings/graphs/role.ts";
import { safeSequences } from "../fit/batch-limits.ts";
import { cardOfRole } from "../fit/index.ts";
import { withArgs } from "../roles/user-args.ts";
import type { GraphShape, RolePlan } from "../types/graphs.ts";
import { comfortableSequences, defaultSequences, warmupOf } from "./gaudi-warmup.ts";
import { asksForPrefixCaching, hasFragileState } from "./vllm-corrections.ts";

function prefixCachingFor(graph: GraphShape, role: RolePlan): Pick<RoleSettings, "prefixCaching"> {
  const atRisk = graph.model?.recurrent && hasFragileState(graph, role);
  const isFree = graph.engine.features.includes("prefixCaching") && asksForPrefixCaching(role) === undefined;
  return atRisk && isFree ? { prefixCaching: false } : {};
}

function sequencesForWarmup(graph: GraphShape, role: RolePlan): Pick<RoleSettings, "maxNumSeqs"> {
  const warmup = withArgs(role.settings).maxNumSeqs === undefined && warmupOf(graph, role);
  if (!warmup) return {};
  const maxNumSeqs = comfortableSequences(warmup);
  return maxNumSeqs < defaultSequences ? { maxNumSeqs } : {};
}

function sequencesForBlocks(graph: GraphShape, role: RolePlan): Pick<RoleSettings, "maxNumSeqs"> {
  const card = graph.engine.runsVllm && cardOfRole(graph, role);
  const maxNumSeqs = graph.model && card && safeSequences(graph.model, card, role.settings);
  return maxNumSeqs ? { maxNumSeqs } : {};
}

/** The role with what Tandem chooses where the stack says nothing. */
export function withChosenSettings(graph: GraphShape, role: RolePlan): RolePlan {
  const caching = prefixCachingFor(graph, role);
  const cached = { ...role, settings: { ...role.settings, ...caching } };
  const chosen = { ...caching, ...sequencesForWarmup(graph, cached), ...sequencesForBlocks(graph, cached) };
  return { ...role, chosen, settings: { ...role.settings, ...chosen } };
}
