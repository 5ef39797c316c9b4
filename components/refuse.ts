import * as pulumi from "@pulumi/pulumi";
import { type Finding, formatFinding, refusal } from "../settings/finding.ts";
import { isPreview } from "./sdk/run.ts";

/** A refusal that a component makes, worded like those of the plan. */
export const refusalText = (rule: string, path: string, message: string): string =>
  formatFinding(refusal(rule, path, message));

/** The SDK prints no trace for a RunError but still colours it, which takes Node 24 half a minute. */
export const bareError = (message: string): pulumi.RunError =>
  Object.assign(new pulumi.RunError(message), { stack: undefined });

/** Ends the program with this message and nothing else. */
export function refuse(message: string): never {
  throw bareError(message);
}

/** A formatted finding for Pulumi's log, which puts the level in front itself. */
export const withoutLevel = (text: string): string => text.replace(/^(error|warning) /, "");

/** Refuses an `up`. A preview only warns, as the cluster may change before its `up`. */
export async function refuseUp(findings: Finding[]): Promise<void> {
  if (findings.length === 0) return;
  const text = findings.map((finding) => withoutLevel(formatFinding(finding))).join("\n");
  if (!isPreview()) refuse(text);
  await pulumi.log.warn(`${text}\n  Until that is mended, up will refuse.`);
}
