// What a change takes down or deletes. Each check is a small function; names reach the text only through `quote`.
import type { EksSettings } from "../../settings/eks/schema.ts";
import { createdVpc } from "../eks/cluster.ts";
import { namesOf } from "../engines/served-apis.ts";
import { releaseEffects } from "../graphs/describe.ts";
import { contextOf } from "../graphs/gate.ts";
import { isParkedByHand } from "../roles/sizes.ts";
import type { GraphPlan } from "../types/graphs.ts";
import type { Plan } from "../types/stack.ts";
import { grouped } from "../words.ts";
import { endpointLosses, lostAddress } from "./endpoint.ts";
import type { GraphChange } from "./graphs.ts";
import { nodeLosses } from "./nodes.ts";
import { storageChanges } from "./storage.ts";
import type { Quote } from "./types.ts";

function* graphLosses(
  { name, before, after, kind, effect }: GraphChange,
  next: Plan | undefined,
  quote: Quote,
): Iterable<string> {
  const graph = `Graph ${quote(name)}`;
  if (kind === "stopped") {
    const parked = next?.graphs.find((each) => each.name === name);
    const why = parked && `, as ${isParkedByHand(parked) ? "it is parked" : "its pool has no nodes"}`;
    yield `**Down:** ${graph} stops serving${why ?? ", and its address and API keys are deleted"}.`;
  }
  if (!before || !after) return;
  if (effect === "downtime") yield `**Down:** the release of ${quote(name)} ${releaseEffects.downtime}.`;
  if (effect === "reduced") yield `**Slower:** the release of ${quote(name)} ${releaseEffects.reduced}.`;
  for (const { name: role, replicas } of after.roles) {
    const was = before.roles.find((each) => each.name === role)?.replicas ?? 0;
    if (replicas < was) yield `**Less capacity:** ${quote(role)} of ${quote(name)} goes from ${was} to ${replicas}.`;
  }
  const [took, takes] = [contextOf(before), contextOf(after)];
  if (takes < took)
    yield `**Clients break:** ${graph} refuses requests of more than ${grouped(takes)} tokens${took < Infinity ? `, and took ${grouped(took)}` : ""}.`;
  const served = namesOf(after);
  for (const model of namesOf(before).filter((each) => !served.includes(each))) {
    yield `**Clients break:** ${graph} no longer answers for the model ${quote(model)}.`;
  }
}

/** A parked graph keeps its address and keys, and so can lose them. */
function* accessLosses(before: GraphPlan, next: Plan | undefined, quote: Quote): Iterable<string> {
  const { name, gate, parked, settings } = before;
  const graph = `Graph ${quote(name)}`;
  const after = next?.graphs.find((each) => each.name === name);
  // For a graph that runs and is removed, this has been said.
  if (!gate || (!after && !parked)) return;
  if (!after?.gate) {
    yield `**Clients break:** ${graph} loses its address and API keys.`;
    return;
  }
  for (const key of settings.apiKeys.filter((each) => !after.settings.apiKeys.includes(each))) {
    yield `**Clients break:** the API key ${quote(key)} of ${quote(name)} is revoked.`;
  }
  const address = lostAddress(settings.expose, after.settings.expose);
  if (address) yield `**Clients break:** ${graph} loses its public address, ${quote(address)}.`;
}

const networkOf = (eks: EksSettings) => `${createdVpc(eks)} ${eks.serviceCidr}`;
const homeOf = ({ settings: { cluster } }: Plan) =>
  cluster.eks ? `EKS in ${cluster.eks.region}` : (cluster.context ?? "the current context");

function* stackLosses(old: Plan, next: Plan | undefined, quote: Quote): Iterable<string> {
  const [was, is] = [old.settings, next?.settings];
  if (was.cluster.eks && was.cluster.eks.region !== is?.cluster.eks?.region)
    yield "**Lost:** the EKS cluster is deleted, with everything in it.";
  else if (was.cluster.eks && is?.cluster.eks && networkOf(was.cluster.eks) !== networkOf(is.cluster.eks))
    yield "**Lost:** an EKS cluster cannot change its address ranges, so it has to be replaced, with everything in it.";
  const moved = next && homeOf(old) !== homeOf(next);
  if (moved)
    yield `**Down:** the stack moves from ${quote(homeOf(old))} to ${quote(homeOf(next))}. Unless both are one cluster, destroy it first.`;
  yield* storageChanges(old, next, quote);
  if (was.protect && !is?.protect) yield "**Unguarded:** the stack is no longer protected against deletion.";
  if (is?.ttl && !was.ttl) yield `**Expires:** the stack is destroyed ${quote(is.ttl)} after its last \`up\`.`;
}

/** What a protected stack has a guard for. Pulumi refuses to drop one, also in the `up` that ends the protection. */
const guardedParts = ({ namespace, settings: { cache }, graphs, endpoint }: Plan, quote: Quote): string[] => [
  `namespace ${quote(namespace)}`,
  ...(cache?.claim && cache.size ? [`the model cache ${quote(cache.claim)}`] : []),
  ...(endpoint ? ["the endpoint"] : []),
  ...(endpoint?.settings.expose?.type === "LoadBalancer" ? ["the endpoint's load balancer"] : []),
  ...graphs.flatMap(({ name, settings: { expose } }) => [
    `graph ${quote(name)}`,
    ...(expose?.type === "LoadBalancer" ? [`the load balancer of ${quote(name)}`] : []),
  ]),
];

function protection(old: Plan, next: Plan | undefined, quote: Quote): string[] {
  const kept = next ? guardedParts(next, quote) : [];
  const dropped = old.settings.protect ? guardedParts(old, quote).filter((part) => !kept.includes(part)) : [];
  const remedy = `First set ${quote("protect")} to false, in an \`up\` of its own.`;
  return dropped.length > 0 ? [`**Protected:** Pulumi refuses to give up ${dropped.join(", ")}. ${remedy}`] : [];
}

export function lossesOf(old: Plan | undefined, next: Plan | undefined, graphs: GraphChange[], quote: Quote): string[] {
  if (!old) return [];
  return [
    ...protection(old, next, quote),
    ...stackLosses(old, next, quote),
    ...graphs.flatMap((change) => [...graphLosses(change, next, quote)]),
    ...old.graphs.flatMap((graph) => [...accessLosses(graph, next, quote)]),
    ...(old.endpoint ? endpointLosses(old.endpoint, next?.endpoint, quote) : []),
    ...(next ? nodeLosses(old, next, quote) : []),
  ];
}
