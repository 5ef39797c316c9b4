import { readFileSync } from "node:fs";
import * as k8s from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";
import { apiOf } from "../operations/kubernetes/api.ts";
import { isInsideCluster, type Kubeconfig } from "../operations/kubernetes/kubeconfig.ts";
import { digest } from "../plan/names.ts";
import { type ClusterIdentity, isSameCluster } from "../plan/reconcile/cluster-identity.ts";
import type { KubernetesObject } from "../plan/reconcile/objects.ts";
import type { Plan } from "../plan/types/stack.ts";
import { suggestion } from "../settings/nearest.ts";
import { readKubeconfig } from "./deployment/connection.ts";
import { recordFirstValue } from "./first-value.ts";
import { refusalText, refuse, withoutLevel } from "./refuse.ts";
import { isPreview } from "./sdk/run.ts";
import { valuesOf } from "./sdk/values.ts";

/** A cluster that a stack can be put on. */
export interface Destination {
  provider: k8s.Provider;
  /** What every Kubernetes object needs, and so is deleted before. */
  dependsOn: pulumi.Input<pulumi.Resource>[];
  /** The kubeconfig context, for the commands in the outputs. */
  context?: pulumi.Input<string>;
  /** More stack outputs. */
  outputs?: Record<string, unknown>;
}

/** The provider settings that every stack wants. */
export const providerDefaults = {
  // With this fixed, no change of credentials or address ever replaces the workloads.
  clusterIdentifier: "tandem",
  // A killed `up` leaves objects that the state does not know.
  upsertExistingObjects: true,
  // A replacement would leave a moment in which no pod that mounts one could start.
  enableConfigMapMutable: true,
  // At the default of 50 requests a second, a large stack mostly waits. The API server shares out its own capacity.
  kubeClientSettings: { qps: 300, burst: 600 },
} satisfies k8s.ProviderArgs;

/** Nothing where the user may not read it, or the cluster does not answer. */
async function systemNamespaceUid(config: Kubeconfig, server: string): Promise<string | undefined> {
  const text = await apiOf(config, server)("GET", "/api/v1/namespaces/kube-system").catch(() => undefined);
  return text && (JSON.parse(text) as KubernetesObject).metadata.uid;
}

async function identify(config: Kubeconfig): Promise<ClusterIdentity | undefined> {
  const cluster = config.getCurrentCluster();
  if (!cluster) return undefined;
  const { server, caFile, caData } = cluster;
  const certificate = caData ? Buffer.from(caData, "base64").toString() : caFile && readFileSync(caFile, "utf8");
  const authority = isInsideCluster(config) ? process.env.KUBERNETES_SERVICE_HOST : (certificate?.trim() ?? server);
  return {
    authority: digest(authority),
    path: URL.parse(server)?.pathname.replace(/\/$/, "") ?? "",
    uid: await systemNamespaceUid(config, server),
  };
}

/** A preview goes on without a cluster. */
function reportMissingContext({ contexts, currentContext }: Kubeconfig): void {
  const names = contexts.map(({ name }) => name);
  const remedy =
    names.length > 0
      ? `Set cluster.context. ${suggestion(currentContext ?? "", names)}`
      : "Set KUBECONFIG, or name a secret in cluster.kubeconfig.";
  const missing = currentContext ? `context ${currentContext}` : "current context";
  const message = refusalText("kubeconfig", "cluster.context", `The kubeconfig has no ${missing}. ${remedy}`);
  if (!isPreview()) refuse(message);
  void pulumi.log.warn(withoutLevel(message));
}

/** Refuses a kubeconfig that leads to another cluster than on the first `up`. The provider depends on the result. */
async function requireSameCluster(name: string, config: Kubeconfig, waived: boolean): Promise<pulumi.Resource[]> {
  const current = await identify(config);
  if (!current) reportMissingContext(config);
  const renew = waived && current !== undefined;

  // Every release has stored the authority. The rest of the identity is stored beside it, unless the two disagree.
  const authority = recordFirstValue(`${name}-cluster`, current?.authority ?? "", undefined, renew);
  const firstAuthority = await authority.first;
  const input = current?.authority === firstAuthority ? { path: current.path, uid: current.uid } : {};
  const details = new pulumi.Stash(`${name}-cluster-id`, { input }, { ignoreChanges: renew ? [] : ["input"] });
  const { stored } = await valuesOf<{ stored?: Partial<ClusterIdentity> }>({ stored: details.input });

  const first = { ...(typeof stored === "object" && stored), authority: firstAuthority };
  if (current && firstAuthority && !isSameCluster(first, current)) {
    const message = `Context ${config.currentContext} leads to another cluster than the one that this stack is on. Switch back, or set cluster.context. To move the stack, destroy it there first. If it is the same cluster with a new authority, run up once with allow: [cluster-changed].`;
    refuse(refusalText("cluster-changed", "cluster.context", message));
  }
  return [authority.record, details];
}

/** The cluster that the kubeconfig leads to, as long as it is the one that the stack was first put on. */
export async function existingCluster(
  name: string,
  { settings }: Plan,
  secrets: pulumi.Input<Record<string, string>>,
): Promise<Destination> {
  const entry = settings.cluster.kubeconfig;
  const kubeconfig = entry === undefined ? undefined : pulumi.secret(secrets).apply((all) => all[entry] ?? "");
  const source = await valuesOf<{ kubeconfig?: string }>({ kubeconfig });
  const config = await readKubeconfig({ ...source, context: settings.cluster.context });
  const records = await requireSameCluster(name, config, settings.allow.includes("cluster-changed"));
  // Naming the context stores it, so that destroy goes to the same cluster whatever is current by then.
  const context = isInsideCluster(config) ? undefined : config.currentContext;
  // Left out, it would become this machine's $KUBECONFIG, in the state. Empty, it is looked for as kubectl does.
  const args = { ...providerDefaults, kubeconfig: kubeconfig ?? "", context };
  return { provider: new k8s.Provider(name, args, { dependsOn: records }), dependsOn: [], context };
}
