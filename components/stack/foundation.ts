import * as k8s from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";
import { shared } from "../../plan/names.ts";
import { podSecrets } from "../../plan/stack/secrets.ts";
import type { Plan } from "../../plan/stack/types.ts";
import { Component, type ComponentArgs } from "../component.ts";
import { createKubernetesDiscovery } from "../discovery/kubernetes.ts";
import { releaseFiles } from "../graphs/release-program.ts";
import { securityLabel } from "../live/holds.ts";
import { runningGraphs } from "../live/live-cluster.ts";
import { reference } from "../live/objects.ts";
import { handOver, ownerMark } from "../live/ownership.ts";
import { refusalText, refuse } from "../refuse.ts";
import { after, metadata, type Scope, scopeIn } from "../scope.ts";
import { createCache } from "./cache.ts";

type Secrets = pulumi.Input<Record<string, string>>;

export interface FoundationArgs extends ComponentArgs {
  /** The values of the secrets that the settings name. */
  secrets?: Secrets;
}

const namespaceId = (scope: Scope) => `${scope.name}-${scope.namespace}`;

export const createNamespace = (scope: Scope, level: Plan["podSecurity"]): k8s.core.v1.Namespace =>
  new k8s.core.v1.Namespace(
    namespaceId(scope),
    {
      metadata: {
        ...metadata(scope, scope.namespace, { [securityLabel]: level }, ownerMark()),
        namespace: undefined,
      },
    },
    scope.options,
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

export function createPullSecret(scope: Scope, { settings }: Plan, secrets: Secrets | undefined): pulumi.Resource[] {
  const { credentials } = settings.registry;
  return createSecret(
    scope,
    shared.pullSecret,
    "kubernetes.io/dockerconfigjson",
    credentials ? [[".dockerconfigjson", credentials]] : [],
    secrets,
  );
}

/** The namespace, and what all the graphs in it share: secrets, the cache and the release Job's program. */
export class Foundation extends Component {
  /** Exists once objects can be put in the namespace. */
  readonly claimed: pulumi.Resource;
  readonly pullSecrets: pulumi.Resource[];

  constructor(name: string, args: FoundationArgs, options?: pulumi.ComponentResourceOptions) {
    super("tandem:index:Foundation", name, args, options);
    const { plan, secrets } = args;
    const { settings } = plan;
    const outside = scopeIn(this, name, plan.namespace, options);
    const namespace = settings.existingNamespace ? undefined : createNamespace(outside, plan.podSecurity);
    const { live } = this;
    if (!namespace) {
      void handOver(live, reference("v1", "Namespace", plan.namespace), () =>
        k8s.core.v1.Namespace.get(namespaceId(outside), plan.namespace, outside.options),
      );
    }
    const program = new k8s.core.v1.ConfigMap(
      `${name}-${shared.release}`,
      {
        metadata: metadata(outside, shared.release, {}, ownerMark()),
        data: { ...releaseFiles(), "graphs.json": JSON.stringify(runningGraphs(plan)) },
      },
      after(outside, ...(namespace ? [namespace] : [])),
    );
    this.claimed = namespace ?? program;
    const scope = { ...outside, options: after(outside, this.claimed) };
    // Only what pods read: the kubeconfig, for one, stays out of the cluster.
    const entries = podSecrets(settings).flatMap(([, entry]): [string, string][] =>
      typeof entry === "string" ? [[entry, entry]] : [],
    );
    createSecret(scope, shared.secrets, "Opaque", entries, secrets);
    this.pullSecrets = createPullSecret(scope, plan, secrets);
    const cache = createCache(scope, plan, live);
    if (cache) this.guard(`${name}-cache-${settings.cache?.claim}`, [cache]);
    if (plan.caBundle) {
      new k8s.core.v1.ConfigMap(
        `${name}-${shared.caBundle}`,
        { metadata: metadata(scope, shared.caBundle), data: { "ca.crt": plan.caBundle } },
        scope.options,
      );
    }
    if (plan.needs.kubernetesDiscovery) createKubernetesDiscovery(scope, settings.installDiscoveryCrd);
    this.guard(`${name}-namespace-${plan.namespace}`, [program]);
    this.finish(name);
  }
}
