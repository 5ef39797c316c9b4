// What deleting a namespace would take with it. Every kind that the cluster serves is listed, custom resources too.
import type { V1APIGroupList, V1APIResourceList, V1ObjectMeta } from "@kubernetes/client-node";
import type { Api } from "../../release/api.ts";
import { label } from "../../release/contract.ts";
import { fieldManagerOf } from "../../plan/reconcile/marks.ts";

interface Kind {
  /** Such as `/api/v1` or `/apis/apps/v1`. */
  root: string;
  group: string;
  kind: string;
  plural: string;
}

interface Item extends Kind {
  metadata: V1ObjectMeta;
}

/** What Kubernetes and Istio put in every namespace of a user's. */
const standardObjects = ["ServiceAccount default", "ConfigMap kube-root-ca.crt", "ConfigMap istio-ca-root-cert"];

/** On any other cluster, a user may well have chosen these names. */
const openShiftObjects = [
  "ServiceAccount builder",
  "ServiceAccount deployer",
  "ServiceAccount pipeline",
  "ConfigMap openshift-service-ca.crt",
  "RoleBinding system:deployers",
  "RoleBinding system:image-builders",
  "RoleBinding system:image-pullers",
];

/** OpenShift's pull secrets have random names, and this annotation. */
const pullSecretKey = "openshift.io/internal-registry-auth-token.service-account";

/** Nobody keeps things of their own in all of these, so what they all hold is there by a controller's doing. */
const bareNamespaces = ["kube-node-lease", "kube-public", "default"];

/** These make a namespace worth keeping whoever made them: a claim holds data, and KEDA serves every stack. */
const isPrecious = ({ kind, metadata }: Item) =>
  kind === "PersistentVolumeClaim" || (kind === "Deployment" && metadata.name === "keda-operator");

const titleOf = ({ kind, metadata }: Item) => `${kind} ${metadata.name}`;
const groupOf = (apiVersion: string) => (apiVersion.includes("/") ? apiVersion.replace(/\/.*/, "") : "");

async function read<T>(api: Api, path: string, what: string): Promise<T> {
  const body = await api("GET", path).catch(({ status }: { status?: number }) => {
    throw new Error(`${what} could not be listed (${status ?? "no answer"})`);
  });
  return JSON.parse(body) as T;
}

/** A kind that cannot be deleted is only a view, such as PodMetrics. */
async function namespacedKinds(api: Api): Promise<Kind[]> {
  const { groups } = await read<V1APIGroupList>(api, "/apis", "the cluster's API groups");
  // A kind may be served in only one version of its group.
  const apiVersions = ["v1", ...groups.flatMap(({ versions }) => versions.map(({ groupVersion }) => groupVersion))];
  const lists = apiVersions.map(async (apiVersion) => {
    const root = apiVersion === "v1" ? "/api/v1" : `/apis/${apiVersion}`;
    const { resources } = await read<V1APIResourceList>(api, root, `the kinds of ${apiVersion}`);
    return resources
      .filter(({ name, namespaced, verbs }) => namespaced && !name.includes("/") && verbs.includes("delete"))
      .map(({ name, kind }) => ({ root, group: groupOf(apiVersion), kind, plural: name }));
  });
  const all = (await Promise.all(lists)).flat();
  return all.filter((kind) => kind === all.find(({ group, plural }) => group === kind.group && plural === kind.plural));
}

async function itemsOf(api: Api, namespace: string, kind: Kind): Promise<Item[]> {
  if (kind.kind === "Event" && ["", "events.k8s.io"].includes(kind.group)) return [];
  const path = `${kind.root}/namespaces/${namespace}/${kind.plural}`;
  const { items } = await read<{ items: { metadata: V1ObjectMeta }[] | null }>(api, path, `its ${kind.plural}`);
  return (items ?? []).map(({ metadata }) => ({ ...kind, metadata }));
}

/** An owner in the namespace stands for its dependents, and those of an owner that is gone are about to go. */
function belongsToOwnerInNamespace({ metadata: { ownerReferences = [] } }: Item, kinds: Kind[]): boolean {
  const isNamespaced = (owner: { apiVersion: string; kind: string }) =>
    kinds.some(({ group, kind }) => kind === owner.kind && group === groupOf(owner.apiVersion));
  return ownerReferences.length > 0 && ownerReferences.every(isNamespaced);
}

function isBeingDeleted({ metadata }: Item): boolean {
  // With this finalizer the object's dependents stay, so it must still stand for them.
  return metadata.deletionTimestamp !== undefined && !metadata.finalizers?.includes("orphan");
}

/** A killed `up` leaves objects that Pulumi had not recorded. A user's copy of one has its label, and not its manager. */
function isLeftByStack({ metadata }: Item, stack: string): boolean {
  const isWrittenByStack = metadata.managedFields?.some(({ manager }) => manager === fieldManagerOf(stack)) ?? false;
  return isWrittenByStack && metadata.labels?.[label.partOf] === "tandem";
}

function isStandard(item: Item, kinds: Kind[]): boolean {
  if (!["", "rbac.authorization.k8s.io"].includes(item.group)) return false;
  if (standardObjects.includes(titleOf(item))) return true;
  const isOpenShift = kinds.some(({ group }) => group === "route.openshift.io");
  return (
    isOpenShift && (openShiftObjects.includes(titleOf(item)) || pullSecretKey in (item.metadata.annotations ?? {}))
  );
}

async function isInEveryNamespace(api: Api, { root, plural, metadata }: Item): Promise<boolean> {
  const name = encodeURIComponent(metadata.name ?? "");
  const copies = bareNamespaces.map((namespace) => api("GET", `${root}/namespaces/${namespace}/${plural}/${name}`));
  const answers = await Promise.allSettled(copies);
  return answers.every(({ status }) => status === "fulfilled");
}

/**
 * The objects that a namespace must be kept for, as `Kind name`. Those of `destroyedStack` do not count. Throws where it
 * cannot see everything.
 */
export async function objectsToKeep(api: Api, namespace: string, destroyedStack?: string): Promise<string[]> {
  const kinds = await namespacedKinds(api);
  const items = (await Promise.all(kinds.map((kind) => itemsOf(api, namespace, kind)))).flat();
  const lasting = items.filter((item) => !isBeingDeleted(item) && !belongsToOwnerInNamespace(item, kinds));
  const precious = lasting.filter(isPrecious);
  const isLeftover = (item: Item) => destroyedStack !== undefined && isLeftByStack(item, destroyedStack);
  const others = lasting.filter((item) => !isPrecious(item) && !isStandard(item, kinds) && !isLeftover(item));
  // One object of a user's settles the matter, so the search for copies ends at the first.
  while (others[0] && (await isInEveryNamespace(api, others[0]))) others.shift();
  return [...precious, ...others].map(titleOf);
}
