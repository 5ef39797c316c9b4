import * as k8s from "@pulumi/kubernetes";
import type * as pulumi from "@pulumi/pulumi";
import * as random from "@pulumi/random";
import { images } from "../catalog/images.ts";
import type { PodTemplate } from "../plan/kubernetes.ts";
import { memberHosts, mirrored } from "../plan/names.ts";
import { type Folder, mountsOf, reserve, restrictedPod, scrapeAnnotations, scratch } from "../plan/pods/base.ts";
import { etcdClientSecret, etcdPorts } from "../plan/pods/discovery.ts";
import { envList } from "../plan/pods/env.ts";
import type { Plan } from "../plan/types.ts";
import { etcdHasVolumes } from "../spec/schema/stack.ts";
import { credentials } from "./certificates.ts";
import { Component, type ComponentArgs } from "./component.ts";
import { scraping } from "./guards.ts";
import { componentLabels, metadata, placeIn } from "./place.ts";
import { createQuorum, memberLabel } from "./quorum.ts";

export type EtcdArgs = ComponentArgs;

function podOf(plan: Plan): PodTemplate {
  const { etcdName: name, namespace, settings } = plan;
  const self = `$(POD_NAME).${name}.${namespace}.svc`;
  const peers = memberHosts(name, namespace, settings.etcd.members).map(
    (host, index) => `${name}-${index}=https://${host}:${etcdPorts.peer}`,
  );
  const tls: Folder = { volume: { name: "tls", secret: { secretName: name } }, path: "/tls", readOnly: true };
  const data = scratch("data", "/data");
  const mutualTls = (prefix: string) =>
    ["cert-file=/tls/tls.crt", "key-file=/tls/tls.key", "trusted-ca-file=/tls/ca.crt", "client-cert-auth"].map(
      (flag) => `--${prefix}${flag}`,
    );
  const probe = (path: string) => ({ httpGet: { path, port: etcdPorts.metrics }, timeoutSeconds: 5 });
  return restrictedPod(plan, {
    labels: { ...componentLabels("etcd"), [memberLabel]: name },
    annotations: scrapeAnnotations(etcdPorts.metrics),
    folders: etcdHasVolumes(settings.etcd) ? [tls] : [tls, data],
    main: {
      image: mirrored(images.etcd, settings.registry.mirror),
      command: ["/usr/local/bin/etcd"],
      args: [
        "--name=$(POD_NAME)",
        "--data-dir=/data/etcd",
        `--listen-client-urls=https://0.0.0.0:${etcdPorts.client}`,
        `--listen-peer-urls=https://0.0.0.0:${etcdPorts.peer}`,
        `--listen-metrics-urls=http://0.0.0.0:${etcdPorts.metrics}`,
        `--advertise-client-urls=https://${self}:${etcdPorts.client}`,
        `--initial-advertise-peer-urls=https://${self}:${etcdPorts.peer}`,
        `--initial-cluster=${peers.join(",")}`,
        `--initial-cluster-token=${name}`,
        // A lone member has no rival, and would otherwise wait up to a second before it elects itself.
        ...(settings.etcd.members === 1 ? ["--heartbeat-interval=20", "--election-timeout=100"] : []),
        "--auto-compaction-mode=periodic",
        "--auto-compaction-retention=1h",
        // Certificates rather than users: they hold from the first instant of a member that starts empty.
        ...mutualTls(""),
        ...mutualTls("peer-"),
        // A peer's address has no reverse name until DNS catches up. Its certificate is still checked.
        "--peer-skip-client-san-verification",
        "--peer-cert-allowed-cn=member",
      ],
      env: envList({ POD_NAME: { field: "metadata.name" } }),
      ports: [{ name: "metrics", containerPort: etcdPorts.metrics }],
      volumeMounts: mountsOf([tls, data]),
      resources: reserve("100m", "256Mi"),
      readinessProbe: { ...probe("/readyz"), periodSeconds: 1 },
      livenessProbe: { ...probe("/livez"), periodSeconds: 10, failureThreshold: 6 },
    },
  });
}

/** Dynamo's directory of workers: one member or three, open only to holders of its client certificate. */
export class Etcd extends Component {
  constructor(name: string, args: EtcdArgs, options?: pulumi.ComponentResourceOptions) {
    super("tandem:index:Etcd", name, args, options);
    const { plan } = args;
    const place = placeIn(this, name, plan.namespace, options);
    const { etcdName, settings } = plan;
    const { members, size, storageClass } = settings.etcd;
    const seed = new random.RandomPassword(`${name}-${etcdName}`, { length: 48, special: false }, { parent: this });
    const secret = (secretName: string, hosts?: string[]) =>
      new k8s.core.v1.Secret(
        `${name}-${secretName}`,
        { metadata: metadata(place, secretName), stringData: seed.result.apply((value) => credentials(value, hosts)) },
        place.options,
      );
    const claim = {
      metadata: { name: "data" },
      spec: {
        accessModes: ["ReadWriteOnce"],
        storageClassName: storageClass,
        resources: { requests: { storage: size } },
      },
    };
    secret(etcdClientSecret(etcdName));
    createQuorum(place, plan, {
      name: etcdName,
      members,
      template: podOf(plan),
      clientPort: etcdPorts.client,
      peerPort: etcdPorts.peer,
      observers: scraping(settings.monitoring, [etcdPorts.metrics]),
      claims: etcdHasVolumes(settings.etcd) ? [claim] : undefined,
      needs: [secret(etcdName, memberHosts(etcdName, plan.namespace, members))],
    });
    this.finish(name);
  }
}
