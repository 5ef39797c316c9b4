import type { Accelerator, AcceleratorName } from "../../catalog/accelerators.ts";
import type { Plugin } from "../../catalog/plugins.ts";
import type { PoolSettings } from "../../settings/pools/schema.ts";
import type { Placement } from "./pods.ts";

export interface PoolPlan {
  name: string;
  /** Starts the names of its objects in the stack's namespace. */
  objectName: string;
  settings: PoolSettings;
  acceleratorName: AcceleratorName;
  accelerator: Accelerator;
  nodeCount: number;
  cardsPerNode: number;
  /** What this stack may use: every card, or its quota of a borrowed pool. */
  cards: number;
  /** Usable memory of one card. */
  memoryGiB: number;
  placement: Placement;
  /** Nodes that exist and get the pool's label. */
  nodesToLabel: string[];
  plugins: Plugin[];
  /** The resource that gives a pod the node's fast network, where there is one. */
  rdmaResource?: string;
  /** Where the pool's workers keep models, if the stack names no cache. */
  localCache?: string;
}
