import * as pulumi from "@pulumi/pulumi";
import { recordedPlan, recordOf } from "../../plan/diff/record.ts";
import { summaryOf } from "../../plan/diff/summary.ts";
import type { Plan } from "../../plan/types/stack.ts";
import { reveal } from "../live/values.ts";

/** The function behind `StackReference`, which would add a resource to every stack. It needs no cluster. */
async function lastRecord(): Promise<string | undefined> {
  const name = `${pulumi.getOrganization()}/${pulumi.getProject()}/${pulumi.getStack()}`;
  const answer: unknown = await pulumi.runtime.invoke("pulumi:pulumi:readStackOutputs", { name });
  const record = reveal<{ outputs?: { applied?: unknown } }>(answer).outputs?.applied;
  return typeof record === "string" ? record : undefined;
}

async function sayChanges(plan: Plan): Promise<void> {
  const record = await lastRecord();
  const old = record === undefined || record === recordOf(plan) ? undefined : recordedPlan(record, plan);
  const summary = old && summaryOf(old, plan);
  if (summary) await pulumi.log.info(summary);
}

/**
 * Says what has changed since the last `up` that succeeded, and returns the output `applied`, for the next run to read.
 * It is secret, as it holds values that a summary hides.
 */
export function reportChanges(plan: Promise<Plan>, done: pulumi.Input<unknown>): pulumi.Output<string> {
  const record = plan.then(async (planned) => {
    // A summary is no reason to stop a deployment.
    await sayChanges(planned).catch(({ message }: Error) =>
      pulumi.log.info(`The last up's settings could not be read, so its changes are not listed: ${message}`),
    );
    return recordOf(planned);
  });
  return pulumi.secret(pulumi.all([record, done]).apply(([text]) => text));
}
