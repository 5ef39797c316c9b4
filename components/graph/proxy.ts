import { createHash } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import * as k8s from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";
import * as random from "@pulumi/random";
import { images } from "../../catalog/images.ts";
import { keysSecretName, mirrored } from "../../plan/names.ts";
import { type Folder, inlineFiles, reserve, restrictedPod, scratch } from "../../plan/pods/base.ts";
import { routingDelaySeconds } from "../../plan/pods/member.ts";
import { patchPod } from "../../plan/pods/patch.ts";
import type { GraphPlan, Plan } from "../../plan/types.ts";
import { liveServiceName } from "../../release/contract.ts";
import { after, componentLabels, metadata, type Place } from "../place.ts";
import { keyMap, nginxConfig, proxyFolders, proxyPorts } from "./nginx.ts";
import { proxyLabels } from "./selectors.ts";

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
  live: pulumi.Resource,
): k8s.apps.v1.Deployment {
  const { name, routes, drainSeconds, settings } = graph;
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

  const tlsSecret = settings.expose?.type === "LoadBalancer" ? settings.expose.tlsSecret : undefined;
  const upstream = `${liveServiceName(name)}.${plan.namespace}.svc`;
  const config = inlineFiles("/etc/tandem", {
    "nginx.conf": nginxConfig({ upstream, routes, drainSeconds, tls: tlsSecret !== undefined }),
  });
  const mounted = (volume: string, secretName: string, path: string): Folder => ({
    volume: { name: volume, secret: { secretName } },
    path,
    readOnly: true,
  });
  const labels = componentLabels("proxy", name);
  const health = { httpGet: { path: "/", port: proxyPorts.health }, timeoutSeconds: 3 };
  const pod = restrictedPod(plan, {
    labels: proxyLabels(name),
    folders: [
      config.folder,
      scratch("tmp", "/tmp"),
      mounted("keys", keysSecretName(name), proxyFolders.keys),
      ...(tlsSecret ? [mounted("tls", tlsSecret, proxyFolders.tls)] : []),
    ],
    main: {
      image: mirrored(images.nginx, plan.settings.registry.mirror),
      command: ["nginx", "-e", "stderr", "-c", `${config.folder.path}/nginx.conf`],
      ports: [{ name: "http", containerPort: proxyPorts.http }],
      resources: reserve("50m", "64Mi"),
      readinessProbe: { ...health, periodSeconds: 1 },
      livenessProbe: { ...health, periodSeconds: 10, failureThreshold: 6 },
      // The image's stop signal is SIGQUIT, on which nginx finishes its answers.
      lifecycle: { preStop: { sleep: { seconds: routingDelaySeconds } } },
    },
    spec: { terminationGracePeriodSeconds: drainSeconds + 15 },
  });
  // nginx reads keys only at start. They are long and random, so their digest gives nothing away.
  const keysDigest = pulumi.unsecret(
    admitted.apply((text) => createHash("sha256").update(text).digest("hex").slice(0, 8)),
  );
  return new k8s.apps.v1.Deployment(
    `${place.name}-proxy`,
    {
      metadata: metadata(place, `${name}-proxy`, labels),
      spec: {
        replicas: settings.proxy.replicas,
        strategy: { rollingUpdate: { maxUnavailable: 0, maxSurge: "100%" } },
        selector: { matchLabels: labels },
        template: {
          metadata: { labels: pod.metadata.labels, annotations: { ...config.annotations, "tandem/keys": keysDigest } },
          spec: patchPod(pod, settings.proxy.pod).spec,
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
