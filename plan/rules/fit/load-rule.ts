import { error, type Problem, warning } from "../../../settings/finding.ts";
import { jsonIn } from "../../args/read.ts";
import type { Card } from "../../fit/card.ts";
import { cardOf, describeModel, type Model } from "../../fit/index.ts";
import { withArgs } from "../../roles/user-args.ts";
import { isAsRead, vllmOf } from "../../roles/vllm-release.ts";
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

/** A rule about each model that a role loads onto cards for which there is a formula. */
export const loadRule = (id: string, about: string, check: (load: Load) => Iterable<Problem>): Rule =>
  roleRule(id, about, function* (given, graph) {
    const { model, engine, settings, path } = graph;
    const card = cardOf(given.pool, vllmOf(graph, given)?.version);
    if (!model || !card || engine.simulated || engine.userPrograms) return;
    const role = { ...given, settings: withArgs(given.settings) };
    yield* check({ model, path: `${path}.model`, card, role, graph });
    for (const [alias, other] of Object.entries(settings.swapModels)) {
      const swapped = describeModel(other, model.source?.swapped?.get(other));
      if (swapped) yield* check({ model: swapped, path: `${path}.swapModels.${alias}`, card, role, graph });
    }
  });

/** An error where the catalog was read from the code in the role's image, and otherwise a warning. */
export function ruledOut({ graph, role }: Pick<Load, "graph" | "role">, path: string, message: string): Problem {
  const overridden = "quantization_config" in (jsonIn(role.settings.args, "--hf-overrides") ?? {});
  return isAsRead(graph, role) && !overridden
    ? error(path, message)
    : warning(path, `${message} This image may hold a fork or another release, which could take it.`);
}
