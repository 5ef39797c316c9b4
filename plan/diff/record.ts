// What an `up` leaves in the stack's outputs, so that the next preview can say what has changed.
import { validate } from "../../settings/validate.ts";
import { planStack } from "../index.ts";
import type { Plan } from "../types/stack.ts";
import { keepSupportTaints, taintsOf } from "./support-taints.ts";

interface Recorded {
  settings: unknown;
  supportTaints: string[];
  generations: Record<string, string>;
}

export const recordOf = ({ settings, support, graphs }: Plan): string =>
  JSON.stringify({
    settings,
    supportTaints: taintsOf(support.placement.tolerations),
    generations: Object.fromEntries(graphs.map(({ name, generation }) => [name, generation])),
  } satisfies Recorded);

/** The plan that was recorded. Nothing where this version of Tandem cannot read its settings. */
export function recordedPlan(record: string, { spec }: Plan): Plan | undefined {
  const recorded = JSON.parse(record) as Recorded;
  const { settings, findings } = validate(recorded.settings);
  if (findings.length > 0) return undefined;
  const plan = planStack(keepSupportTaints({ ...spec, settings }, recorded.supportTaints));
  // Tandem and the models' files may have changed since, so only the record knows which generations run.
  const graphs = plan.graphs.map((graph) => ({ ...graph, generation: recorded.generations[graph.name] ?? "" }));
  return { ...plan, settings, graphs };
}
