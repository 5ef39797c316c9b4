import { releasesRead } from "../../../catalog/vllm/releases.ts";
import { error, type Problem, warning } from "../../../settings/finding.ts";
import { jsonIn } from "../../args/read.ts";
import type { Card } from "../../fit/card.ts";
import { cardOfRole, describeModel, type Model } from "../../fit/index.ts";
import { withArgs } from "../../roles/user-args.ts";
import { isAmong, isAsRead, vllmOf } from "../../roles/vllm-release.ts";
import type { GraphShape, RolePlan } from "../../types/graphs.ts";
import { roleRule, type Rule } from "../rule.ts";

export interface Load {
  model: Model;
  /** The setting that names the model. */
  path: string;
  card: Card;
  /** Its settings hold what its `args` say too. */
  role: RolePlan;
  graph: GraphShape;
}

/** A model that vLLM loads, on cards or on a CPU. */
export interface VllmLoad extends Omit<Load, "card"> {
  card?: Card;
  /** The release in the role's image, where that is known. */
  vllm?: string;
}

/** The graph's model and those that it swaps in, as one role loads them. */
function* loadsOf(given: RolePlan, graph: GraphShape): Iterable<VllmLoad> {
  const { model, engine, settings, path } = graph;
  if (!model || engine.simulated || engine.userPrograms) return;
  const role = { ...given, settings: withArgs(given.settings) };
  const common = { card: cardOfRole(graph, given), vllm: vllmOf(graph, given)?.version, role, graph };
  yield { ...common, model, path: `${path}.model` };
  for (const [alias, other] of Object.entries(settings.swapModels)) {
    const swapped = describeModel(other, model.source?.swapped?.get(other));
    if (swapped) yield { ...common, model: swapped, path: `${path}.swapModels.${alias}` };
  }
}

/** A rule about each model that a role loads onto cards for which there is a formula. */
export const loadRule = (id: string, about: string, check: (load: Load) => Iterable<Problem>): Rule =>
  roleRule(id, about, function* (role, graph) {
    for (const { card, ...load } of loadsOf(role, graph)) if (card) yield* check({ ...load, card });
  });

/** A rule about each model that a role loads with vLLM. */
export const vllmRule = (id: string, about: string, check: (load: VllmLoad) => Iterable<Problem>): Rule =>
  roleRule(id, about, function* (role, graph) {
    if (vllmOf(graph, role)) for (const load of loadsOf(role, graph)) yield* check(load);
  });

/** The role as the stack wrote it, without what its `args` say. */
export const writtenRole = ({ graph, role }: Load): RolePlan =>
  graph.roles.find(({ name }) => name === role.name) ?? role;

const asDoubted = (path: string, message: string) =>
  warning(path, `${message} This image may hold a fork or another release, which could take it.`);

/** An error where the catalog was read from the code in the role's image, and otherwise a warning. */
export function ruledOut({ graph, role }: Pick<Load, "graph" | "role">, path: string, message: string): Problem {
  const overridden = "quantization_config" in (jsonIn(role.settings.args, "--hf-overrides") ?? {});
  return isAsRead(graph, role) && !overridden ? error(path, message) : asDoubted(path, message);
}

/** The same for a check that vLLM makes on every platform, so that a plugin need not have been read. */
export function ruledOutByVllm({ graph, role }: Pick<Load, "graph" | "role">, path: string, message: string): Problem {
  const vllm = vllmOf(graph, role);
  return vllm?.stock && isAmong(vllm.version, { since: releasesRead.since })
    ? error(path, message)
    : asDoubted(path, message);
}
