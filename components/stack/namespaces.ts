// A component's namespaces, and the Secrets that its pods read there.
import * as k8s from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";
import { podSecrets } from "../../plan/stack/secrets.ts";
import type { Plan } from "../../plan/types/stack.ts";
import type { Planned, Secrets } from "../inputs/plan.ts";
import { securityLabel } from "../live/holds.ts";
import type { LiveCluster } from "../live/live-cluster.ts";
import { reference } from "../live/objects.ts";
import { handOver, ownerMark } from "../live/ownership.ts";
import { refusalText, refuse } from "../refuse.ts";
import { after, metadata, type Scope } from "../scope.ts";

const namespaceId = (scope: Scope) => `${scope.name}-${scope.namespace}`;

const createNamespace = (scope: Scope, level: Plan["podSecurity"]): k8s.core.v1.Namespace =>
  new k8s.core.v1.Namespace(
    namespaceId(scope),
    {
      metadata: {
        ...metadata(scope, scope.namespace, { [securityLabel]: level }, ownerMark()),
        namespace: undefined,
      },
    },
    // Deleting a namespace would also delete the claims, Secrets and workloads that others have put in it.
    { ...scope.options, retainOnDelete: true },
  );

/** A Secret with entries of `tandem:secrets`, by their keys in it; or nothing, where there are none. */
function createSecret(
  scope: Scope,
  name: string,
  type: string,
  entries: [key: string, entry: string][],
  secrets: Secrets = {},
): pulumi.Resource[] {
  if (entries.length === 0) return [];
  // The entry's name is not echoed: it may be the secret itself, pasted in the wrong place.
  const missing = refusalText(
    "missing-secret",
    "secrets",
    `The settings name a secret for Secret ${name} that the argument secrets lacks. Add it there.`,
  );
  const stringData = Object.fromEntries(
    entries.map(([key, entry]) => [key, pulumi.secret(secrets).apply((all) => all[entry] ?? refuse(missing))]),
  );
  return [
    new k8s.core.v1.Secret(
      `${scope.name}-${scope.namespace}-${name}`,
      { metadata: metadata(scope, name), type, stringData },
      scope.options,
    ),
  ];
}

export function createPodSecrets(scope: Scope, { plan, secrets }: Planned): void {
  // Only what pods read: the kubeconfig, for one, stays out of the cluster.
  const entries = podSecrets(plan.settings).flatMap(([, entry]): [string, string][] =>
    typeof entry === "string" ? [[entry, entry]] : [],
  );
  createSecret(scope, plan.names.secrets, "Opaque", entries, secrets);
}

export function createPullSecret(scope: Scope, { plan, secrets }: Planned): pulumi.Resource[] {
  const { credentials } = plan.settings.registry;
  const entries: [string, string][] = credentials ? [[".dockerconfigjson", credentials]] : [];
  return createSecret(scope, plan.names.pullSecret, "kubernetes.io/dockerconfigjson", entries, secrets);
}

/** The plan's namespace; or nothing, where it is somebody else's. */
export function ownNamespace(scope: Scope, plan: Plan, live: LiveCluster): pulumi.Resource[] {
  if (!plan.settings.existingNamespace) return [createNamespace(scope, plan.podSecurity)];
  void handOver(live, reference("v1", "Namespace", plan.namespace), () =>
    k8s.core.v1.Namespace.get(namespaceId(scope), plan.namespace, scope.options),
  );
  return [];
}

function withHome(scope: Scope, planned: Planned, home: pulumi.Resource[]): pulumi.Resource[] {
  return [...home, ...createPullSecret({ ...scope, options: after(scope, ...home) }, planned)];
}

/** The scope for a component that needs no more than its namespace, and the secret that pulls its images. */
export const inNamespace = (scope: Scope, planned: Planned, live: LiveCluster): Scope => ({
  ...scope,
  options: after(scope, ...withHome(scope, planned, ownNamespace(scope, planned.plan, live))),
});

/** What the pools' plugins need, where there are any: a namespace that admits privileged pods. */
export function createPluginNamespace(cluster: Scope, planned: Planned): pulumi.Resource[] {
  const { pools, names } = planned.plan;
  const scope = { ...cluster, namespace: names.pluginNamespace };
  return pools.some(({ plugins }) => plugins.length > 0)
    ? withHome(scope, planned, [createNamespace(scope, "privileged")])
    : [];
}
