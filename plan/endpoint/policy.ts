// What the endpoint's program knows of a stack. It holds no key.
import type { GraphPolicy, ModelPolicy, Policy, Site, TeamPolicy } from "../../endpoint/contract.ts";
import { countTokensPath, modelsPath, writingRoutes } from "../../endpoint/routes.ts";
import { httpPort, label, liveServiceName } from "../../release/contract.ts";
import type { TeamSettings } from "../../settings/endpoint/schema.ts";
import { seconds } from "../../settings/values.ts";
import { takesCacheSalt } from "../engines/agent-apis.ts";
import { namesOf } from "../engines/served-apis.ts";
import { sortedEntries } from "../names.ts";
import { asUrlPath } from "../proxy/text.ts";
import { canSleep } from "../roles/sizes.ts";
import type { EndpointPlan } from "../types/endpoint.ts";
import type { GraphPlan } from "../types/graphs.ts";
import { capacityOf } from "./capacity.ts";
import { weightOf } from "./index.ts";

export const endsTls = ({ settings: { expose } }: EndpointPlan): string | undefined =>
  expose?.type === "LoadBalancer" ? expose.tlsSecret : undefined;

/** The routes that take a model. A graph's others, such as a switch of model, are for its own address. */
const modelRoutesOf = ({ routes }: GraphPlan) => routes.filter((path) => !path.startsWith(modelsPath));

/** Dynamo's frontend is asked what its pod's start waits for. */
function readinessOf({ workloads }: GraphPlan): GraphPolicy["dynamo"] {
  const entry = workloads.find(({ template }) => template.metadata.labels[label.entry]);
  const path = entry?.template.spec.containers[0]?.startupProbe?.httpGet?.path;
  if (!path?.endsWith("/ready")) return { readyPath: modelsPath, readyText: '"id"' };
  const segments = path.split("/").map((segment) => asUrlPath(decodeURIComponent(segment)));
  return { readyPath: segments.join("/"), readyText: "" };
}

function saltedRoutesOf(graph: GraphPlan): string[] {
  if (!takesCacheSalt(graph)) return [];
  // Dynamo's frontend has the salt only for text. vLLM's own server has it for embeddings too.
  return modelRoutesOf(graph).filter((path) => (graph.dynamo ? writingRoutes.has(path) : path !== countTokensPath));
}

const graphPolicy = (graph: GraphPlan, namespace: string): GraphPolicy => ({
  name: graph.name,
  host: `${liveServiceName(graph.name)}.${namespace}.svc`,
  port: httpPort,
  weight: weightOf(graph),
  models: namesOf(graph),
  routes: modelRoutesOf(graph),
  saltedRoutes: saltedRoutesOf(graph),
  dynamo: graph.dynamo && readinessOf(graph),
  sleeps: canSleep(graph),
  capacity: capacityOf(graph),
});

function teamPolicy(name: string, team: TeamSettings, models: ModelPolicy[]): TeamPolicy {
  const listed = new Set<string | undefined>(team.models);
  const indexes = models.flatMap(({ name, aliasOf }, index) =>
    listed.has(name) || listed.has(aliasOf) ? [index] : [],
  );
  return {
    name,
    keys: [...team.apiKeys, ...Object.keys(team.secretKeys ?? {})].sort(),
    models: team.models && indexes,
    priority: team.priority ?? 0,
    requestsPerMinute: team.requestsPerMinute,
    concurrentRequests: team.concurrentRequests,
    tokensPerDay: team.tokensPerDay,
  };
}

export function policyOf(endpoint: EndpointPlan, site: Site): Policy {
  const { settings, aliases, teams } = endpoint;
  const graphs = new Set(endpoint.models.flatMap((model) => model.graphs.map(({ graph }) => graph)));
  const models: ModelPolicy[] = [
    ...endpoint.models.map(({ name }) => ({ name })),
    ...aliases.map(({ name, servedName }) => ({ name, aliasOf: servedName })),
  ];
  return {
    site,
    replicas: settings.replicas,
    wakeSeconds: seconds(settings.wakeTimeout),
    queueSeconds: seconds(settings.queueTimeout),
    corsOrigins: settings.corsOrigins,
    graphs: [...graphs].map((graph) => graphPolicy(graph, site.namespace)),
    models,
    teams: sortedEntries(teams).map(([name, team]) => teamPolicy(name, team, models)),
  };
}
