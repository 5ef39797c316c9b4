import { createHash } from "node:crypto";
import { gateKeyFor } from "../../release/contract.ts";
import type { EndpointPlan } from "../types/endpoint.ts";

const mapOf = (entries: [key: string, holder: string][]) =>
  entries.map(([key, holder]) => `${createHash("sha256").update(key).digest("hex")} ${holder}\n`).join("") ||
  "# none\n";

/** HAProxy's maps from a key's digest to its team, and to the graph that the gate asks with it. */
export function keyMaps({ models }: EndpointPlan, teamKeys: Record<string, Record<string, string>>, gate: string) {
  const graphs = new Set(
    models.flatMap((model) => model.graphs.flatMap(({ graph }) => (graph.parked ? [] : graph.name))),
  );
  return {
    "teams.map": mapOf(
      Object.entries(teamKeys)
        .flatMap(([team, keys]) => Object.values(keys).map((key): [string, string] => [key, team]))
        .sort(),
    ),
    "gate.map": mapOf([...graphs].map((graph) => [gateKeyFor(gate, graph), graph])),
  };
}
