// This file imports nothing of AWS, as every stack loads it.
import * as pulumi from "@pulumi/pulumi";
import { longestPause } from "../../endpoint/contract.ts";
import { ownTags } from "../../plan/eks/cluster.ts";
import type { Plan } from "../../plan/types/stack.ts";

// kubernetes/cloud-provider-aws, docs/service_controller.md.
const prefix = "service.beta.kubernetes.io/aws-load-balancer";

/**
 * EKS's own load balancer would cut a connection that is idle for 60 s. Any cluster may be on EKS, and other clouds
 * ignore the annotation. The tags let `tandem reap` find the load balancer of a cluster that the stack made.
 */
export function loadBalancerAnnotations({ settings: { cluster } }: Plan): Record<string, string> {
  const idleTimeout = { [`${prefix}-connection-idle-timeout`]: String(longestPause) };
  if (!cluster.eks) return idleTimeout;
  const tags = Object.entries(ownTags(cluster.eks, pulumi.getProject(), pulumi.getStack()));
  return { ...idleTimeout, [`${prefix}-additional-resource-tags`]: tags.map((pair) => pair.join("=")).join() };
}
