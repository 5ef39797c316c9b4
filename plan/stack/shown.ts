// A plan as it may be shown, and stored in the clear.
import { isTree } from "../../settings/merge.ts";
import type { Settings } from "../../settings/stack/schema.ts";
import { planStack } from "../index.ts";
import type { Plan } from "../types/stack.ts";

function masked(value: unknown, secretPaths: string[], path = ""): unknown {
  if (Array.isArray(value)) return value.map((item, index) => masked(item, secretPaths, `${path}${index}.`));
  if (isTree(value))
    return Object.fromEntries(
      Object.entries(value).map(([key, inner]) => [key, masked(inner, secretPaths, `${path}${key}.`)]),
    );
  const isSecret = typeof value === "string" && secretPaths.some((secret) => path.startsWith(`${secret}.`));
  return isSecret ? "secret" : value;
}

export const generationsOf = ({ graphs }: Plan): Record<string, string> =>
  Object.fromEntries(graphs.map(({ name, generation }) => [name, generation]));

/** Without the texts at these paths, and with the generations that it really has. */
export function shownPlan(plan: Plan, secretPaths: string[] = []): Plan {
  if (secretPaths.length === 0) return plan;
  const settings = masked(plan.settings, secretPaths) as Settings;
  // A secret image would have told Dynamo's version.
  for (const { name, dynamo } of plan.graphs) Object.assign(settings.graphs[name] ?? {}, { dynamo: dynamo?.version });
  return planStack({ ...plan.spec, settings, generations: generationsOf(plan) });
}
