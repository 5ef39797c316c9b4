import { label } from "../../release/contract.ts";
import type { Tree } from "../../settings/merge.ts";
import type { PoolPlan } from "../types/pools.ts";
import type { StackShape } from "../types/stack.ts";
import { nodeMemoryGiB } from "./host-memory.ts";

/** The settings with which another stack borrows all of a pool. */
export function asBorrowed({ namespace }: StackShape, pool: PoolPlan): Tree {
  const { memoryGiB, allocation, taints, runtimeClass, groups, otherGpus, scaleOutPorts, gaudiSoftware, rdma } =
    pool.settings;
  const selector = pool.placement.nodeSelector;
  return {
    ...{ memoryGiB, allocation, taints, runtimeClass, groups, otherGpus, scaleOutPorts, gaudiSoftware, selector },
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
