import { createHash } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import * as k8s from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";
import * as random from "@pulumi/random";
import { keysSecretName } from "../../plan/names.ts";
import { routingDelaySeconds } from "../../plan/pods/member.ts";
import type { GraphPlan, Plan } from "../../plan/types.ts";
import { after, componentLabels, metadata, type Place } from "../place.ts";
import { keyMap } from "./nginx.ts";
import { proxyPod } from "./proxy-pod.ts";

export type ApiKeys = Record<string, pulumi.Output<string>>;

export const createApiKeys = (place: Place, graph: GraphPlan): ApiKeys =>
  Object.fromEntries(
    [...new Set(graph.settings.apiKeys)].map((name) => {
      const key = new random.RandomPassword(
        `${place.name}.key-${name}`,
        { length: 40, special: false },
        { parent: place.options.parent },
      );
      return [name, pulumi.interpolate`tk-${key.result}`];
    }),
  );

/** The nginx that checks keys and outlives generations. `live` is the Service behind it. */
export function createProxy(
  place: Place,
  plan: Plan,
  graph: GraphPlan,
  keys: ApiKeys,
  live: k8s.core.v1.Service,
): k8s.apps.v1.Deployment {
  const { name, settings } = graph;
  const admitted = pulumi.all(Object.values(keys)).apply(keyMap);
  const stringData = {
    "map.conf": admitted,
    ...Object.fromEntries(Object.entries(keys).map(([key, value]) => [`key.${key}`, value])),
  };
  const secret = new k8s.core.v1.Secret(
    `${place.name}-keys`,
    { metadata: metadata(place, keysSecretName(name)), stringData },
    place.options,
  );

  const labels = componentLabels("proxy", name);
  const pod = proxyPod(plan, graph);
  // nginx reads keys only at start. They are long and random, so their digest gives nothing away.
  const keysDigest = pulumi.unsecret(
    admitted.apply((text) => createHash("sha256").update(text).digest("hex").slice(0, 8)),
  );
  // It also looks the Service up only at start, and one that was deleted returns with another address.
  const upstream = live.spec.apply((spec) => spec?.clusterIP ?? "");
  const annotations = { ...pod.metadata.annotations, "tandem/keys": keysDigest, "tandem/upstream": upstream };
  return new k8s.apps.v1.Deployment(
    `${place.name}-proxy`,
    {
      metadata: metadata(place, `${name}-proxy`, labels),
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
    after(place, secret, live),
  );
}

// Long enough to allow for a cluster whose clock differs from this machine's.
const recentMs = 60_000;

/**
 * The place for what selects the proxy's pods, which must wait until pods with earlier labels take no more requests.
 * Pulumi ends a rollout when those begin to stop, and they serve for the routing delay after that.
 */
export function afterProxy(place: Place, proxy: k8s.apps.v1.Deployment | undefined): Place {
  if (!proxy) return place;
  const settled = pulumi
    .all([proxy.metadata.generation, proxy.status.conditions])
    .apply(async ([version, conditions]) => {
      const rolledAt = Date.parse(conditions?.find(({ type }) => type === "Progressing")?.lastUpdateTime ?? "");
      if (!pulumi.runtime.isDryRun() && version > 1 && Date.now() - rolledAt < recentMs)
        await sleep((routingDelaySeconds + 2) * 1000);
      return proxy;
    });
  return { ...place, options: after(place, settled) };
}
