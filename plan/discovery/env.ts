import type { GraphShape } from "../graphs/types.ts";
import { memberHosts } from "../names.ts";
import { type Env, fromSecret, podAddress } from "../pods/env.ts";
import type { StackShape } from "../stack/types.ts";

export const etcdPorts = { client: 2379, peer: 2380, metrics: 2381 } as const;
export const natsPorts = { client: 4222, cluster: 6222, monitor: 8222, metrics: 7777 } as const;
export const natsUser = "dynamo";
export const etcdClientSecret = (etcdName: string): string => `${etcdName}-client`;

function directoryEnv({ settings, etcdName, namespace }: StackShape): Env {
  if (settings.discovery === "kubernetes") {
    return {
      POD_NAME: { field: "metadata.name" },
      POD_NAMESPACE: { field: "metadata.namespace" },
      POD_UID: { field: "metadata.uid" },
    };
  }
  const secret = etcdClientSecret(etcdName);
  return {
    ETCD_ENDPOINTS: memberHosts(etcdName, namespace, settings.etcd.members)
      .map((host) => `https://${host}:${etcdPorts.client}`)
      .join(","),
    // Dynamo takes these as PEM text, not as paths.
    ETCD_AUTH_CA: fromSecret(secret, "ca.crt"),
    ETCD_AUTH_CLIENT_CERT: fromSecret(secret, "tls.crt"),
    ETCD_AUTH_CLIENT_KEY: fromSecret(secret, "tls.key"),
  };
}

/** A pod exits when its lease ends. Dynamo's own, of 10 or 30 s, is less than a volume takes to move to another node. */
export function discoveryTunables({ settings: { discovery, etcd } }: StackShape, graph: GraphShape): Env {
  return graph.dynamo && discovery === "etcd" && etcd.members === 1 && etcd.volume ? { ETCD_LEASE_TTL: "180" } : {};
}

/** How the pods of one generation find each other and nobody else. All three planes are set alike on every pod. */
export function discoveryEnv(stack: StackShape, graph: GraphShape, generation: string): Env {
  if (!graph.dynamo) return {};
  const { natsName, namespace } = stack;
  return {
    DYN_NAMESPACE: `${namespace}-${graph.name}-${generation}`,
    DYN_DISCOVERY_BACKEND: stack.settings.discovery,
    DYN_REQUEST_PLANE: graph.dynamo.profile.requestPlane,
    DYN_EVENT_PLANE: "nats",
    // A pod with a second network interface could otherwise advertise that one.
    DYN_TCP_RPC_HOST: podAddress,
    NATS_SERVER: `nats://${natsName}.${namespace}.svc:${natsPorts.client}`,
    NATS_AUTH_USERNAME: natsUser,
    NATS_AUTH_PASSWORD: fromSecret(natsName, "password"),
    ...directoryEnv(stack),
  };
}
