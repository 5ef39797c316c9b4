// The library's entry point. `ServingStack` is the whole of a stack file; the others are its parts.
export type { GraphPlan } from "../plan/types/graphs.ts";
export type { PoolPlan } from "../plan/types/pools.ts";
export type { Plan } from "../plan/types/stack.ts";
export type { Finding } from "../settings/finding.ts";
export { providerDefaults } from "./cluster.ts";
export { Etcd } from "./discovery/etcd.ts";
export { Nats } from "./discovery/nats.ts";
export { ServingGraph } from "./graphs/serving-graph.ts";
export type { StackSettings } from "./inputs/plain.ts";
export { planSettings } from "./inputs/plan.ts";
export type * from "./inputs/types.ts";
export { DevicePlugin } from "./pools/device-plugin.ts";
export { NodePool } from "./pools/node-pool.ts";
export { ServingStack } from "./stack/serving-stack.ts";
