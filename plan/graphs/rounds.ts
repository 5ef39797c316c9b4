// When and how a live graph is asked again.
import type { RoundSpec } from "../../release/contract.ts";
import { seconds } from "../../settings/values.ts";
import { digest } from "../names.ts";
import { canSleep } from "../roles/sizes.ts";
import type { GraphPlan } from "../types/graphs.ts";
import type { StackShape } from "../types/stack.ts";

/** In minutes. Only an interval that divides an hour or a day is even on a CronJob's clock. */
const intervals = [...[1, 2, 3, 4, 5, 6, 10, 12, 15, 20, 30], ...[1, 2, 3, 4, 6, 8, 12, 24].map((hours) => 60 * hours)];

export interface Rounds {
  minutes: number;
  /** In cron's syntax. */
  schedule: string;
  spec: RoundSpec;
}

/** `offset` spreads the rounds of many graphs over the interval. */
function cronOf(minutes: number, offset: number): string {
  if (minutes < 60) return `${offset % minutes}-59/${minutes} * * * *`;
  return `${offset % 60} 0-23/${minutes / 60} * * *`;
}

/** Absent where the graph has no model to ask, or `gate.every` is `never`. */
export function roundsOf({ namespace }: StackShape, graph: GraphPlan): Rounds | undefined {
  const { name, gate, generation, parked, engine, roles, settings } = graph;
  const every = settings.gate?.every ?? "15m";
  if (parked || gate?.kind !== "model" || every === "never") return undefined;
  const minutes = intervals.findLast((each) => 60 * each <= seconds(every)) ?? 1;
  return {
    minutes,
    schedule: cronOf(minutes, parseInt(digest([namespace, name]), 16)),
    spec: {
      namespace,
      graph: name,
      generation,
      gate,
      mayRestart: roles.every((role) => engine.launch(graph, role).progress),
      ...(canSleep(graph) && { waitSeconds: Math.floor(0.8 * 60 * minutes) }),
    },
  };
}
