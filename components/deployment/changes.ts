import * as pulumi from "@pulumi/pulumi";
import { version } from "../../operations/version.ts";
import { changesSince, type LastOutputs } from "../../plan/diff/record.ts";
import type { Plan } from "../../plan/types/stack.ts";

/** A summary is no reason to stop a deployment. */
export const reportUnreadable = ({ message }: Error): Promise<void> =>
  pulumi.log.info(`The last up's settings could not be read, so its changes are not listed: ${message}`);

/** Says what has changed since the last `up` that succeeded. */
export async function reportChanges(last: LastOutputs, plan: Plan): Promise<void> {
  try {
    const summary = changesSince(last, plan, version);
    if (summary) await pulumi.log.info(summary);
  } catch (error) {
    await reportUnreadable(error as Error);
  }
}
