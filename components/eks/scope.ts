import * as pulumi from "@pulumi/pulumi";
import * as random from "@pulumi/random";
import type { EksStack } from "../../plan/eks/cluster.ts";
import type { Plan } from "../../plan/types/stack.ts";
import type { EksSettings } from "../../settings/eks/schema.ts";
import { bareError, refusalText } from "../refuse.ts";

/** Where the cluster's helper functions put what they create. */
export interface AwsScope {
  /** Starts the name of each resource. */
  name: string;
  plan: EksStack<Plan>;
  eks: EksSettings;
  /** The provider puts these on each resource. What AWS creates on the stack's behalf needs them spelled out. */
  tags: Record<string, string>;
  options: {
    parent: pulumi.Resource;
    provider: pulumi.ProviderResource;
    dependsOn?: pulumi.ResourceOptions["dependsOn"];
  };
}

/** A refusal that needs AWS's answers, so that no rule of the plan can make it. */
export const awsRefusal = (rule: string, path: string, message: string): pulumi.RunError =>
  bareError(refusalText(rule, path, message));

/** The values that the stack first stored under this key. A resource that ignores changes gives those inputs back. */
export const firstRecord = ({ name, options }: AwsScope, key: string, keepers: Record<string, pulumi.Input<string>>) =>
  new random.RandomPassword(
    `${name}-${key}`,
    { length: 8, keepers },
    { parent: options.parent, ignoreChanges: ["keepers"] },
  ).keepers;

/** What AWS answered when the stack first asked. AWS's answers change by the week, and following them would replace nodes. */
export const firstAnswer = (scope: AwsScope, key: string, answer: pulumi.Input<string>): pulumi.Output<string> =>
  pulumi.all([firstRecord(scope, key, { answer }), answer]).apply(([kept, now]) => kept?.answer || now);
