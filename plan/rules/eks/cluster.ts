import { eksVersions } from "../../../catalog/eks.ts";
import { etcdHasVolumes } from "../../../settings/discovery/schema.ts";
import { error, warning } from "../../../settings/finding.ts";
import { canonical, contains, prefixOf } from "../../eks/cidr.ts";
import { kubernetesVersion, onPremises, supportNodeCount } from "../../eks/cluster.ts";
import { clash, rangesOf } from "../../eks/ranges.ts";
import { exposuresOf } from "../../stack/exposures.ts";
import { firm } from "../rule.ts";
import { eksRule } from "./eks-rule.ts";

const privateRanges = ["10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10"];

export const eksClusterRules = [
  firm(
    eksRule("eks-settings", "Settings of an EKS cluster contradict each other.", function* (eks, { settings }) {
      for (const key of (["context", "kubeconfig"] as const).filter((each) => settings.cluster[each])) {
        yield error(`cluster.${key}`, `This names a cluster that exists, and eks creates one. Remove ${key} or eks.`);
      }
      if (eks.subnets && eks.vpcCidr)
        yield error("cluster.eks.vpcCidr", "Your subnets are in a VPC that has its range. Remove vpcCidr.");
      if (eks.subnets && eks.hybrid?.gateway)
        yield error(
          "cluster.eks.hybrid.gateway",
          "Tandem changes no route of your own VPC. Remove gateway, and route the remote networks yourself.",
        );
      if (eks.previewRole && eks.admins.includes(eks.previewRole))
        yield error("cluster.eks.previewRole", "This role is among admins, which can preview too. Remove one of them.");
    }),
  ),
  eksRule("eks-version", "EKS does not offer this Kubernetes version, or charges extra for it.", function* (eks) {
    const version = kubernetesVersion(eks);
    const standard = Object.keys(eksVersions).filter((each) => eksVersions[each] === "standard");
    const remedy = `Set one of ${standard.map((each) => `"${each}"`).join(", ")}`;
    if (!eksVersions[version])
      yield error("cluster.eks.version", `EKS is not known to offer ${version}. ${remedy}, or allow: [eks-version].`);
    else if (eksVersions[version] === "extended")
      yield warning("cluster.eks.version", `${version} is in extended support, at six times the fee. ${remedy}.`);
  }),
  firm(
    eksRule("address-range", "An address range is one that AWS would refuse.", function* (eks) {
      const allowed = (eks.allowedCidrs ?? []).map((cidr, index) => ({
        cidr,
        path: `cluster.eks.allowedCidrs.${index}`,
      }));
      const isPrivate = (cidr: string) => privateRanges.some((each) => contains(each, cidr));
      for (const { cidr, path } of [...rangesOf(eks), ...allowed]) {
        if (cidr !== canonical(cidr))
          yield error(path, `A range starts at its first address. Write ${canonical(cidr)}.`);
      }
      for (const { cidr, path, prefixes, title } of rangesOf(eks)) {
        const [shortest, longest] = prefixes;
        if (prefixOf(cidr) < shortest || prefixOf(cidr) > longest)
          yield error(path, `This is the wrong size for ${title}. Write a range from /${shortest} to /${longest}.`);
        else if (!isPrivate(cidr))
          yield error(path, `This is not a private range. Write one within ${privateRanges.join(", ")}.`);
      }
      for (const { cidr, path } of eks.endpoint === "public" ? allowed : []) {
        if (isPrivate(cidr))
          yield error(
            path,
            "A public endpoint never sees a private address. Write a public one, or set endpoint: private.",
          );
      }
    }),
  ),
  firm(
    eksRule(
      "range-overlap",
      "Two of the VPC's, the Services' and the remote networks' ranges overlap.",
      function* (eks) {
        const ranges = rangesOf(eks);
        for (const [index, range] of ranges.entries()) {
          const message = clash(range, ranges.slice(0, index));
          if (message) yield error(range.path, message);
        }
      },
    ),
  ),
  eksRule("open-endpoint", "The cluster's API takes connections from every address.", function* (eks) {
    if (eks.endpoint === "public" && (eks.allowedCidrs ?? ["0.0.0.0/0"]).includes("0.0.0.0/0")) {
      yield warning(
        "cluster.eks.allowedCidrs",
        "Only IAM guards the cluster's API, which the whole internet can reach. List your addresses in allowedCidrs, or set endpoint: private.",
      );
    }
  }),
  eksRule("eks-storage", "A volume needs a kind of storage that the cluster lacks.", function* (_, plan) {
    const { cache, etcd } = plan.settings;
    if (cache?.size && !cache.storageClass) {
      yield error(
        "cache.storageClass",
        "A shared cache needs ReadWriteMany, which the cluster's gp3 class is not. Name a class that is, or use cache.hostPath.",
      );
    }
    if (!etcdHasVolumes(etcd) || plan.settings.discovery !== "etcd") return;
    if (onPremises(plan.settings)) {
      if (!etcd.storageClass)
        yield error(
          etcd.members > 1 ? "etcd.members" : "etcd.volume",
          "Each etcd member needs a volume, and EBS does not reach hybrid nodes. Set etcd.storageClass to a class that does, or discovery: kubernetes.",
        );
    } else if (supportNodeCount(plan.settings) < etcd.members) {
      yield warning(
        "cluster.eks.supportNodes.nodes",
        "Each etcd member is tied to its volume's zone, so with fewer nodes than members one can be left without a node. Set 3 or more.",
      );
    }
  }),
  eksRule(
    "eks-expose",
    "A graph or the endpoint is exposed by something that a new cluster lacks.",
    function* (_, plan) {
      for (const { expose, path } of exposuresOf(plan.settings)) {
        const { type, className } = expose;
        const servedByEks = type === "LoadBalancer" && !className && !onPremises(plan.settings);
        if (!servedByEks) {
          yield warning(
            `${path}.type`,
            `The new cluster has no controller for this ${type}. Install one, and remove it only after destroy has deleted what it serves.`,
          );
        }
      }
    },
  ),
];
