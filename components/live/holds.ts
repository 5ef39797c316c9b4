// Nothing that a live generation needs changes before that generation has gone. Pulumi deletes last, which sees to
// whole objects. These are the fields that it would change in place, before the release.
import { isDeepStrictEqual } from "node:util";
import { poolLabelValue } from "../../plan/names.ts";
import type { Plan } from "../../plan/types/stack.ts";
import type { Workload } from "../../release/cluster.ts";
import { formerPoolsNote, label } from "../../release/contract.ts";
import type { Tree } from "../../settings/merge.ts";
import { type LiveCluster, unseen } from "./live-cluster.ts";
import { asApplied, type KubernetesObject } from "./objects.ts";

export const securityLabel = "pod-security.kubernetes.io/enforce";
/** The pool that a node joins once the live generation has left it. */
const nextPoolLabel = "tandem/next-pool";
const levels = ["restricted", "baseline", "privileged"];

type Entries = Record<string, string>;

interface Workloads {
  /** Of the live generations that the plan replaces or removes. */
  outgoing: Workload[];
  staying: Workload[];
}

export interface Hold {
  /** The inputs that it can change, for `ignoreChanges`. */
  paths: string[];
  /** The values in question, of the declared object or of the one in the cluster. */
  read(object: KubernetesObject): Entries;
  /** The values to have while the outgoing generations last. */
  keep(declared: Entries, found: Entries, workloads: Workloads, namespace: string): Entries;
  write(object: KubernetesObject, values: Entries): KubernetesObject;
}

const ofLabels = (keys: string[], keep: Hold["keep"]): Hold => ({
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

const securityLevel = ofLabels([securityLabel], (declared, found) =>
  levels.indexOf(found[securityLabel] ?? "") > levels.indexOf(declared[securityLabel] ?? "") ? found : declared,
);

// The label also keeps the old pool's device plugin on the node.
const poolLabel = ofLabels([label.pool, nextPoolLabel], (declared, found, { outgoing, staying }, namespace) => {
  const [was = "", is = ""] = [found[label.pool], declared[label.pool]];
  const uses = (value: string) => (each: Workload) => each.pool && poolLabelValue(namespace, each.pool) === value;
  // Workloads that were made before the hold could not use a held node.
  const blocked = found[nextPoolLabel] !== is && staying.some(uses(is));
  return was !== is && outgoing.some(uses(was)) && !blocked ? { [label.pool]: was, [nextPoolLabel]: is } : declared;
});

export function holdOn({ kind, metadata }: KubernetesObject, { names }: Plan): Hold | undefined {
  if (kind === "Secret") return metadata.name === names.secrets ? secretEntries : undefined;
  return kind === "Namespace" ? securityLevel : kind === "Node" ? poolLabel : undefined;
}

/** The values that an object must have now. A removed graph counts until the releases are over, as it may return. */
export async function heldValues(
  live: LiveCluster,
  hold: Hold,
  [declared, found]: [KubernetesObject, KubernetesObject],
  released: boolean,
): Promise<Entries> {
  const [wanted, present] = [hold.read(declared), hold.read(found)];
  const seen = isDeepStrictEqual(wanted, present) || live.stackGraphs.length === 0 ? unseen : await live.observe();
  if (seen === unseen) return wanted;
  const isPlanned = ({ graph, generation }: Workload) =>
    live.plan.graphs.some((each) => each.name === graph && each.generation === generation && !each.parked);
  const serving = seen.workloads.filter(
    ({ graph, generation, owner }) => owner === live.plan.owner && seen.routes.get(graph)?.generation === generation,
  );
  const outgoing = serving.filter((each) => !isPlanned(each) && (!released || live.stackGraphs.includes(each.graph)));
  if (outgoing.length === 0) return wanted;
  return hold.keep(wanted, present, { outgoing, staying: serving.filter(isPlanned) }, live.plan.namespace);
}

interface Placed {
  nodeSelector?: Entries;
  affinity?: {
    nodeAffinity?: {
      requiredDuringSchedulingIgnoredDuringExecution?: { nodeSelectorTerms: { matchExpressions?: Tree[] }[] };
    };
  };
}

/** The earlier names of the pool of a workload that is about to be made, where nodes are held under them. */
async function formerPoolsOf(live: LiveCluster, { metadata }: KubernetesObject): Promise<string | undefined> {
  const { namespace } = live.plan;
  const pool = metadata.labels?.[label.pool];
  if (!pool || !(await live.wasDeployed)) return undefined;
  const heading = `${nextPoolLabel}=${poolLabelValue(namespace, pool)}`;
  const nodes = await live.list({ apiVersion: "v1", kind: "Node", metadata: { name: "" } }, heading);
  // A label's value ends with the pool's name.
  const names = Array.isArray(nodes) ? nodes.map((node) => node.metadata.labels?.[label.pool]?.split(".").at(-1)) : [];
  return [...new Set(names)].join() || undefined;
}

/** Lets a new generation's workload use the nodes that are held for the old one. It keeps that right for life. */
export async function admitToHeldNodes(
  live: LiveCluster,
  declared: KubernetesObject,
  found: KubernetesObject | undefined,
): Promise<KubernetesObject> {
  if (!declared.metadata.labels?.[label.role] || declared.apiVersion !== "apps/v1") return declared;
  const former = found ? found.metadata.annotations?.[formerPoolsNote] : await formerPoolsOf(live, declared);
  if (!former) return declared;
  const admitted = structuredClone(declared);
  const pod = (admitted.spec as { template: { spec: Placed } }).template.spec;
  const { [label.pool]: value, ...nodeSelector } = pod.nodeSelector ?? {};
  const nodeAffinity = pod.affinity?.nodeAffinity;
  const own = nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms ?? [{}];
  const nodeSelectorTerms = own.flatMap((term) =>
    [label.pool, nextPoolLabel].map((key) => ({
      ...term,
      matchExpressions: [...(term.matchExpressions ?? []), { key, operator: "In", values: [value] }],
    })),
  );
  pod.nodeSelector = nodeSelector;
  pod.affinity = {
    ...pod.affinity,
    nodeAffinity: { ...nodeAffinity, requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } },
  };
  admitted.metadata.annotations = { ...admitted.metadata.annotations, [formerPoolsNote]: former };
  return admitted;
}
