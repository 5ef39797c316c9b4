import { createHash } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import * as k8s from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";
import * as random from "@pulumi/random";
import { componentLabels } from "../../plan/labels.ts";
import { keysSecretName } from "../../plan/names.ts";
import { routingDelaySeconds } from "../../plan/pods/stopping.ts";
import { proxyPod } from "../../plan/pods/proxy.ts";
import { keyMap } from "../../plan/proxy/config.ts";
import type { GraphPlan } from "../../plan/types/graphs.ts";
import type { Plan } from "../../plan/types/stack.ts";
import { after, declare, metadata, type Scope, scopeAfter } from "../scope.ts";
import { isPreview } from "../sdk/run.ts";
import { valuesOf } from "../sdk/values.ts";

export type ApiKeys = Record<string, pulumi.Output<string>>;

export const createApiKeys = (scope: Scope, names: string[]): ApiKeys =>
  Object.fromEntries(
    names.map((name) => {
      const key = new random.RandomPassword(
        `${scope.name}.key-${name}`,
        { length: 40, special: false },
        { parent: scope.options.parent },
      );
      return [name, pulumi.interpolate`tk-${key.result}`];
    }),
  );

/** The keys of a graph that is made later. */
export const lateApiKeys = (names: string[], graph: Promise<{ apiKeys: ApiKeys }>): ApiKeys =>
  Object.fromEntries(names.map((name) => [name, pulumi.secret(graph.then(({ apiKeys }) => apiKeys[name]))])) as ApiKeys;

/** The cluster IP of a declared Service, for `latePodAnnotations`. */
export const addressOf = (service: Promise<k8s.core.v1.Service>): pulumi.Output<string> =>
  pulumi.output(service.then(({ spec }) => spec.apply((each) => each?.clusterIP ?? "")));

/** The nginx that checks keys and outlives generations. `live` is the Service behind it, unless the graph is parked. */
export function createProxy(
  scope: Scope,
  plan: Plan,
  graph: GraphPlan,
  keys: ApiKeys,
  live: Promise<k8s.core.v1.Service> | undefined,
): Promise<k8s.apps.v1.Deployment> {
  const { name, settings } = graph;
  const admitted = pulumi.all(Object.values(keys)).apply(keyMap);
  const stringData = {
    "map.conf": admitted,
    ...Object.fromEntries(Object.entries(keys).map(([key, value]) => [`key.${key}`, value])),
  };
  const secret = declare(scope, k8s.core.v1.Secret, `${scope.name}-keys`, {
    metadata: metadata(scope, keysSecretName(name)),
    stringData,
  });

  const labels = componentLabels("proxy", name);
  const pod = proxyPod(plan, graph);
  // nginx reads keys only at start. They are long and random, so their digest gives nothing away.
  const keysDigest = pulumi.unsecret(
    admitted.apply((text) => createHash("sha256").update(text).digest("hex").slice(0, 8)),
  );
  // nginx also looks the Service up only at start, and one that was deleted returns with another address.
  const upstream = live ? addressOf(live) : "none";
  const annotations = { ...pod.metadata.annotations, "tandem/keys": keysDigest };
  return declare(
    scope,
    k8s.apps.v1.Deployment,
    `${scope.name}-proxy`,
    {
      metadata: metadata(scope, `${name}-proxy`, labels),
      spec: {
        replicas: settings.proxy.replicas,
        strategy: { rollingUpdate: { maxUnavailable: 0, maxSurge: "100%" } },
        selector: { matchLabels: labels },
        template: {
          metadata: { labels: pod.metadata.labels, annotations },
          spec: pod.spec,
        },
      },
    },
    { ...after(scope, secret, ...(live ? [live] : [])), latePodAnnotations: { "tandem/upstream": upstream } },
  );
}

// Long enough to allow for a cluster whose clock differs from this machine's.
const recentMs = 60_000;

/**
 * The scope for what selects the proxy's pods, which must wait until pods with earlier labels take no more requests.
 * Pulumi ends a rollout when those begin to stop, and they serve for the routing delay after that.
 */
export function afterProxy(scope: Scope, proxy: Promise<k8s.apps.v1.Deployment> | undefined): Scope {
  return proxy ? scopeAfter(scope, proxy.then(waitForOldPods)) : scope;
}

async function waitForOldPods(proxy: k8s.apps.v1.Deployment): Promise<k8s.apps.v1.Deployment> {
  if (isPreview()) return proxy;
  const outputs = { metadata: proxy.metadata, status: proxy.status };
  const { metadata, status } = await valuesOf<Partial<k8s.types.output.apps.v1.Deployment>>(outputs);
  const progress = status?.conditions?.find(({ type }) => type === "Progressing");
  const hasJustRolled = Date.now() - Date.parse(progress?.lastUpdateTime ?? "") < recentMs;
  if (hasJustRolled && (metadata?.generation ?? 0) > 1) await sleep((routingDelaySeconds + 2) * 1000);
  return proxy;
}
