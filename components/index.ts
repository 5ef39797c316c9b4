// The library's entry point. `ServingStack` is the whole of a stack file; the others are its parts.
export type { GraphPlan, Plan, PoolPlan } from "../plan/types.ts";
export type { Finding } from "../spec/finding.ts";
export type { StackSettings } from "../spec/schema/stack.ts";
export { providerDefaults } from "./cluster.ts";
export type { ComponentArgs } from "./component.ts";
export { DevicePlugin, type DevicePluginArgs } from "./device-plugin.ts";
export { Etcd, type EtcdArgs } from "./etcd.ts";
export { Foundation, type FoundationArgs } from "./foundation.ts";
export { Nats, type NatsArgs } from "./nats.ts";
export { NodePool, type NodePoolArgs } from "./node-pool.ts";
export { type GraphOutputs, ServingGraph, type ServingGraphArgs } from "./serving-graph.ts";
export { ServingStack, type ServingStackArgs } from "./serving-stack.ts";
export { planSettings, type StackInputs } from "./settings.ts";
