import * as k8s from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";
import { runningGraphs } from "../../plan/graphs/release-spec.ts";
import { Component, type ComponentArgs } from "../component.ts";
import { createKubernetesDiscovery } from "../discovery/kubernetes.ts";
import { hasEngine } from "../engine.ts";
import { releaseFiles } from "../graphs/release-program.ts";
import type { Planned, Secrets } from "../inputs/plan.ts";
import { type LiveCluster, unseen } from "../live/live-cluster.ts";
import { reference } from "../live/objects.ts";
import { isLabelled, ownerMark } from "../live/ownership.ts";
import { after, metadata, type Scope } from "../scope.ts";
import { createCache } from "./cache.ts";
import { createPluginNamespace, createPodSecrets, createPullSecret, ownNamespace } from "./namespaces.ts";

export interface FoundationArgs extends ComponentArgs {
  /** The values of the secrets that the settings name. */
  secrets?: Secrets;
}

/** The namespaces, and what all the graphs in them share: secrets, the cache and the release Job's program. */
export class Foundation extends Component {
  /** Exists once objects can be put in the namespace. */
  claimed!: pulumi.Resource;
  pullSecrets!: pulumi.Resource[];

  constructor(name: string, args: FoundationArgs, options?: pulumi.ComponentResourceOptions) {
    super("tandem:index:Foundation", name, args, options);
    void this.build(args, async (scope, planned, live) => {
      this.createShared(scope, planned, live);
      // A stack makes the plugins' namespace itself, and so may a program of the user's.
      if (!(options?.parent instanceof Component)) {
        const found = hasEngine() && (await live.get(reference("v1", "Namespace", args.plan.names.pluginNamespace)));
        if (!found || found === unseen || isLabelled(found)) createPluginNamespace(scope, planned);
      }
      this.finish();
    });
  }

  private createShared(outside: Scope, planned: Planned, live: LiveCluster): void {
    const { plan } = planned;
    const { name } = outside;
    const { names, settings } = plan;
    const namespace = ownNamespace(outside, plan, live);
    const program = new k8s.core.v1.ConfigMap(
      `${name}-${names.release}`,
      {
        metadata: metadata(outside, names.release, {}, ownerMark()),
        data: { ...releaseFiles(), "graphs.json": JSON.stringify(runningGraphs(plan)) },
      },
      after(outside, ...namespace),
    );
    this.claimed = namespace[0] ?? program;
    const scope = { ...outside, options: after(outside, this.claimed) };

    createPodSecrets(scope, planned);
    this.pullSecrets = createPullSecret(scope, planned);
    const cache = createCache(scope, plan, live);
    if (cache) this.guard(`${name}-cache-${settings.cache?.claim}`, [cache]);
    if (plan.caBundle) {
      new k8s.core.v1.ConfigMap(
        `${name}-${names.caBundle}`,
        { metadata: metadata(scope, names.caBundle), data: { "ca.crt": plan.caBundle } },
        scope.options,
      );
    }
    if (plan.needs.kubernetesDiscovery) createKubernetesDiscovery(scope, plan);
    this.guard(`${name}-namespace-${plan.namespace}`, [program]);
  }
}
