import * as z from "zod";
import { defaultEksVersion, nodeSystems } from "../../catalog/eks.ts";
import * as v from "../values.ts";

/** The digits of an id that Pulumi does not know yet. AWS makes none of this length, and nobody would type it. */
export const unknownId = "-7e5c0fa1d93b";

const awsId = (prefix: string, what: string) =>
  v.late(
    v.matching(
      new RegExp(`^(${prefix})-[0-9a-f]{8,17}$`),
      `Write the id of ${what}, as in ${prefix.split("|")[0]}-0123456789abcdef0.`,
    ),
    prefix.split("|")[0] + unknownId,
  );
const instanceType = v.matching(/^[a-z][a-z0-9-]{0,19}\.[a-z0-9-]{1,20}$/, "Write an EC2 type, as in dl2q.24xlarge.");
const principal = v.late(
  v.matching(
    /^arn:aws:iam::\d{12}:(role|user)\/[\w+=,.@/-]+$/,
    "Write the ARN of an IAM role or user, as in arn:aws:iam::111122223333:role/admins.",
  ),
  `arn:aws:iam::000000000000:role/${v.unknownText}`,
);
const tagKey = v.matching(
  /^(?![aA][wW][sS]:|tandem:)[\w .:/+@-]{1,128}$/,
  "Use up to 128 letters, digits, spaces and _.:/+@- in a tag's key, with no aws: or tandem: first.",
);
const tagValue = v.late(
  v.matching(
    /^[\p{L}\p{N} _.:/=+@-]{0,256}$/u,
    "AWS would refuse this value. Use up to 256 letters, digits, spaces and _.:/=+@-.",
  ),
);
const ranges = z.array(v.cidr).min(1);

const hybrid = z.strictObject({
  nodeCidrs: ranges.describe("The networks that your servers are in."),
  podCidrs: ranges.describe("The networks that their pods get addresses from. Each server takes a /25."),
  gateway: awsId("tgw|vgw", "a transit gateway or virtual private gateway")
    .optional()
    .describe("The transit gateway or virtual private gateway that reaches them. Default: you add the routes."),
  activation: v.count(1).default(1).describe("The join script works for 24 hours. Raise this number for a new one."),
});

export const eksSchema = z.strictObject({
  region: v
    .matching(/^(?!cn-)[a-z]{2}-[a-z]+-\d$/, "Write a commercial AWS region, as in us-west-2.")
    .describe("The AWS region."),
  version: v.version.default(defaultEksVersion).describe("Kubernetes' version, in quotes."),
  vpcCidr: v.cidr.optional().describe("The range of the VPC to create, from /16 to /20. Default: `10.0.0.0/16`."),
  subnets: z
    .array(awsId("subnet", "a subnet"))
    .min(2, "EKS needs subnets in two zones. Add another.")
    .optional()
    .describe("Private subnets of your own VPC, with a route out, in two zones or more. Default: create a VPC."),
  serviceCidr: v.cidr.default("172.20.0.0/16").describe("The range of Kubernetes' Services, from /12 to /24."),
  endpoint: v
    .choice(["public", "private"])
    .default("public")
    .describe("Where the API is. With `private`, Pulumi must run where it can reach the VPC."),
  allowedCidrs: ranges
    .optional()
    .describe("The addresses that may reach the API. Default: all for `public`, the VPC for `private`."),
  admins: z.array(principal).default([]).describe("IAM roles that administer the cluster, besides its creator."),
  previewRole: principal.optional().describe("The IAM role of pull-request previews. It may read the whole cluster."),
  supportNodes: z
    .strictObject({
      instanceType: instanceType.default("m7i.large").describe("Their EC2 type."),
      nodes: v.count(1, 100).optional().describe("How many. Default: 2, or 3 for three etcd members."),
    })
    .prefault({})
    .describe("The CPU nodes for the add-ons, etcd, NATS, frontends and proxies."),
  tags: z.record(tagKey, tagValue).default({}).describe("Tags for everything. A change to them recycles the nodes."),
  hybrid: hybrid.optional().describe("The networks of your own servers, for pools with `hybrid: true`."),
});
export type EksSettings = z.output<typeof eksSchema>;

/** The settings of a pool that shape its node group. */
export const nodeGroupSettings = {
  capacity: v.choice(["on-demand", "spot"]).optional().describe("How the nodes are bought. Default: `on-demand`."),
  reservation: awsId("cr", "a capacity reservation").optional().describe("A capacity reservation. It needs `zone`."),
  placementGroup: v
    .late(
      v.matching(/^[!-~]([ -~]{0,253}[!-~])?$/, "Write the name of a placement group, in up to 255 ASCII characters."),
    )
    .optional()
    .describe(
      "A placement group of yours, such as the reservation's. Default: with `rdma` and no `reservation`, a new one.",
    ),
  zone: v
    .matching(/^[a-z]{2}-[a-z]+-\d[a-z]$/, "Write an availability zone, as in us-west-2b.")
    .optional()
    .describe("The nodes' zone. Default: for cards, the first that offers the type."),
  ami: awsId("ami", "an AMI").optional().describe("Your own image, with the cards' driver in it."),
  os: v
    .choice(nodeSystems)
    .optional()
    .describe("The EKS image that the nodes run, or that `ami` is built on. Default: `al2023`, or `ubuntu` for DL1."),
  diskSize: v.size.optional().describe("Each node's root volume. Default: `500Gi` with cards, `50Gi` without."),
};

/** The settings of a pool that mean something only in an EKS cluster. */
export const eksPoolSettings = {
  instanceType: instanceType.optional().describe("The EC2 type of a node group to create."),
  ...nodeGroupSettings,
  hybrid: v.flag
    .default(false)
    .describe("Your own servers, which join through EKS Hybrid Nodes. `nodes` is 0 until you say that they have."),
  vcpusPerNode: v.count(1, 4096).optional().describe("The vCPUs of a hybrid server, by which AWS bills it."),
};
