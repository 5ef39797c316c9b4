import * as z from "zod";
import { acceleratorNames } from "../../catalog/accelerators.ts";
import { eksPoolSettings } from "../eks/schema.ts";
import * as v from "../values.ts";

export const poolSchema = z.strictObject({
  accelerator: v.choice(acceleratorNames).optional().describe("The card. `instanceType` implies it."),
  nodes: z
    .union([v.count(0, 10_000), z.array(v.objectName)], {
      error: "Write the nodes' names as a list, as in [gaudi-01], or their count with a selector or an instanceType.",
    })
    .optional()
    .describe("Names of nodes to label, or a count with `selector` or `instanceType`. 0 parks the pool. Default: 1."),
  selector: v.labels.optional().describe("Labels that the pool's nodes already have."),
  cardsPerNode: v.count(1, 256).optional().describe("Cards in each node. Default: 8, or 1 for XPU cards."),
  memoryGiB: v.amount().optional().describe("Usable memory of one card. Default: the catalog's."),
  nodeMemoryGiB: v
    .amount()
    .optional()
    .describe("Host memory that each node has for pods. Default: that of `instanceType`, or else unknown."),
  allocation: v.choice(["device-plugin", "dra"]).default("device-plugin").describe("How pods get cards."),
  installPlugins: v.flag
    .default(true)
    .describe("Set false where the cluster already runs the plugins or the DRA driver."),
  pluginImages: z.record(v.word, v.image).default({}).describe("Other images for the plugins, by plugin name."),
  borrow: z
    .strictObject({
      cards: v.count(1).describe("This stack's quota."),
      from: v.namespaceName
        .optional()
        .describe("The namespace of the stack that owns the pool of this name. Or set `selector`."),
    })
    .optional()
    .describe("Use a pool that another stack or an administrator owns."),
  taints: z
    .array(v.taint)
    .default([])
    .describe("Taints that the nodes have, to tolerate. Tandem never taints a node that exists."),
  runtimeClass: v.objectName
    .optional()
    .describe("The workers' RuntimeClass, where Habana's runtime is not the default."),
  groups: z.array(v.count(0)).default([]).describe("The host's group ids that own the cards' device files."),
  otherGpus: v.flag
    .optional()
    .describe(
      "XPU workers see GPUs that are not theirs, such as an integrated one. Default: true, unless a worker takes all of `cardsPerNode`, or the plugin is not Tandem's GPU plugin.",
    ),
  scaleOutPorts: v.flag.optional().describe("The Gaudi cards' external network ports are up. Default: false."),
  gaudiSoftware: v.version
    .optional()
    .describe("The Gaudi software on the nodes, in quotes. Images are checked against it."),
  rdma: z
    .strictObject({
      interfaces: z
        .array(v.word)
        .optional()
        .describe("The adapters to share, by interface name. Default: every Mellanox adapter."),
      resource: v.labelKey.optional().describe("The resource of an RDMA plugin that already runs."),
      networks: z
        .array(v.namespacedName)
        .min(1)
        .optional()
        .describe("For RoCE: the Multus networks that give a pod an interface on the adapters. InfiniBand needs none."),
    })
    .optional()
    .describe("The nodes have RDMA adapters, for `kvTransfer: direct`. Write `{}` for the defaults."),
  hourlyUsdPerNode: v.price.optional().describe("What one node costs you, for hardware that has no list price."),
  ...eksPoolSettings,
});

export type PoolSettings = z.output<typeof poolSchema>;
