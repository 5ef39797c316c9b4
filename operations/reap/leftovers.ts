import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { stackTag } from "../../plan/eks/cluster.ts";
import { UserError } from "../../spec/user-error.ts";
import type { Resource } from "./backend.ts";

/** Runs the AWS CLI, and gives its standard output. */
export type Aws = (...args: string[]) => Promise<string>;

export const awsCli: Aws = (...args) =>
  promisify(execFile)("aws", args, { maxBuffer: 2 ** 30 }).then(
    ({ stdout }) => stdout,
    ({ code, stderr }: { code?: string; stderr?: string }) => {
      throw new UserError(code === "ENOENT" ? "This needs aws. Install it, and put it on PATH." : stderr?.trim());
    },
  );

/** AWS lists these for about an hour after they have ended. */
export const lingers = (arn: string): boolean => /:(instance|natgateway|fleet|spot-instances-request)\//.test(arn);

/** The ARNs of what still has the stack's tag, in the regions that its state had providers for. */
export async function leftovers(aws: Aws, resources: Resource[]): Promise<string[]> {
  const found: string[] = [];
  for (const { inputs = {} } of resources.filter(({ type }) => type === "pulumi:providers:aws")) {
    const { region, profile, defaultTags = "{}" } = inputs as Record<string, string | undefined>;
    const value = (JSON.parse(defaultTags) as { tags?: Record<string, string> }).tags?.[stackTag];
    if (!value) continue;
    const filters = JSON.stringify([{ Key: stackTag, Values: [value] }]);
    const flags = [`--region=${region}`, ...(profile ? [`--profile=${profile}`] : []), "--output=json"];
    const answer = await aws("resourcegroupstaggingapi", "get-resources", `--tag-filters=${filters}`, ...flags);
    const { ResourceTagMappingList } = JSON.parse(answer) as { ResourceTagMappingList: { ResourceARN: string }[] };
    found.push(...ResourceTagMappingList.map(({ ResourceARN }) => ResourceARN));
  }
  return found;
}
