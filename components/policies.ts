// Network policies and disruption budgets, as every part of a stack declares them.
import * as k8s from "@pulumi/kubernetes";
import { declare, metadata, type Scope } from "./scope.ts";

type Peer = k8s.types.input.networking.v1.NetworkPolicyPeer;
type Selector = k8s.types.input.meta.v1.LabelSelector;

/** Who may connect, and to which ports; all where either is absent. */
export interface AllowedTraffic {
  from?: Peer[];
  ports?: (number | string)[];
}

export const podsWith = (matchLabels: Record<string, string>): Peer => ({ podSelector: { matchLabels } });

/** Prometheus' connection, where the stack has `monitoring`. */
export const scraping = (monitoring: { namespace: string } | undefined, ports: number[]): AllowedTraffic[] =>
  monitoring
    ? [
        {
          from: [{ namespaceSelector: { matchLabels: { "kubernetes.io/metadata.name": monitoring.namespace } } }],
          ports,
        },
      ]
    : [];

/** Closes the selected pods to everything but the given connections. */
export const admitOnly = (
  scope: Scope,
  name: string,
  podSelector: Selector,
  connections: AllowedTraffic[],
): Promise<k8s.networking.v1.NetworkPolicy> =>
  declare(scope, k8s.networking.v1.NetworkPolicy, `${scope.name}-${name}`, {
    metadata: metadata(scope, name),
    spec: {
      podSelector,
      policyTypes: ["Ingress"],
      ingress: connections.map(({ from, ports }) => ({
        from,
        ports: ports?.map((port) => ({ port, protocol: "TCP" })),
      })),
    },
  });

const disruptionBudget =
  (limit: { maxUnavailable: number } | { minAvailable: number }) =>
  (scope: Scope, name: string, matchLabels: Record<string, string>): Promise<k8s.policy.v1.PodDisruptionBudget> =>
    declare(scope, k8s.policy.v1.PodDisruptionBudget, `${scope.name}-${name}`, {
      metadata: metadata(scope, name),
      spec: { ...limit, unhealthyPodEvictionPolicy: "AlwaysAllow", selector: { matchLabels } },
    });

/** Lets a drain take one pod at a time. Only for pods that have somewhere else to go, or it would never end. */
export const evictOneAtATime = disruptionBudget({ maxUnavailable: 1 });

/** Lets a drain take all the pods but the last that is ready. */
export const keepOne = disruptionBudget({ minAvailable: 1 });
