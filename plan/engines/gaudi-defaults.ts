// Settings whose default in vLLM crashes on Gaudi or answers wrongly, and which Tandem therefore chooses.
import type { RoleSettings } from "../../settings/graphs/role.ts";
import { withArgs } from "../roles/user-args.ts";
import type { GraphShape, RolePlan } from "../types/graphs.ts";
import { comfortableSequences, defaultSequences, warmupOf } from "./gaudi-warmup.ts";
import { asksForPrefixCaching, hasFragileState } from "./vllm-corrections.ts";

function prefixCachingFor(graph: GraphShape, role: RolePlan): Pick<RoleSettings, "prefixCaching"> {
  const atRisk = graph.model?.recurrent && hasFragileState(graph, role);
  const isFree = graph.engine.features.includes("prefixCaching") && asksForPrefixCaching(role) === undefined;
  return atRisk && isFree ? { prefixCaching: false } : {};
}

function sequencesFor(graph: GraphShape, role: RolePlan): Pick<RoleSettings, "maxNumSeqs"> {
  const warmup = withArgs(role.settings).maxNumSeqs === undefined && warmupOf(graph, role);
  if (!warmup) return {};
  const maxNumSeqs = comfortableSequences(warmup);
  return maxNumSeqs < defaultSequences ? { maxNumSeqs } : {};
}

/** The role with what Tandem chooses where the stack says nothing. */
export function withGaudiDefaults(graph: GraphShape, role: RolePlan): RolePlan {
  const caching = prefixCachingFor(graph, role);
  const cached = { ...role, settings: { ...role.settings, ...caching } };
  const chosen = { ...caching, ...sequencesFor(graph, cached) };
  return { ...role, chosen, settings: { ...role.settings, ...chosen } };
}
