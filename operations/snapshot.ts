// One look at a cluster, for `pulumi up` and for `tandem status`. It takes as many requests for a hundred graphs as for one.
import { collectionPathOf, type KubernetesObject, pathOf, reference } from "../plan/reconcile/objects.ts";
import type { Snapshot } from "../plan/reconcile/snapshot.ts";
import { type Api, ApiError } from "../release/api.ts";
import { label } from "../release/contract.ts";
import { kubernetesCluster } from "../release/kubernetes.ts";

const ofTandem = `${label.partOf}=tandem`;

/** Gives `null` for what does not exist, and nothing for what the user may not read, as Secrets often are. */
async function ifAllowed<Value>(answer: Promise<Value>): Promise<Value | null | undefined> {
  try {
    return await answer;
  } catch (error) {
    if (error instanceof ApiError && error.status === 404) return null;
    if (error instanceof ApiError && error.status === 403) return undefined;
    throw error;
  }
}

/** Adds the objects that have the kind and the namespace of `like`. By default, only Tandem's. */
export async function addList(snapshot: Snapshot, api: Api, like: KubernetesObject, labelSelector = ofTandem) {
  const text = await ifAllowed(api("GET", `${collectionPathOf(like)}?${new URLSearchParams({ labelSelector })}`));
  const { items = [] } = JSON.parse(text ?? "{}") as { items?: KubernetesObject[] };
  for (const item of items) {
    // The items of a list do not state their kind.
    const { apiVersion, kind } = like;
    const object = { ...item, apiVersion, kind, metadata: { ...item.metadata, namespace: like.metadata.namespace } };
    snapshot.objects.set(pathOf(object), object);
  }
}

/** Adds what an API path gives. */
export async function addPath(snapshot: Snapshot, api: Api, path: string): Promise<void> {
  const text = await ifAllowed(api("GET", path));
  if (text !== undefined) snapshot.objects.set(path, text === null ? null : (JSON.parse(text) as KubernetesObject));
}

/** The namespace's workloads, pods, Services and Jobs. It reads no Secret. */
export async function takeSnapshot(api: Api, namespace: string): Promise<Snapshot> {
  const snapshot: Snapshot = { time: new Date().toISOString(), objects: new Map() };
  const kinds = [
    reference("apps/v1", "Deployment", "", namespace),
    reference("apps/v1", "StatefulSet", "", namespace),
    reference("batch/v1", "Job", "", namespace),
    reference("v1", "Service", "", namespace),
  ];
  const [observation] = await Promise.all([
    ifAllowed(kubernetesCluster(api, namespace, "").observe()),
    ...kinds.map((kind) => addList(snapshot, api, kind)),
  ]);
  return { ...snapshot, observation: observation ?? undefined };
}

/** Adds every node, and the pods of the stack's parts that belong to no generation, as far as the user may list them. */
export async function addNodes(snapshot: Snapshot, api: Api, namespace: string): Promise<void> {
  await Promise.all([
    addList(snapshot, api, reference("v1", "Node", ""), ""),
    addList(snapshot, api, reference("v1", "Pod", "", namespace), `${label.component} in (proxy,endpoint,etcd,nats)`),
  ]);
}

// Below this many objects of a kind, asking for each costs no more than a list, which may hold many others.
const worthAList = 3;

/** Adds these objects, as far as the snapshot lacks them. */
export async function addObjects(snapshot: Snapshot, api: Api, objects: KubernetesObject[]): Promise<void> {
  const lacking = () => objects.filter((object) => !snapshot.objects.has(pathOf(object)));
  const collections = [...Map.groupBy(lacking(), collectionPathOf).values()];
  const large = collections.filter(({ length }) => length >= worthAList);
  await Promise.all(large.map(([first]) => addList(snapshot, api, first as KubernetesObject)));
  // A list leaves out what is not Tandem's, and needs a right that a deployer may lack.
  await Promise.all(lacking().map((object) => addPath(snapshot, api, pathOf(object))));
}
