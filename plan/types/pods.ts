// Kubernetes' pod types, from Pulumi's SDK and with plain values. Only types are imported, so the planner loads no SDK.
import type { types } from "@pulumi/kubernetes";
import type { Unwrap } from "@pulumi/pulumi";

export type PodSpec = Unwrap<types.input.core.v1.PodSpec>;
export type Container = Unwrap<types.input.core.v1.Container>;
export type EnvVar = Unwrap<types.input.core.v1.EnvVar>;
export type Probe = Unwrap<types.input.core.v1.Probe>;
export type SecurityContext = Unwrap<types.input.core.v1.SecurityContext>;
export type Toleration = Unwrap<types.input.core.v1.Toleration>;
export type Volume = Unwrap<types.input.core.v1.Volume>;
export type VolumeMount = Unwrap<types.input.core.v1.VolumeMount>;

export type EnvValue =
  | string
  | { field: string }
  | { existingSecret: string; key: string }
  | { configMap: string; key: string; optional: boolean };
export type Env = Readonly<Record<string, EnvValue>>;

export type Placement = Pick<PodSpec, "nodeSelector" | "tolerations">;

export interface PodTemplate {
  metadata: { labels: Record<string, string>; annotations?: Record<string, string> };
  spec: PodSpec;
}
