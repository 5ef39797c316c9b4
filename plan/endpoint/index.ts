import type { EndpointSettings, TeamSettings } from "../../settings/endpoint/schema.ts";
import { namesOf } from "../engines/served-apis.ts";
import { sortedEntries } from "../names.ts";
import type { EndpointPlan } from "../types/endpoint.ts";
import type { GraphPlan } from "../types/graphs.ts";

export const weightOf = ({ parked, settings: { weight = 100 } }: GraphPlan): number => (parked ? 0 : weight);

export const teamsOf = ({ teams }: EndpointSettings): Record<string, TeamSettings> =>
  Object.keys(teams).length > 0 ? teams : { default: { apiKeys: ["default"] } };

export function planEndpoint(settings: EndpointSettings | undefined, graphs: GraphPlan[]): EndpointPlan | undefined {
  if (!settings) return undefined;
  const byName = new Map<string, GraphPlan[]>();
  for (const graph of graphs.toSorted((a, b) => (a.name < b.name ? -1 : 1)))
    for (const name of namesOf(graph)) byName.set(name, [...(byName.get(name) ?? []), graph]);
  const models = sortedEntries(Object.fromEntries(byName)).map(([name, own]) => {
    const total = own.reduce((sum, graph) => sum + weightOf(graph), 0);
    return { name, graphs: own.map((graph) => ({ graph, share: total && weightOf(graph) / total })) };
  });
  const servedNames = graphs.flatMap(({ servedName, settings: { aliases = [] } }) =>
    servedName ? aliases.map((alias): [string, string] => [alias, servedName]) : [],
  );
  const aliases = sortedEntries(Object.fromEntries(servedNames)).map(([name, servedName]) => ({ name, servedName }));
  return { settings, teams: teamsOf(settings), models, aliases };
}

/** The share of its served name's requests that a graph takes. */
export const shareOf = (endpoint: EndpointPlan | undefined, graph: GraphPlan): number | undefined =>
  endpoint?.models.find(({ name }) => name === graph.servedName)?.graphs.find((each) => each.graph === graph)?.share;
