// A destroy leaves the stack's namespaces, as it cannot look at what others have put in them. This does look.
import type { V1Namespace, V1NamespaceList } from "@kubernetes/client-node";
import { type Api, ApiError } from "../../release/api.ts";
import { label } from "../../release/contract.ts";
import { UserError } from "../../settings/user-error.ts";
import { apiOf } from "../kubernetes/api.ts";
import { type KubeconfigSource, loadKubeconfig } from "../kubernetes/kubeconfig.ts";
import { mark } from "../../plan/reconcile/marks.ts";
import type { Resource } from "./backend.ts";
import { objectsToKeep } from "./contents.ts";

export type Connect = (source: KubeconfigSource) => Promise<Api>;

export const connectWithKubeconfig: Connect = async (source) => {
  const config = await loadKubeconfig(source);
  const server = config.getCurrentCluster()?.server;
  if (!server) throw new UserError(`the kubeconfig has no context ${source.context ?? "that is current"}`);
  return apiOf(config, server);
};

export interface StackNamespace {
  name: string;
  cluster: KubeconfigSource;
  /** One that is found only by its mark may be in use by a stack of the same name on another backend. */
  wasInState: boolean;
}

const isNamespace = ({ type, external }: Resource) => type === "kubernetes:core/v1:Namespace" && !external;

/** The namespaces that the stack made and that outlive it. Those of a cluster that it also made do not. */
export function namespaceResources(resources: Resource[]): Resource[] {
  const ownsCluster = resources.some(({ type, external }) => type === "aws:eks/cluster:Cluster" && !external);
  return ownsCluster ? [] : resources.filter(isNamespace);
}

/** In a state that is exported with its secrets, each of those is JSON in an envelope. */
function plainText(value: unknown): string | undefined {
  if (typeof value === "string") return value;
  const { plaintext } = (value ?? {}) as { plaintext?: string };
  return plaintext === undefined ? undefined : (JSON.parse(plaintext) as string);
}

/** Each with the way to its cluster, as the stack's provider has it. */
export function namespacesOf(resources: Resource[]): StackNamespace[] {
  return namespaceResources(resources).map(({ id = "", provider }) => {
    const { kubeconfig, context, cluster } =
      resources.find((each) => `${each.urn}::${each.id}` === provider)?.inputs ?? {};
    return {
      name: id,
      wasInState: true,
      cluster: { kubeconfig: plainText(kubeconfig), context: plainText(context), cluster: plainText(cluster) },
    };
  });
}

/** Another stack may have taken the namespace since, or a user may have been handed it. */
const isStillOf = (stack: string, { metadata }: V1Namespace) =>
  metadata?.annotations?.[mark.owner] === stack && !metadata.deletionTimestamp;

/** Finds those that no state names any more: after a destroy by hand, a rename, or a run that had to keep them. */
export async function markedNamespaces(
  connect: Connect,
  cluster: KubeconfigSource,
  stack: string,
): Promise<StackNamespace[]> {
  const api = await connect(cluster);
  const query = new URLSearchParams({ labelSelector: `${label.partOf}=tandem` });
  const { items } = JSON.parse(await api("GET", `/api/v1/namespaces?${query}`)) as V1NamespaceList;
  return items
    .filter((each) => isStillOf(stack, each))
    .map(({ metadata }) => ({ name: metadata?.name ?? "", cluster, wasInState: false }));
}

const mostNamed = 5;

function fewOf(names: string[]): string {
  const more = names.length - mostNamed;
  return names.slice(0, mostNamed).join(", ") + (more > 0 ? ` and ${more} more` : "");
}

export interface Removal {
  connect: Connect;
  /** As `PROJECT/STACK`. */
  stack: string;
  /** Asked last, as looking takes seconds, in which an `up` may take the namespace back. */
  isStillDestroyed(): Promise<boolean>;
}

async function removeIfEmpty(
  { name, cluster, wasInState }: StackNamespace,
  removal: Removal,
): Promise<string | undefined> {
  const api = await removal.connect(cluster);
  const path = `/api/v1/namespaces/${name}`;
  const namespace = JSON.parse(await api("GET", path)) as V1Namespace;
  if (!isStillOf(removal.stack, namespace)) return undefined;
  const kept = await objectsToKeep(api, name, wasInState ? removal.stack : undefined);
  if (kept.length > 0) return `namespace ${name} is kept, as it holds ${fewOf(kept)}`;
  if (!(await removal.isStillDestroyed())) return `namespace ${name} is kept, as the stack is up again`;
  const { uid, resourceVersion } = namespace.metadata ?? {};
  await api("DELETE", path, { preconditions: { uid, resourceVersion } });
  return `namespace ${name} is removed`;
}

/** Removes the namespace unless it holds something of somebody's, or may. Returns what to tell the user. */
export function removeNamespace(namespace: StackNamespace, removal: Removal): Promise<string | undefined> {
  return removeIfEmpty(namespace, removal).catch((error: Error) => {
    const isGone = error instanceof ApiError && error.status === 404;
    return isGone ? undefined : `namespace ${namespace.name} is kept, as ${error.message.slice(0, 300)}`;
  });
}
