// The library's entry point. `ServingStack` is the whole of a stack file; the others are its parts.
export type { GraphPlan } from "../plan/types/graphs.ts";
export type { PoolPlan } from "../plan/types/pools.ts";
export type { Plan } from "../plan/types/stack.ts";
export type { Finding } from "../settings/finding.ts";
export { providerDefaults } from "./cluster.ts";
export type { ComponentArgs } from "./component.ts";
export { Etcd, type EtcdArgs } from "./discovery/etcd.ts";
export { Nats, type NatsArgs } from "./discovery/nats.ts";
export { ServingGraph, type ServingGraphArgs } from "./graphs/serving-graph.ts";
export type { StackSettings } from "./inputs/plain.ts";
export { planSettings } from "./inputs/plan.ts";
export type * from "./inputs/types.ts";
export { DevicePlugin, type DevicePluginArgs } from "./pools/device-plugin.ts";
export { NodePool, type NodePoolArgs } from "./pools/node-pool.ts";
export { Foundation, type FoundationArgs } from "./stack/foundation.ts";
export { ServingStack, type ServingStackArgs } from "./stack/serving-stack.ts";
