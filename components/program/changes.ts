import * as pulumi from "@pulumi/pulumi";
import { version } from "../../operations/version.ts";
import { changesSince, type LastOutputs, recordOf } from "../../plan/diff/record.ts";
import type { Plan } from "../../plan/types/stack.ts";
import { reveal } from "../live/values.ts";

/** The function behind `StackReference`, which would add a resource to every stack. It needs no cluster. */
async function lastOutputs(): Promise<LastOutputs> {
  const name = `${pulumi.getOrganization()}/${pulumi.getProject()}/${pulumi.getStack()}`;
  const answer: unknown = await pulumi.runtime.invoke("pulumi:pulumi:readStackOutputs", { name });
  return reveal<{ outputs?: LastOutputs }>(answer).outputs ?? {};
}

async function sayChanges(plan: Plan): Promise<void> {
  const summary = changesSince(await lastOutputs(), plan, version);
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
    return recordOf(planned, version);
  });
  return pulumi.secret(pulumi.all([record, done]).apply(([text]) => text));
}
