import { label } from "../../release/contract.ts";
import type { Tree } from "../../settings/merge.ts";
import type { PoolPlan } from "../types/pools.ts";
import type { StackShape } from "../types/stack.ts";
import { nodeMemoryGiB } from "./host-memory.ts";

/** These describe the nodes themselves, so a borrower takes them as they are. */
const settingsOfNodes = [
  "memoryGiB",
  "allocation",
  "taints",
  "runtimeClass",
  "groups",
  "otherGpus",
  "scaleOutPorts",
  "gaudiSoftware",
] as const;

/** The settings with which another stack borrows all of a pool. */
export function asBorrowed({ namespace }: StackShape, pool: PoolPlan): Tree {
  const { settings } = pool;
  const { rdma } = settings;
  const selector = pool.placement.nodeSelector;
  return {
    ...Object.fromEntries(settingsOfNodes.map((key) => [key, settings[key]])),
    selector,
    accelerator: pool.acceleratorName,
    nodes: pool.nodeCount,
    nodeMemoryGiB: nodeMemoryGiB(pool),
    rdma: rdma && { ...rdma, resource: pool.rdmaResource },
    ...(pool.cardsPerNode > 0 && {
      cardsPerNode: pool.cardsPerNode,
      borrow: { cards: pool.cards || 1, from: selector?.[label.pool] && namespace },
    }),
  };
}
