import type { EksSettings } from "../../settings/eks/schema.ts";
import { overlap } from "./cidr.ts";
import { createdVpc } from "./cluster.ts";

/** An address range that the cluster routes. */
export interface Range {
  path: string;
  cidr: string;
  title: string;
  /** The shortest and longest prefix that AWS takes for it. */
  prefixes: [number, number];
}

export function rangesOf(eks: EksSettings): Range[] {
  const range = (key: string, cidr: string, title: string, ...prefixes: [number, number]): Range => ({
    path: `cluster.eks.${key}`,
    cidr,
    title,
    prefixes,
  });
  const vpc = createdVpc(eks);
  const { nodeCidrs = [], podCidrs = [] } = eks.hybrid ?? {};
  return [
    ...(vpc ? [range("vpcCidr", vpc, "the VPC", 16, 20)] : []),
    range("serviceCidr", eks.serviceCidr, "the Services", 12, 24),
    ...nodeCidrs.map((cidr, index) => range(`hybrid.nodeCidrs.${index}`, cidr, "your servers", 8, 32)),
    ...podCidrs.map((cidr, index) => range(`hybrid.podCidrs.${index}`, cidr, "your servers' pods", 8, 25)),
  ];
}

/** What to say where a range overlaps one of the others. */
export function clash({ cidr }: Range, others: Omit<Range, "prefixes">[]): string | undefined {
  const other = others.find((each) => overlap(cidr, each.cidr));
  return (
    other &&
    `${cidr} overlaps ${other.cidr}, the range of ${other.title}, so traffic would go astray. Change this or ${other.path}.`
  );
}
