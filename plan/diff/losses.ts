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

/** Ends the sentence about a graph that stops. `planned` is that graph in the new plan, if it is still there. */
function whyStopped(planned: GraphPlan | undefined): string {
  if (!planned) return "and its address and API keys are deleted";
  return isParkedByHand(planned) ? "as it is parked" : "as its pool has no nodes";
}

function* graphLosses(
  { name, before, after, kind, effect }: GraphChange,
  next: Plan | undefined,
  quote: Quote,
): Iterable<string> {
  const graph = `Graph ${quote(name)}`;
  if (kind === "stopped") {
    const planned = next?.graphs.find((each) => each.name === name);
    yield `**Down:** ${graph} stops serving, ${whyStopped(planned)}.`;
  }
  if (!before || !after) return;
  if (effect === "downtime") yield `**Down:** the release of ${quote(name)} ${releaseEffects.downtime}.`;
  if (effect === "reduced") yield `**Slower:** the release of ${quote(name)} ${releaseEffects.reduced}.`;
  for (const { name: role, replicas } of after.roles) {
    const oldReplicas = before.roles.find((each) => each.name === role)?.replicas ?? 0;
    if (replicas < oldReplicas) {
      yield `**Less capacity:** ${quote(role)} of ${quote(name)} goes from ${oldReplicas} to ${replicas}.`;
    }
  }
  const oldContext = contextOf(before);
  const newContext = contextOf(after);
  if (newContext < oldContext) {
    const formerly = oldContext < Infinity ? `, and took ${grouped(oldContext)}` : "";
    yield `**Clients break:** ${graph} refuses requests of more than ${grouped(newContext)} tokens${formerly}.`;
  }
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
  // For a graph that runs and is removed, `graphLosses` has named the loss already.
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
const locationOf = ({ settings: { cluster } }: Plan) =>
  cluster.eks ? `EKS in ${cluster.eks.region}` : (cluster.context ?? "the current context");

function* eksLosses(before: EksSettings | undefined, after: EksSettings | undefined): Iterable<string> {
  if (!before) return;
  if (before.region !== after?.region) {
    yield "**Lost:** the EKS cluster is deleted, with everything in it.";
  } else if (networkOf(before) !== networkOf(after)) {
    yield "**Lost:** an EKS cluster cannot change its address ranges, so it has to be replaced, with everything in it.";
  }
}

function* stackLosses(old: Plan, next: Plan | undefined, quote: Quote): Iterable<string> {
  const before = old.settings;
  const after = next?.settings;
  yield* eksLosses(before.cluster.eks, after?.cluster.eks);
  if (next && locationOf(old) !== locationOf(next)) {
    yield `**Down:** the stack moves from ${quote(locationOf(old))} to ${quote(locationOf(next))}. Unless both are one cluster, destroy it first.`;
  }
  yield* storageChanges(old, next, quote);
  if (before.protect && !after?.protect) yield "**Unguarded:** the stack is no longer protected against deletion.";
  if (after?.ttl && !before.ttl) yield `**Expires:** the stack is destroyed ${quote(after.ttl)} after its last \`up\`.`;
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
