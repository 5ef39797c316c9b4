// What the endpoint's Lua knows of a stack, as a Lua module. It holds no key.
import { apiPaths } from "../../release/gate-spec.ts";
import type { TeamSettings } from "../../settings/endpoint/schema.ts";
import { isTree } from "../../settings/merge.ts";
import { seconds } from "../../settings/values.ts";
import { namesOf } from "../engines/served-apis.ts";
import { digest, sortedEntries } from "../names.ts";
import { canSleep } from "../roles/sizes.ts";
import type { EndpointPlan, ServedModel } from "../types/endpoint.ts";
import type { GraphPlan } from "../types/graphs.ts";
import { bodyBytes, endpointFolders, pollSeconds } from "./contract.ts";
import { weightOf } from "./index.ts";
import { refusals } from "./refusals.ts";

function toLua(value: unknown): string {
  if (typeof value === "string")
    return `"${value.replace(/[^ !#-[\]-~]+/g, (run) => [...Buffer.from(run)].map((byte) => `\\${String(byte).padStart(3, "0")}`).join(""))}"`;
  if (Array.isArray(value)) return `{ ${value.map(toLua).join(", ")} }`;
  if (!isTree(value)) return String(value);
  const members = sortedEntries(value).filter(([, inner]) => inner !== undefined);
  return `{ ${members.map(([key, inner]) => `[${toLua(key)}] = ${toLua(inner)}`).join(", ")} }`;
}

const setOf = (names: string[]) => Object.fromEntries(names.map((name) => [name, true]));

export const backendOf = ({ name }: ServedModel): string => `model-${digest(name)}`;

export const endsTls = ({ settings: { expose } }: EndpointPlan): string | undefined =>
  expose?.type === "LoadBalancer" ? expose.tlsSecret : undefined;

/** OpenAI's routes that take a model. A graph's others, such as a switch of model, are for its own address. */
const routesOf = ({ routes }: GraphPlan) => routes.filter((path) => !path.startsWith("/v1/models"));

/** The routes that the gate has seen answer, so that a 404 on them means that the workers have gone. */
function provenRoutes({ gate }: GraphPlan): string[] {
  if (gate?.kind !== "model") return gate ? [gate.path] : [];
  return (gate.apis ?? (["chat", "completions"] as const)).map((api) => apiPaths[api]);
}

// Enough for a health check to see a graph return after a release.
const graceSeconds = 3;

function modelPolicy(model: ServedModel, { settings }: EndpointPlan) {
  const graphs = model.graphs.map(({ graph }) => graph);
  const sleeps = graphs.some((graph) => canSleep(graph) && weightOf(graph) > 0);
  const proven = graphs.filter(({ dynamo }) => dynamo).flatMap(provenRoutes);
  return {
    backend: backendOf(model),
    routes: Object.fromEntries(graphs.flatMap(routesOf).map((path) => [path, proven.includes(path) ? "proven" : true])),
    entry: JSON.stringify({ id: model.name, object: "model", created: 0, owned_by: "tandem" }),
    label: model.name.replace(/["\\]/g, "\\$&"),
    waitSeconds: sleeps
      ? seconds(settings.wakeTimeout)
      : graphs.every((graph) => weightOf(graph) === 0)
        ? 0
        : graceSeconds,
    retrySeconds: sleeps ? 30 : 5,
  };
}

function teamPolicy(team: TeamSettings, replicas: number) {
  const shareOf = (limit: number | undefined) => limit && Math.ceil(limit / replicas);
  const { models, requestsPerMinute, concurrentRequests, tokensPerDay } = team;
  return {
    models: models && setOf(models),
    requestsPerMinute: shareOf(requestsPerMinute),
    concurrentRequests: shareOf(concurrentRequests),
    tokensPerDay: shareOf(tokensPerDay),
    spread: (replicas > 1 && Boolean(requestsPerMinute ?? concurrentRequests ?? tokensPerDay)) || undefined,
  };
}

export function policyOf(
  endpoint: EndpointPlan,
  folders: Record<keyof typeof endpointFolders, string> = endpointFolders,
): string {
  const graphs = [...new Set(endpoint.models.flatMap((model) => model.graphs.map(({ graph }) => graph)))];
  const policy = {
    teams: Object.fromEntries(
      Object.entries(endpoint.teams).map(([name, team]) => [name, teamPolicy(team, endpoint.settings.replicas)]),
    ),
    models: Object.fromEntries(endpoint.models.map((model) => [model.name, modelPolicy(model, endpoint)])),
    routes: setOf(graphs.flatMap(routesOf)),
    // A graph that takes no request is wanted by none.
    sleepers: Object.fromEntries(
      graphs.filter(canSleep).map((graph) => [graph.name, weightOf(graph) > 0 ? namesOf(graph) : []]),
    ),
    rememberSeconds: 2 * pollSeconds + 1,
    largestBody: bodyBytes.largest,
    smallBody: bodyBytes.small,
    bodyRoom: bodyBytes.room,
    refusals,
    certificate: endsTls(endpoint) && { name: "@/tls", crt: `${folders.tls}/tls.crt`, key: `${folders.tls}/tls.key` },
  };
  return `return {\n${Object.entries(policy)
    .flatMap(([key, value]) => (value ? `  ${key} = ${toLua(value)},\n` : []))
    .join("")}}\n`;
}
