import * as pulumi from "@pulumi/pulumi";
import { managedPolicies, managedPolicyArn } from "../../plan/eks/policies.ts";
import * as aws from "./aws.ts";
import type { AwsScope } from "./scope.ts";

export const policy = (...statements: pulumi.Input<object>[]): pulumi.Output<string> =>
  pulumi
    .output(statements)
    .apply((all) =>
      JSON.stringify({ Version: "2012-10-17", Statement: all.map((each) => ({ Effect: "Allow", ...each })) }),
    );

export interface Role {
  name: pulumi.Output<string>;
  arn: pulumi.Output<string>;
  /** What uses the role depends on these, so that it can still clean up while it is deleted. */
  grants: pulumi.Resource[];
}

/** A role that one AWS service may assume, with policies that AWS manages. */
export function createRole(
  scope: AwsScope,
  purpose: keyof typeof managedPolicies,
  service: string,
  trust: object = {},
): Role {
  const label = `${scope.name}-${purpose}`;
  const assumeRolePolicy = policy({
    Action: "sts:AssumeRole",
    Principal: { Service: `${service}.amazonaws.com` },
    ...trust,
  });
  const { name, arn } = new aws.Role(label, { assumeRolePolicy }, scope.options);
  const grants = managedPolicies[purpose].map(
    (each) =>
      new aws.RolePolicyAttachment(
        `${label}-${each}`,
        { role: name, policyArn: managedPolicyArn(each) },
        scope.options,
      ),
  );
  return { name, arn, grants };
}
