// How a server of the user's own becomes a node: the EKS user guide's chapter on hybrid nodes.
import { ciliumChart, habanaRuntime, hybridNodeadm, hybridNodeLabel } from "../../catalog/eks.ts";
import { shellLine } from "../shell.ts";
import type { PoolPlan } from "../types/pools.ts";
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

/**
 * nodeadm writes containerd's config anew, without Habana's runtime, and imports this. In containerd 1 an import replaces
 * a plugin's whole section, so this repeats what nodeadm sets there (aws/eks-hybrid, config.template.toml).
 */
function gaudiContainerd({ settings }: PoolPlan): string {
  const cri = 'plugins."io.containerd.grpc.v1.cri"';
  const runtime = (handler: string) => `[${cri}.containerd.runtimes.${handler}]
runtime_type = "io.containerd.runc.v2"
[${cri}.containerd.runtimes.${handler}.options]
SystemdCgroup = true`;
  return `version = 2
[${cri}.containerd]
default_runtime_name = "${settings.runtimeClass ? "runc" : habanaRuntime.handler}"
discard_unpacked_layers = true
[${cri}.registry]
config_path = "/etc/containerd/certs.d:/etc/docker/certs.d"
[${cri}.cni]
bin_dir = "/opt/cni/bin"
conf_dir = "/etc/cni/net.d"
${runtime("runc")}
${runtime(habanaRuntime.handler)}
BinaryName = "${habanaRuntime.program}"
`;
}

const runtimeCheck = `[[ -x ${habanaRuntime.program} ]] ||
  echo "Install habanalabs-container-runtime: no worker starts on this server without it." >&2
`;

/** A script to run as root on each server of the pool. It holds the activation's code. */
export function joinScript(pool: PoolPlan, { name, region, version, ...ssm }: Invitation): string {
  // No taint for the cards: etcd, NATS and the frontends run on these servers too.
  const flags = kubeletFlags(pool.placement.nodeSelector ?? {}, pool.settings.taints.map(parseTaint));
  const containerd = pool.accelerator.family === "gaudi" ? { config: gaudiContainerd(pool) } : undefined;
  const install = shellLine("/usr/local/bin/nodeadm", "install", version, "--credential-provider", "ssm");
  // The script may itself arrive on standard input, which the package manager must not read.
  return `#!/bin/bash
set -euo pipefail
${containerd ? runtimeCheck : ""}# RHEL has no containerd of its own. One that is installed stays, whatever the source.
containerd=distro
if grep -Eqx 'ID="?rhel"?' /etc/os-release; then containerd=docker; fi
curl --fail --silent --show-error --location --retry 5 --output /usr/local/bin/nodeadm ${hybridNodeadm}
chmod +x /usr/local/bin/nodeadm
${install} --containerd-source "$containerd" </dev/null
config=$(mktemp)
trap 'rm -f "$config"' EXIT
cat >"$config" <<'END'
${nodeConfig({ cluster: { name, region }, hybrid: { ssm }, kubelet: { flags }, containerd })}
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
