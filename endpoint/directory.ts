// The policy's teams, graphs and models, by name.
import { Team } from "./clients/team.ts";
import type { Policy } from "./contract.ts";
import { Graph } from "./graphs/graph.ts";
import { Model } from "./graphs/model.ts";

export interface Directory {
  teams: Map<string, Team>;
  graphs: Map<string, Graph>;
  /** An alias has the same entry as its served name. */
  models: Map<string, Model>;
  /** The routes of all models. */
  routes: Set<string>;
}

export function directoryOf(policy: Policy): Directory {
  const teams = policy.teams.map((team) => new Team(team, policy));
  const aliases = policy.models.filter(({ aliasOf }) => aliasOf !== undefined);

  const graphs = policy.graphs.map((graph) => {
    const ownAliases = aliases.filter(({ aliasOf = "" }) => graph.models.includes(aliasOf));
    const names = [...graph.models, ...ownAliases.map(({ name }) => name)];
    const users = teams.filter(({ models }) => names.some((name) => models.has(name)));
    return new Graph(graph, policy, Math.max(...users.map(({ priority }) => priority)));
  });

  const models = new Map<string, Model>();
  for (const { name, aliasOf } of policy.models) {
    if (aliasOf !== undefined) continue;
    const serving = graphs.filter((graph) => graph.policy.models.includes(name));
    const routes = serving.flatMap((graph) => graph.policy.routes);
    const weighted = serving.filter((graph) => graph.policy.weight > 0);
    models.set(name, new Model(name, routes, weighted));
  }
  for (const { name, aliasOf = "" } of aliases) {
    const model = models.get(aliasOf);
    if (model) models.set(name, model);
  }

  return {
    teams: new Map(teams.map((team) => [team.name, team])),
    graphs: new Map(graphs.map((graph) => [graph.policy.name, graph])),
    models,
    routes: new Set(policy.graphs.flatMap(({ routes }) => routes)),
  };
}
