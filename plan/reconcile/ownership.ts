// Tandem adopts, overwrites and deletes only what this very stack made.
import { label } from "../../release/contract.ts";
import { type Finding, refusal } from "../../settings/finding.ts";
import { suggestion } from "../../settings/nearest.ts";
import { poolLabelValue } from "../names.ts";
import type { Plan } from "../types/stack.ts";
import { differencesByValue, writersOf } from "./drift.ts";
import { fieldManagerOf, isLabelled, isPulumi, mark } from "./marks.ts";
import { annotationOf, asApplied, type KubernetesObject, labelOf, titleOf } from "./objects.ts";
import { existing, lookUp, objectsOfKind } from "./snapshot.ts";
import type { Comparison, Declared } from "./types.ts";

const managersOf = ({ metadata }: KubernetesObject) => metadata.managedFields ?? [];

function foreignNamespace(name: string, plan: Plan): Finding {
  const refuseAt = (path: string, remedy: string) =>
    refusal("foreign-namespace", path, `Namespace ${name} exists, and Tandem did not make it. ${remedy}`);
  if (name === plan.namespace) return refuseAt("namespace", "Set existingNamespace: true, or choose another.");
  if (name === plan.names.pluginNamespace)
    return refuseAt("namespace", "The plugins need it. Choose another namespace.");
  const remedy = "If KEDA runs there, set autoscaler.install: false. Otherwise choose another.";
  return refuseAt("autoscaler.namespace", remedy);
}

const remediesByKind: Record<string, string> = {
  PersistentVolumeClaim: "Remove cache.size to use it as it is, or give cache.claim another name.",
  CustomResourceDefinition: "Set installDiscoveryCrd: false.",
  DeviceClass: "Set the pool's installPlugins: false.",
};

/** For an object without Tandem's label, which the provider would adopt in silence. */
function foreignObject({ plan, stack }: Comparison, declared: KubernetesObject, found: KubernetesObject): Finding[] {
  if (annotationOf(found, mark.owner) === stack) return [];
  if (declared.kind === "Namespace") return [foreignNamespace(declared.metadata.name, plan)];
  const hasLostLabel =
    managersOf(found).some(({ manager }) => manager === fieldManagerOf(stack)) && !annotationOf(found, mark.handedOver);
  const isTandems = isLabelled(declared) ? hasLostLabel : managersOf(found).some(isPulumi);
  if (isTandems) return [];
  const remedy = remediesByKind[declared.kind] ?? "Delete it, or give the graph or the namespace another name.";
  const message = `${titleOf(declared)} exists, and Tandem did not make it. This stack would overwrite it, and might delete it. ${remedy}`;
  return [refusal("foreign-object", "namespace", message)];
}

const otherStack = (path: string, message: string) =>
  refusal(
    "other-stack",
    path,
    `${message} If that stack is gone, or is this one under an earlier name, run up once with allow: [other-stack].`,
  );

/** The stack that has an object, as a message names it; or nothing, where that is this one. */
function otherOwner({ stack, snapshot }: Comparison, found: KubernetesObject): string | undefined {
  const owner = annotationOf(found, mark.owner);
  if (owner) return owner === stack ? undefined : `Stack ${owner}`;
  // Tandem 0.1.0 named the owner only on namespaces, and left a digest of that name on everything else.
  const manager = annotationOf(found, mark.fieldManager);
  if (!manager || manager === fieldManagerOf(stack)) return undefined;
  const stacks = objectsOfKind(snapshot, "Namespace").map((each) => annotationOf(each, mark.owner) ?? "");
  const named = stacks.find((each) => fieldManagerOf(each) === manager);
  return named ? `Stack ${named}` : "Another stack";
}

/** A namespace or KEDA that a destroyed stack has left is free to take. Its owner's other objects say if it lives. */
function livingOwner(comparison: Comparison, { retained }: Declared, found: KubernetesObject): string | undefined {
  const owner = otherOwner(comparison, found);
  if (!owner || !retained || !annotationOf(found, mark.owner)) return owner;
  if (found.metadata.name !== comparison.plan.namespace) return undefined;
  const workloads = ["Deployment", "StatefulSet"].flatMap((kind) =>
    objectsOfKind(comparison.snapshot, kind, found.metadata.name),
  );
  return workloads.some((each) => otherOwner(comparison, each) === owner) ? owner : undefined;
}

function takenObject(comparison: Comparison, declared: Declared, found: KubernetesObject): Finding[] {
  const owner = livingOwner(comparison, declared, found);
  if (!owner) return [];
  const { namespace, names } = comparison.plan;
  const place = found.kind === "Namespace" ? found.metadata.name : found.metadata.namespace;
  if (place === namespace || place === names.pluginNamespace || found.metadata.name.endsWith(`.${namespace}`)) {
    const message = `${owner} runs in namespace ${namespace}. Give this stack a namespace of its own; it can still borrow that stack's pools.`;
    return [otherStack("namespace", message)];
  }
  const message = `${owner} has installed the cluster's KEDA, which every stack can use. Set autoscaler.install: false here.`;
  return [otherStack("autoscaler.install", message)];
}

/** The stack whose pool a node is in, unless that is this one. A label that somebody set by hand is only drift. */
function otherOwnerOfNode(comparison: Comparison, node: KubernetesObject, namespace: string): string | undefined {
  const { plan, stack, snapshot } = comparison;
  if (annotationOf(node, mark.owner)) return otherOwner(comparison, node);
  const writers = writersOf(node, "labels", label.pool).filter(isPulumi);
  if (writers.length === 0 || writers.some(({ manager }) => manager === fieldManagerOf(stack))) return undefined;
  const pool = labelOf(node, label.pool)?.split(".").at(-1) ?? "";
  if (labelOf(node, label.pool) === poolLabelValue(plan.namespace, pool)) return undefined;
  const ownersNamespace = objectsOfKind(snapshot, "Namespace").find(({ metadata }) => metadata.name === namespace);
  return ownersNamespace ? otherOwner(comparison, ownersNamespace) : "Another stack";
}

function nodeFindings(comparison: Comparison, declared: KubernetesObject): Finding[] {
  const { plan, snapshot } = comparison;
  const { name } = declared.metadata;
  const path = `pools.${plan.pools.find(({ nodesToLabel }) => nodesToLabel.includes(name))?.name}.nodes`;
  const found = lookUp(snapshot, declared);
  if (found === "unseen") return [];
  // Labelling a node that does not exist would create an empty one, which no destroy removes.
  if (found === "missing") {
    const known = objectsOfKind(snapshot, "Node").map(({ metadata }) => metadata.name);
    return [refusal("unknown-node", path, `The cluster has no node ${name}. ${suggestion(name, known)}`)];
  }
  const [namespace = "", pool] = labelOf(found, label.pool)?.split(".") ?? [];
  const owner = otherOwnerOfNode(comparison, found, namespace);
  if (!owner) return [];
  const message = `${owner} has node ${name} in its pool ${pool}. To share its cards, give this stack a pool named ${pool} with borrow: { from: ${namespace}, cards: COUNT } in place of nodes.`;
  return [otherStack(path, message)];
}

/**
 * etcd and NATS, and every worker, read their credentials once. Where Pulumi has written others than this state holds,
 * they come from a state that is lost, and to replace them would lock out each pod as it restarts.
 */
function lostState({ plan }: Comparison, { object, hasUnknowns }: Declared, found: KubernetesObject): Finding[] {
  if (object.kind !== "Secret" || ![plan.etcdName, plan.natsName].includes(object.metadata.name)) return [];
  const isEditedByHand = managersOf(found).some((entry) => !isPulumi(entry) && entry.fieldsV1?.["f:data"]);
  const differs = hasUnknowns || differencesByValue(asApplied(object).data, found.data).some((each) => !each.isAbsent);
  if (!differs || isEditedByHand || !found.data) return [];
  const owned = "deployments,statefulsets,jobs,secrets";
  const message = `Namespace ${plan.namespace} runs this stack with credentials that Pulumi's state does not hold, as after pulumi stack rm. Bring that state back with pulumi stack import. Or stop what it left, and run up again: kubectl delete ${owned} --namespace ${plan.namespace} --selector ${label.partOf}=tandem`;
  return [refusal("lost-state", "namespace", message)];
}

export function ownershipFindings(comparison: Comparison, declared: Declared): Finding[] {
  const { object } = declared;
  if (object.kind === "Node") return nodeFindings(comparison, object);
  const found = existing(comparison.snapshot, object);
  if (!found) return [];
  if (!isLabelled(found)) return foreignObject(comparison, object, found);
  const taken = takenObject(comparison, declared, found);
  return taken.length > 0 ? taken : lostState(comparison, declared, found);
}
