// What an EC2 node runs when it first boots.
import { gaudiInstaller, nvmeFolder } from "../../catalog/eks.ts";
import { shellLine } from "../shell.ts";
import { dnsAddress } from "./cidr.ts";
import type { NodeGroupPlan, Taint } from "./node-groups.ts";

/** A cluster as nodeadm names its parts. `cidr` is the Services' range. */
export interface ClusterAddress {
  name: string;
  apiServerEndpoint: string;
  certificateAuthority: string;
  cidr: string;
}

export function kubeletFlags(labels: Record<string, string>, taints: Taint[]): string[] {
  const lists = {
    "--node-labels": Object.entries(labels).map(([key, value]) => `${key}=${value}`),
    "--register-with-taints": taints.map(({ key, value, effect }) => `${key}=${value}:${effect}`),
  };
  return Object.entries(lists).flatMap(([flag, list]) => (list.length > 0 ? [`${flag}=${list.join()}`] : []));
}

export const nodeConfig = (spec: object): string =>
  JSON.stringify({ apiVersion: "node.eks.aws/v1alpha1", kind: "NodeConfig", spec }, null, 2);

const onePart = (type: string, body: string) => `MIME-Version: 1.0
Content-Type: multipart/mixed; boundary="//"

--//
Content-Type: ${type}

${body}
--//--
`;

// Ubuntu has no nodeadm to do this.
const mountNvme = `mapfile -t disks < <(lsblk --nodeps --noheadings --paths --output NAME,MODEL | awk '/Instance Storage/ { print $1 }')
mdadm --create /dev/md0 --run --force --level=0 --raid-devices="\${#disks[@]}" "\${disks[@]}"
mkfs.ext4 -q -L tandem-cache /dev/md0
mkdir -p ${nvmeFolder}
echo 'LABEL=tandem-cache ${nvmeFolder} ext4 noatime,nofail 0 0' | tee -a /etc/fstab
mount /dev/md0 ${nvmeFolder}`;

// Canonical builds its EKS image on Ubuntu Minimal.
const installMdadm = `if ! command -v mdadm >/dev/null; then
  apt-get update
  DEBIAN_FRONTEND=noninteractive apt-get -o DPkg::Lock::Timeout=300 install --yes --no-install-recommends mdadm
fi`;

const installGaudi = (software: string) => `export HOME=/root DEBIAN_FRONTEND=noninteractive
apt-get update
apt-get -o DPkg::Lock::Timeout=300 install --yes "linux-headers-$(uname -r)"
${shellLine("curl", "--fail", "--location", "--retry", "5", "--output", "/root/gaudi.sh", gaudiInstaller(software))}
bash /root/gaudi.sh install --type base -y`;

function ubuntuScript(group: NodeGroupPlan, cluster: ClusterAddress): string {
  return [
    "#!/bin/bash",
    "set -euo pipefail",
    ...(group.installsMdadm ? [installMdadm] : []),
    ...(group.instance?.localNvme ? [mountNvme] : []),
    ...(group.gaudiSoftware ? [installGaudi(group.gaudiSoftware)] : []),
    // Last, so that a node whose driver failed never joins.
    shellLine(
      ...["/etc/eks/bootstrap.sh", cluster.name, "--apiserver-endpoint", cluster.apiServerEndpoint],
      ...["--b64-cluster-ca", cluster.certificateAuthority, "--dns-cluster-ip", dnsAddress(cluster.cidr)],
      ...["--kubelet-extra-args", kubeletFlags(group.labels, group.taints).join(" ")],
    ),
  ].join("\n");
}

/** EKS tells a node of its cluster only where EKS chose the image. Nothing, where that is all it needs. */
export function userData(group: NodeGroupPlan, cluster: ClusterAddress): string | undefined {
  if (group.os === "ubuntu") return onePart("text/x-shellscript", ubuntuScript(group, cluster));
  const spec = {
    ...(group.ami && { cluster, kubelet: { flags: kubeletFlags(group.labels, group.taints) } }),
    ...(group.instance?.localNvme && { instance: { localStorage: { strategy: "RAID0" } } }),
  };
  return Object.keys(spec).length > 0 ? onePart("application/node.eks.aws", nodeConfig(spec)) : undefined;
}
