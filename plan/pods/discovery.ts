import type { SecretRef } from "../../settings/values.ts";
import { podAddress, secretOf } from "../env.ts";
import { memberHosts } from "../names.ts";
import type { GraphShape } from "../types/graphs.ts";
import type { Env } from "../types/pods.ts";
import type { StackShape } from "../types/stack.ts";

export const etcdPorts = { client: 2379, peer: 2380, metrics: 2381 } as const;
export const natsPorts = { client: 4222, cluster: 6222, monitor: 8222, metrics: 7777 } as const;
export const natsUser = "dynamo";
export const etcdClientSecret = (etcdName: string): string => `${etcdName}-client`;

export const etcdEndpoints = ({ etcdName, namespace, settings }: StackShape): string[] =>
  memberHosts(etcdName, namespace, settings.etcd.members).map((host) => `https://${host}:${etcdPorts.client}`);

export const natsUrl = ({ natsName, namespace }: StackShape): string =>
  `nats://${natsName}.${namespace}.svc:${natsPorts.client}`;

const secretsOf = (stack: StackShape, secrets: Record<string, SecretRef | undefined>): Env =>
  Object.fromEntries(
    Object.entries(secrets).flatMap(([name, secret]) => (secret ? [[name, secretOf(stack, secret)]] : [])),
  );

function directoryEnv(stack: StackShape): Env {
  if (stack.settings.discovery === "kubernetes") {
    return {
      POD_NAME: { field: "metadata.name" },
      POD_NAMESPACE: { field: "metadata.namespace" },
      POD_UID: { field: "metadata.uid" },
    };
  }
  const own = (key: string) => ({ existingSecret: etcdClientSecret(stack.etcdName), key });
  const { endpoints, user, password, ca, certificate, key } = stack.settings.etcd.existing ?? {
    endpoints: etcdEndpoints(stack),
    ca: own("ca.crt"),
    certificate: own("tls.crt"),
    key: own("tls.key"),
  };
  return {
    ETCD_ENDPOINTS: endpoints.join(","),
    ...(user && { ETCD_AUTH_USERNAME: user }),
    // Dynamo takes the last three as PEM text, not as paths.
    ...secretsOf(stack, {
      ETCD_AUTH_PASSWORD: password,
      ETCD_AUTH_CA: ca,
      ETCD_AUTH_CLIENT_CERT: certificate,
      ETCD_AUTH_CLIENT_KEY: key,
    }),
  };
}

function busEnv(stack: StackShape): Env {
  const { url, user, password } = stack.settings.nats.existing ?? {
    url: natsUrl(stack),
    user: natsUser,
    password: { existingSecret: stack.natsName, key: "password" },
  };
  return {
    NATS_SERVER: url,
    ...(user && { NATS_AUTH_USERNAME: user }),
    ...secretsOf(stack, { NATS_AUTH_PASSWORD: password }),
  };
}

/** A pod exits when its lease ends. Dynamo's own, of 10 or 30 s, is less than a volume takes to move to another node. */
export function discoveryTunables({ settings: { discovery, etcd } }: StackShape, graph: GraphShape): Env {
  return graph.dynamo && discovery === "etcd" && etcd.members === 1 && etcd.volume ? { ETCD_LEASE_TTL: "180" } : {};
}

/** How the pods of one generation find each other and nobody else. All three planes are set alike on every pod. */
export function discoveryEnv(stack: StackShape, graph: GraphShape, generation: string): Env {
  if (!graph.dynamo) return {};
  return {
    DYN_NAMESPACE: `${stack.namespace}-${graph.name}-${generation}`,
    DYN_DISCOVERY_BACKEND: stack.settings.discovery,
    DYN_REQUEST_PLANE: graph.dynamo.profile.requestPlane,
    DYN_EVENT_PLANE: "nats",
    // A pod with a second network interface could otherwise advertise that one.
    DYN_TCP_RPC_HOST: podAddress,
    ...busEnv(stack),
    ...directoryEnv(stack),
  };
}
