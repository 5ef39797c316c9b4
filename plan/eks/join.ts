// How a server of the user's own becomes a node: the EKS user guide's chapter on hybrid nodes.
import { ciliumChart, hybridNodeadm, hybridNodeLabel } from "../../catalog/eks.ts";
import type { PoolPlan } from "../pools/types.ts";
import { shellLine } from "../shell.ts";
import { prefixOf } from "./cidr.ts";
import { parseTaint } from "./node-groups.ts";
import { kubeletFlags, nodeConfig } from "./user-data.ts";

/** Each server's share of the pods' ranges. It cannot change once Cilium runs. */
export const podPrefix = 25;

/** How many servers the pods' ranges hold. */
export const serverRoom = (podCidrs: string[]): number =>
  Math.floor(podCidrs.reduce((sum, cidr) => sum + 2 ** (podPrefix - prefixOf(cidr)), 0));

export interface Invitation {
  name: string;
  region: string;
  version: string;
  activationId: string;
  activationCode: string;
}

/** A script to run as root on each server of the pool. It holds the activation's code. */
export function joinScript(pool: PoolPlan, { name, region, version, ...ssm }: Invitation): string {
  // No taint for the cards: etcd, NATS and the frontends run on these servers too.
  const flags = kubeletFlags(pool.placement.nodeSelector ?? {}, pool.settings.taints.map(parseTaint));
  // The script may itself arrive on standard input, which the package manager must not read.
  return `#!/bin/bash
set -euo pipefail
curl --fail --silent --show-error --location --retry 5 --output /usr/local/bin/nodeadm ${hybridNodeadm}
chmod +x /usr/local/bin/nodeadm
${shellLine("/usr/local/bin/nodeadm", "install", version, "--credential-provider", "ssm")} </dev/null
config=$(mktemp)
trap 'rm -f "$config"' EXIT
cat >"$config" <<'END'
${nodeConfig({ cluster: { name, region }, hybrid: { ssm }, kubelet: { flags } })}
END
/usr/local/bin/nodeadm init --config-source "file://$config"
`;
}

/** Installs Cilium on the hybrid nodes alone, which are not ready without it. */
export function cniCommand(context: string, podCidrs: string[]): string {
  const matchExpressions = [{ key: hybridNodeLabel.key, operator: "In", values: [hybridNodeLabel.value] }];
  const affinity = {
    nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: [{ matchExpressions }] } },
  };
  const values = {
    affinity,
    ipam: {
      mode: "cluster-pool",
      operator: { clusterPoolIPv4MaskSize: podPrefix, clusterPoolIPv4PodCIDRList: podCidrs },
    },
    operator: { affinity, unmanagedPodWatcher: { restart: false } },
    envoy: { enabled: false },
  };
  return shellLine(
    ...["helm", "upgrade", "--install", "cilium", ciliumChart.address, "--version", ciliumChart.version],
    ...["--kube-context", context, "--namespace", "kube-system"],
    ...Object.entries(values).flatMap(([key, value]) => ["--set-json", `${key}=${JSON.stringify(value)}`]),
  );
}
