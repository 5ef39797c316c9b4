// This file imports nothing of AWS, as every stack loads it.
import * as pulumi from "@pulumi/pulumi";
import { ownTags } from "../../plan/eks/cluster.ts";
import { longestPause } from "../../plan/proxy/config.ts";
import type { Plan } from "../../plan/types/stack.ts";

/** EKS's own load balancer would cut a connection that is idle for 60 s, and `tandem reap` could not find it. */
export function loadBalancerAnnotations({ settings: { cluster } }: Plan): Record<string, string> {
  if (!cluster.eks) return {};
  const tags = Object.entries(ownTags(cluster.eks, pulumi.getProject(), pulumi.getStack()));
  // kubernetes/cloud-provider-aws, docs/service_controller.md.
  const prefix = "service.beta.kubernetes.io/aws-load-balancer";
  return {
    [`${prefix}-connection-idle-timeout`]: String(longestPause),
    [`${prefix}-additional-resource-tags`]: tags.map((pair) => pair.join("=")).join(),
  };
}
