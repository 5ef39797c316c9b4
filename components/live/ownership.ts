// Tandem adopts and deletes only what it made.
import * as pulumi from "@pulumi/pulumi";
import { digest } from "../../plan/names.ts";
import { installsAutoscaler } from "../../plan/scaling/scaled-objects.ts";
import type { Plan } from "../../plan/types/stack.ts";
import { label } from "../../release/contract.ts";
import { type Finding, refusal } from "../../settings/finding.ts";
import { suggestion } from "../../settings/nearest.ts";
import { hasEngine } from "../engine.ts";
import { isPulumi, managerPrefix } from "./edits.ts";
import { type LiveCluster, unseen } from "./live-cluster.ts";
import { type KubernetesObject, pathOf, reference, titleOf } from "./objects.ts";

export const ownerKey = "tandem/stack";

const ownName = () => `${pulumi.getProject()}/${pulumi.getStack()}`;

/** A second stack that reaches for the same object conflicts on this field, and fails before it harms the first. */
export const ownerMark = (): Record<string, string> => ({ [ownerKey]: ownName() });

export const isAnotherStacks = ({ metadata }: KubernetesObject): boolean =>
  (metadata.annotations?.[ownerKey] ?? ownName()) !== ownName();

/** The provider's own is random, so the `up` after a killed one would conflict with what that one had applied. */
export const fieldManager = (): string => managerPrefix + digest(ownName());

export const isLabelled = ({ metadata }: KubernetesObject) => metadata.labels?.[label.partOf] === "tandem";
const managersOf = ({ metadata }: KubernetesObject) => metadata.managedFields ?? [];

function foreignNamespace({ metadata: { name, annotations } }: KubernetesObject, plan: Plan): Finding[] {
  const [path, remedy] =
    name === plan.namespace
      ? ["namespace", "Set existingNamespace: true, or choose another."]
      : name === plan.names.pluginNamespace
        ? ["namespace", "The plugins need it. Choose another namespace."]
        : ["autoscaler.namespace", "If KEDA runs there, set autoscaler.install: false. Otherwise choose another."];
  const message = `Namespace ${name} exists, and Tandem did not make it. ${remedy}`;
  return annotations?.[ownerKey] ? [] : [refusal("foreign-namespace", path, message)];
}

/** The provider would adopt it in silence. */
export function foreignObject(declared: KubernetesObject, found: KubernetesObject, plan: Plan): Finding[] {
  // Nodes are never Tandem's.
  if (declared.kind === "Node" || isLabelled(found)) return [];
  if (declared.kind === "Namespace") return foreignNamespace(found, plan);
  const byUs = managersOf(found).some((each) =>
    isLabelled(declared)
      ? each.manager === fieldManager() && found.metadata.annotations?.[handedKey] === undefined
      : isPulumi(each),
  );
  const remedies: Record<string, string> = {
    PersistentVolumeClaim: "Remove cache.size to use it as it is, or give cache.claim another name.",
    CustomResourceDefinition: "Set installDiscoveryCrd: false.",
    DeviceClass: "Set the pool's installPlugins: false.",
  };
  const remedy = remedies[declared.kind] ?? "Delete it, or give the graph or the namespace another name.";
  const message = `${titleOf(declared)} exists, and Tandem did not make it. This stack would overwrite it, and might delete it. ${remedy}`;
  return byUs ? [] : [refusal("foreign-object", "namespace", message)];
}

/** Labelling a node that does not exist would create an empty one, which no destroy removes. */
export async function unknownNodes(live: LiveCluster): Promise<Finding[]> {
  const named = live.plan.pools.flatMap(({ name, nodesToLabel }) => nodesToLabel.map((node) => ({ pool: name, node })));
  const found = await Promise.all(named.map(({ node }) => live.get(reference("v1", "Node", node))));
  const missing = named.filter((_, index) => found[index] === undefined);
  const nodes = missing.length > 0 ? await live.list(reference("v1", "Node", "")) : [];
  const known = Array.isArray(nodes) ? nodes.map(({ metadata }) => metadata.name) : [];
  return missing.map(({ pool, node }) =>
    refusal("unknown-node", `pools.${pool}.nodes`, `The cluster has no node ${node}. ${suggestion(node, known)}`),
  );
}

/** Refuses a whole stack before anything is touched, where it names nodes that do not exist or namespaces that do. */
export async function checkNames(live: LiveCluster): Promise<void> {
  const { namespace, names, settings, pools } = live.plan;
  const namespaces = [
    ...(settings.existingNamespace ? [] : [namespace]),
    ...(pools.some(({ plugins }) => plugins.length > 0) ? [names.pluginNamespace] : []),
    ...(installsAutoscaler(live.plan) ? [settings.autoscaler.namespace] : []),
  ].map(async (name) => {
    const found = await live.get(reference("v1", "Namespace", name));
    return found && found !== unseen ? foreignObject(found, found, live.plan) : [];
  });
  await live.refuseUp((await Promise.all([unknownNodes(live), ...namespaces])).flat());
}

const handedKey = "tandem/handed-over";

/**
 * For an object that the settings now call somebody else's. Had the stack made it, Pulumi would delete it. Reading it
 * under the same name makes Pulumi forget it instead, and then it loses Tandem's marks.
 */
export async function handOver(
  live: LiveCluster,
  object: KubernetesObject,
  read: () => pulumi.CustomResource,
): Promise<void> {
  const [api, found] = await Promise.all([live.api, live.get(object)]);
  // Where only the provider can see the cluster, the object may be the stack's.
  if (!api && hasEngine() && !pulumi.runtime.isDryRun()) read();
  if (!api || !found || found === unseen || !(isLabelled(found) || managersOf(found).some(isPulumi))) return;
  read().id.apply(async () => {
    if (pulumi.runtime.isDryRun() || !isLabelled(found) || isAnotherStacks(found)) return;
    const metadata = {
      labels: { [label.partOf]: null, "app.kubernetes.io/managed-by": null },
      annotations: { [ownerKey]: null, [handedKey]: ownName() },
    };
    await api("PATCH", pathOf(object), { metadata });
  });
}
