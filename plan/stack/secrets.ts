import { roleNames } from "../../settings/graphs/topology.ts";
import type { Settings } from "../../settings/stack/schema.ts";
import type { SecretRef } from "../../settings/values.ts";

/** Every secret that a pod reads, with the path of the setting that names it. */
export function podSecrets({
  huggingFace,
  httpProxy,
  s3,
  graphs,
  endpoint,
  etcd,
  nats,
}: Settings): [path: string, secret: SecretRef][] {
  const holders = Object.entries(graphs).flatMap(([name, graph]) =>
    Object.entries({
      "": graph,
      ".frontend": graph.frontend,
      ...Object.fromEntries(roleNames.map((role) => [`.${role}`, graph[role]])),
      ...Object.fromEntries(
        Object.entries(graph.components).map(([each, component]) => [`.components.${each}`, component]),
      ),
    }).map(([place, holder]) => [`graphs.${name}${place}`, holder?.secretEnv ?? {}] as const),
  );
  const all: [string, SecretRef | undefined][] = [
    ["huggingFace.token", huggingFace.token],
    ["httpProxy.urlSecret", httpProxy?.urlSecret],
    ["s3.accessKeyId", s3?.accessKeyId],
    ["s3.secretAccessKey", s3?.secretAccessKey],
    ["nats.existing.password", nats.existing?.password],
    ...(["password", "ca", "certificate", "key"] as const).map((key): [string, SecretRef | undefined] => [
      `etcd.existing.${key}`,
      etcd.existing?.[key],
    ]),
    ...Object.entries(endpoint?.teams ?? {}).flatMap(([team, { secretKeys = {} }]) =>
      Object.entries(secretKeys).map(([name, secret]): [string, SecretRef] => [
        `endpoint.teams.${team}.secretKeys.${name}`,
        secret,
      ]),
    ),
    ...holders.flatMap(([path, env]) =>
      Object.entries(env).map(([name, secret]): [string, SecretRef] => [`${path}.secretEnv.${name}`, secret]),
    ),
  ];
  return all.flatMap(([path, secret]) => (secret ? [[path, secret]] : []));
}
