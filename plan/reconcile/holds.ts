// Nothing that a live generation needs changes before that generation has gone. Pulumi deletes last, which sees to
// whole objects. A hold covers the fields that Pulumi would change in place, before the release.
import { isDeepStrictEqual } from "node:util";
import type { Observation, Workload } from "../../release/cluster.ts";
import { formerPoolsNote, label } from "../../release/contract.ts";
import { poolLabelValue } from "../names.ts";
import { requiringOneOf } from "../pods/leaving-nodes.ts";
import type { PodTemplate } from "../types/pods.ts";
import type { Plan } from "../types/stack.ts";
import { annotationOf, asApplied, type KubernetesObject, labelOf, withAnnotations } from "./objects.ts";

export const securityLabel = "pod-security.kubernetes.io/enforce";
/** The pool that a node joins once the live generation has left it. */
const nextPoolLabel = "tandem/next-pool";
const securityLevels = ["restricted", "baseline", "privileged"];

type Entries = Record<string, string>;

/** The workloads of the stack's live generations. */
interface LiveWorkloads {
  /** Those that the plan replaces or removes. */
  outgoing: Workload[];
  staying: Workload[];
}

export interface Hold {
  /** The inputs that it can change, for `ignoreChanges`. */
  paths: string[];
  /** The values in question, of the declared object or of the one in the cluster. */
  read(object: KubernetesObject): Entries;
  /** The values to have while the outgoing generations last. */
  keep(declared: Entries, found: Entries, workloads: LiveWorkloads, namespace: string): Entries;
  write(object: KubernetesObject, values: Entries): KubernetesObject;
}

const holdLabels = (keys: string[], keep: Hold["keep"]): Hold => ({
  paths: keys.map((key) => `metadata.labels["${key}"]`),
  read: ({ metadata }) =>
    Object.fromEntries(Object.entries(metadata.labels ?? {}).filter(([key]) => keys.includes(key))),
  keep,
  write: (object, values) => ({
    ...object,
    metadata: { ...object.metadata, labels: { ...object.metadata.labels, ...values } },
  }),
});

const secretEntries: Hold = {
  paths: ["stringData", "data"],
  read: (object) => (asApplied(object).data ?? {}) as Entries,
  keep: (declared, found) => ({ ...found, ...declared }),
  write: ({ stringData, ...object }, data) => ({ ...(object as KubernetesObject), data }),
};

const securityLevel = holdLabels([securityLabel], (declared, found) => {
  const laxness = (labels: Entries) => securityLevels.indexOf(labels[securityLabel] ?? "");
  return laxness(found) > laxness(declared) ? found : declared;
});

// The label also keeps the old pool's device plugin on the node.
const poolLabel = holdLabels([label.pool, nextPoolLabel], (declared, found, { outgoing, staying }, namespace) => {
  const oldPool = found[label.pool] ?? "";
  const newPool = declared[label.pool] ?? "";
  const isIn = (value: string) => (each: Workload) => each.pool && poolLabelValue(namespace, each.pool) === value;
  // Workloads that were made before the hold could not use a held node.
  const wouldStarveOthers = found[nextPoolLabel] !== newPool && staying.some(isIn(newPool));
  const isNeeded = oldPool !== newPool && outgoing.some(isIn(oldPool));
  return isNeeded && !wouldStarveOthers ? { [label.pool]: oldPool, [nextPoolLabel]: newPool } : declared;
});

export function holdOn({ kind, metadata }: KubernetesObject, { names }: Plan): Hold | undefined {
  if (kind === "Secret" && metadata.name === names.secrets) return secretEntries;
  if (kind === "Namespace") return securityLevel;
  if (kind === "Node") return poolLabel;
  return undefined;
}

function liveWorkloads(plan: Plan, { workloads, routes }: Observation): LiveWorkloads {
  const isPlanned = ({ graph, generation }: Workload) =>
    plan.graphs.some((each) => each.name === graph && each.generation === generation && !each.parked);
  const live = workloads.filter(
    ({ graph, generation, owner }) => owner === plan.owner && routes.get(graph)?.generation === generation,
  );
  return { outgoing: live.filter((each) => !isPlanned(each)), staying: live.filter(isPlanned) };
}

/** The declared object with the values that the outgoing generations need; or itself, where they need no others. */
export function withHeldValues(
  plan: Plan,
  observation: Observation | undefined,
  declared: KubernetesObject,
  found: KubernetesObject,
): KubernetesObject {
  const hold = holdOn(declared, plan);
  // With no release in this `up`, nothing would end the hold.
  if (!hold || !observation || plan.graphs.every(({ parked }) => parked)) return declared;
  const workloads = liveWorkloads(plan, observation);
  if (workloads.outgoing.length === 0) return declared;
  const wanted = hold.read(declared);
  const held = hold.keep(wanted, hold.read(found), workloads, plan.namespace);
  return isDeepStrictEqual(held, wanted) ? declared : hold.write(declared, held);
}

/** The earlier names of a workload's pool, under which some of its nodes are held. */
function formerPoolsOf(workload: KubernetesObject, nodes: KubernetesObject[]): string {
  const pool = labelOf(workload, label.pool);
  if (!pool) return "";
  const destination = poolLabelValue(workload.metadata.namespace ?? "", pool);
  const held = nodes.filter((node) => labelOf(node, nextPoolLabel) === destination);
  // A label's value ends with the pool's name.
  const names = held.map((node) => labelOf(node, label.pool)?.split(".").at(-1));
  return [...new Set(names)].join();
}

/**
 * Lets a new generation's workload use the nodes that are held for the old one. It keeps that right for life, as a
 * change to its pod would restart it. `nodes` are as this `up` leaves them.
 */
export function admitToHeldNodes(
  declared: KubernetesObject,
  found: KubernetesObject | undefined,
  nodes: KubernetesObject[],
): KubernetesObject {
  if (declared.apiVersion !== "apps/v1" || !labelOf(declared, label.role)) return declared;
  const formerPools = found ? annotationOf(found, formerPoolsNote) : formerPoolsOf(declared, nodes);
  if (!formerPools) return declared;

  const admitted = structuredClone(declared);
  const { template } = admitted.spec as { template: PodTemplate };
  const { [label.pool]: pool = "", ...nodeSelector } = template.spec.nodeSelector ?? {};
  const inPool = [label.pool, nextPoolLabel].map((key) => ({ key, operator: "In" as const, values: [pool] }));
  template.spec = requiringOneOf({ ...template.spec, nodeSelector }, inPool);
  return withAnnotations(admitted, { [formerPoolsNote]: formerPools });
}
