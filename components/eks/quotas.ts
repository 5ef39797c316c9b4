import * as pulumi from "@pulumi/pulumi";
import { type NodeGroupPlan, quotaNeeds } from "../../plan/eks/node-groups.ts";
import * as aws from "./aws.ts";
import type { AwsScope } from "./scope.ts";

/** Only a warning, as a quota may be about to rise. Where it cannot be read, the plan's own warning stands. */
export async function warnOfQuotas({ eks, options }: AwsScope, groups: NodeGroupPlan[]): Promise<void> {
  // A reservation has taken its share of the quota already.
  for (const { quota, path, vcpus } of quotaNeeds(groups.filter(({ reservation }) => !reservation))) {
    const found = await aws.getServiceQuota({ serviceCode: "ec2", quotaCode: quota.code }, options).catch(() => {});
    if (found && found.value < vcpus) {
      await pulumi.log.warn(
        `${path}.nodes [vcpu-quota]\nThis account's quota "${quota.title}" is ${found.value} vCPUs, and these nodes need ${vcpus}, so their group would fail. Ask for more: aws service-quotas request-service-quota-increase --region ${eks.region} --service-code ec2 --quota-code ${quota.code} --desired-value ${vcpus}`,
      );
    }
  }
}
