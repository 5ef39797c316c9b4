// Which commit of its model a graph loads. Where the settings name none, the release Job pins the one that the first pod
// downloads: see release/pins.ts.
import { isCommit } from "../../release/contract.ts";
import { placeOf } from "../../settings/weights.ts";
import { valueIn } from "../args/read.ts";
import type { GraphShape, RolePlan } from "../types/graphs.ts";
import { isOwnWeights } from "./weights.ts";

export const commitVariable = "TANDEM_MODEL_COMMIT";

/** An argument in which the kubelet puts the pinned commit. */
export const pinnedCommit = `$(${commitVariable})`;

export const isFromHub = ({ settings: { model } }: GraphShape): boolean =>
  model !== undefined && placeOf(model) === "hub";

/** Whether a role is told of another source, cache or revision than the one that Tandem would download. */
function findsOwnModel({ settings: { env = {}, args } }: RolePlan): boolean {
  const hasOwnSource = Object.keys(env).some((name) => /^HF_HUB_CACHE$|_USE_MODELSCOPE$/.test(name));
  return hasOwnSource || valueIn(args, "--revision") !== undefined;
}

/** Whether the graph's model is a branch or a tag on the Hub, which can move. */
export const followsBranch = (graph: GraphShape): boolean => isFromHub(graph) && !isCommit(graph.revision);

export const pinsCommit = (graph: GraphShape): boolean =>
  followsBranch(graph) && !graph.engine.userPrograms && !graph.engine.loadsOnDemand && !graph.roles.some(findsOwnModel);

/** The value of an engine's `--revision`. */
export function revisionOf(graph: GraphShape): string | undefined {
  if (isOwnWeights(graph, graph.settings.model ?? "")) return undefined;
  return pinsCommit(graph) ? pinnedCommit : graph.revision;
}
