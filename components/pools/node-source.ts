import type * as k8s from "@pulumi/kubernetes";
import type * as pulumi from "@pulumi/pulumi";
import type { Plan } from "../../plan/types/stack.ts";
import type { Tree } from "../../settings/merge.ts";

export interface PoolNodes {
  groups: pulumi.Resource[];
  joinScript?: pulumi.Output<string>;
}

/** A cluster that gives a pool its nodes. A pool knows it by this alone, so that only its own entry point loads AWS's SDK. */
export interface NodeSource extends pulumi.Resource {
  readonly kind: "Cluster";
  readonly provider: k8s.Provider;
  /** The settings of a stack on it. */
  readonly settings: Promise<Tree>;
  createNodes(name: string, plan: Plan, options: pulumi.ResourceOptions): Promise<PoolNodes>;
}
