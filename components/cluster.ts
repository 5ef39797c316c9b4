import { readFileSync } from "node:fs";
import * as k8s from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";
import { isInsideCluster, type KubeconfigSource } from "../operations/kubernetes/kubeconfig.ts";
import { digest } from "../plan/names.ts";
import type { Plan } from "../plan/types/stack.ts";
import { suggestion } from "../settings/nearest.ts";
import { refuseChange } from "./first-value.ts";
import { readKubeconfig } from "./live/client.ts";
import { refusalText, refuse, withoutLevel } from "./refuse.ts";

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
} satisfies k8s.ProviderArgs;

/** Finds a context's cluster as the provider does. Its authority identifies it, as its address may move. */
async function identify(credentials: KubeconfigSource): Promise<{ context?: string; id?: string }> {
  const config = await readKubeconfig(credentials);
  if (isInsideCluster(config)) return { id: digest(process.env.KUBERNETES_SERVICE_HOST) };
  const { contexts, currentContext: context } = config;
  const cluster = config.getCurrentCluster();
  if (cluster) {
    const { server, caFile, caData } = cluster;
    const authority = caData ? Buffer.from(caData, "base64").toString() : caFile && readFileSync(caFile, "utf8");
    return { context, id: digest(authority?.trim() ?? server) };
  }
  const names = contexts.map(({ name }) => name);
  const remedy =
    names.length > 0
      ? `Set cluster.context. ${suggestion(context ?? "", names)}`
      : "Set KUBECONFIG, or name a secret in cluster.kubeconfig.";
  const message = refusalText(
    "kubeconfig",
    "cluster.context",
    `The kubeconfig has no ${context ? `context ${context}` : "current context"}. ${remedy}`,
  );
  if (!pulumi.runtime.isDryRun()) refuse(message);
  void pulumi.log.warn(withoutLevel(message));
  return { context };
}

/** The cluster that the kubeconfig leads to, as long as it is the one that the stack was first put on. */
export function existingCluster(
  name: string,
  { settings }: Plan,
  secrets: pulumi.Input<Record<string, string>>,
): Destination {
  const entry = settings.cluster.kubeconfig;
  const kubeconfig = entry === undefined ? undefined : pulumi.secret(secrets).apply((all) => all[entry] ?? "");
  const target = pulumi.unsecret(
    pulumi.output(kubeconfig).apply((text) => identify({ kubeconfig: text, context: settings.cluster.context })),
  );
  const sameCluster = target.apply(({ context, id }) =>
    refuseChange(`${name}-cluster`, {
      value: id,
      waived: settings.allow.includes("cluster-changed"),
      refusal: () =>
        refusalText(
          "cluster-changed",
          "cluster.context",
          `Context ${context} leads to another cluster than the one that this stack is on. Switch back, or set cluster.context. To move the stack, destroy it there first. If it is the same cluster with a new authority, run up once with allow: [cluster-changed].`,
        ),
    }),
  );
  // Naming the context stores it, so that destroy goes to the same cluster whatever is current by then.
  const context = target.context as pulumi.Output<string>;
  // Left out, it would become this machine's $KUBECONFIG, in the state. Empty, it is looked for as kubectl does.
  const args = { ...providerDefaults, kubeconfig: kubeconfig ?? "", context };
  return { provider: new k8s.Provider(name, args, { dependsOn: sameCluster }), dependsOn: [], context };
}
