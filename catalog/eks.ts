import { hostFolders, type Plugin, socketFolder } from "./plugins.ts";

/** Support on 2026-12-25, from the EKS user guide's table of versions. Extended support costs six times the fee. */
export const eksVersions: Readonly<Record<string, "standard" | "extended">> = {
  "1.32": "extended",
  "1.33": "extended",
  "1.34": "extended",
  "1.35": "standard",
  "1.36": "standard",
  "1.37": "standard",
};
export const defaultEksVersion = "1.36";

/** EKS puts no control plane in these (its user guide, "VPC and subnet requirements"). */
export const zonesWithoutControlPlane: readonly string[] = ["use1-az3", "usw1-az2", "cac1-az3"];

export const nodeSystems = ["al2023", "ubuntu"] as const;
export type NodeSystem = (typeof nodeSystems)[number];
export const rootDevices: Record<NodeSystem, string> = { al2023: "/dev/xvda", ubuntu: "/dev/sda1" };

/** Where Canonical publishes the id of its newest EKS image. */
export const ubuntuImageParameter = (version: string): string =>
  `/aws/service/canonical/ubuntu/eks/24.04/${version}/stable/current/amd64/hvm/ebs-gp3/ami-id`;

/** Where nodeadm mounts its array of the instance's own disks (awslabs/amazon-eks-ami, setup-local-disks). */
export const nvmeFolder = "/mnt/k8s-disks/0";

/** The id that the shipped stack has in place of an image that only the user can build. */
export const placeholderAmi = "ami-0123456789abcdef0";

export const gaudiInstaller = (software: string): string =>
  `https://vault.habana.ai/artifactory/gaudi-installer/${software}/habanalabs-installer.sh`;

// aws/eks-charts, aws-efa-k8s-device-plugin. The chart no longer lists DL1, so the pool's label chooses the nodes.
export const efaResource = "vpc.amazonaws.com/efa";
export const efaPlugin: Plugin = {
  name: "efa",
  image: "602401143452.dkr.ecr.us-west-2.amazonaws.com/eks/aws-efa-k8s-device-plugin:v0.5.20",
  mounts: hostFolders(socketFolder, "/dev/infiniband", "/opt/aws/neuron"),
  privileged: true,
  hostNetwork: true,
};

// The EKS user guide's chapter on hybrid nodes.
export const hybridNodeLabel = { key: "eks.amazonaws.com/compute-type", value: "hybrid" } as const;
export const hybridNodeadm = "https://hybrid-assets.eks.amazonaws.com/releases/latest/bin/linux/amd64/nodeadm";
/** HabanaAI/habana-container-runtime, README.md. */
export const habanaRuntime = { handler: "habana", program: "/usr/bin/habana-container-runtime" } as const;
export const ciliumChart = { address: "oci://public.ecr.aws/eks/cilium/cilium", version: "1.18.3-0" } as const;
