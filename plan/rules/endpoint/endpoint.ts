import { anthropicRoutes } from "../../../endpoint/routes.ts";
import { error, warning } from "../../../settings/finding.ts";
import { suggestion } from "../../../settings/nearest.ts";
import { endpointName } from "../../endpoint/contract.ts";
import type { GraphPlan } from "../../types/graphs.ts";
import { firm, graphRule, stackRule } from "../rule.ts";
import { nameRules } from "./names.ts";

/** A graph's routes, but for Anthropic's: in a canary of a newer engine, only one of the graphs has those. */
const kindOf = ({ routes }: GraphPlan) =>
  routes
    .filter((path) => !anthropicRoutes.includes(path))
    .sort()
    .join();

export const endpointRules = [
  ...nameRules,
  firm(
    stackRule(
      "endpoint-settings",
      "The endpoint's settings name what the stack does not serve, or what a graph has taken.",
      function* ({ endpoint, settings }) {
        if (!endpoint) return;
        const names = [...endpoint.models, ...endpoint.aliases].map(({ name }) => name);
        // A graph that could not be planned has a finding of its own.
        const served = Object.values(settings.graphs).flatMap(
          ({ servedName, model, aliases = [], lora, swapModels }) => [
            servedName ?? model,
            ...aliases,
            ...Object.keys({ ...lora, ...swapModels }),
          ],
        );
        for (const [team, { models = [], apiKeys, secretKeys = {} }] of Object.entries(endpoint.teams)) {
          for (const key of apiKeys.filter((name) => Object.hasOwn(secretKeys, name)))
            yield error(`endpoint.teams.${team}.secretKeys.${key}`, `apiKeys has a key named ${key} too. Rename one.`);
          for (const [index, name] of models.entries()) {
            const meant =
              Object.hasOwn(settings.graphs, name) &&
              (settings.graphs[name]?.servedName ?? settings.graphs[name]?.model);
            const remedy = meant ? `That is a graph: write its served name, ${meant}.` : suggestion(name, names);
            if (!served.includes(name))
              yield error(`endpoint.teams.${team}.models.${index}`, `No graph serves ${name}. ${remedy}`);
          }
        }
        for (const name of Object.keys(settings.graphs).filter((each) => each.startsWith(endpointName)))
          yield error(
            `graphs.${name}`,
            `The endpoint needs the names that start with ${endpointName}. Rename the graph.`,
          );
      },
    ),
  ),
  stackRule("lone-endpoint", "A protected stack has only one pod for its endpoint.", function* ({ settings }) {
    if (settings.protect && settings.endpoint?.replicas === 1)
      yield warning(
        "endpoint.replicas",
        "Losing one pod cuts every team off from every model. Set endpoint.replicas: 2.",
      );
  }),
  stackRule(
    "limit-share",
    "A team's limit is too small to share between the endpoint's replicas.",
    function* ({ endpoint }) {
      const { replicas = 1 } = endpoint?.settings ?? {};
      for (const [name, team] of Object.entries(endpoint?.teams ?? {})) {
        for (const key of ["requestsPerMinute", "concurrentRequests"] as const) {
          const limit = team[key] ?? 0;
          const admitted = Math.ceil(limit / replicas) * replicas;
          if (admitted > 1.1 * limit)
            yield warning(
              `endpoint.teams.${name}.${key}`,
              `Each of ${replicas} replicas takes a whole share, so up to ${admitted} get through. Write a multiple of ${replicas}.`,
            );
        }
      }
    },
  ),
  stackRule(
    "shared-name",
    "The graphs of one served name cannot share its requests, or none of them takes any.",
    function* ({ endpoint }) {
      for (const { name, graphs } of endpoint?.models ?? []) {
        const [first, ...others] = graphs.map(({ graph }) => graph);
        const other = others.find((graph) => first && kindOf(graph) !== kindOf(first));
        if (other)
          yield error(
            `${other.path}.servedName`,
            `Graph ${first?.name} serves ${name} too, on other routes. Give one of them another servedName.`,
          );
        const idle = graphs.every(({ share }) => share === 0) && graphs.find(({ graph }) => !graph.parked)?.graph;
        if (idle)
          yield warning(
            `${idle.path}.weight`,
            `No graph of ${name} has a weight, so the endpoint answers 503 for it. Raise one.`,
          );
      }
    },
  ),
  graphRule(
    "unused-weight",
    "A graph has a weight, and the stack has no endpoint.",
    function* ({ settings, path }, { endpoint }) {
      if (settings.weight !== undefined && !endpoint)
        yield warning(
          `${path}.weight`,
          "Only the endpoint shares requests by weight. Add endpoint: {} to the stack, or remove weight.",
        );
    },
  ),
];
