import { images } from "../../catalog/images.ts";
import { label } from "../../release/contract.ts";
import { etcdHasVolumes } from "../../settings/discovery/schema.ts";
import { envList } from "../env.ts";
import { componentLabels } from "../labels.ts";
import { memberHosts, mirrored } from "../names.ts";
import type { PodTemplate } from "../types/pods.ts";
import type { StackShape } from "../types/stack.ts";
import { type Folder, mountsOf, reserve, restrictedPod, scrapeAnnotations, scratch } from "./base.ts";
import { etcdPorts } from "./discovery.ts";
import { changePod } from "./patch.ts";

export function etcdPod(plan: StackShape): PodTemplate {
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
  const pod = restrictedPod(plan, {
    labels: { ...componentLabels("etcd"), [label.memberOf]: name },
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
      resources: reserve("100m", "256Mi", "4Gi"),
      readinessProbe: { ...probe("/readyz"), periodSeconds: 1 },
      livenessProbe: { ...probe("/livez"), periodSeconds: 10, failureThreshold: 6 },
    },
  });
  return changePod(plan, pod, settings.etcd);
}
