import { execFile } from "node:child_process";
import { promisify } from "node:util";
import * as z from "zod";
import { stackTag } from "../../plan/eks/cluster.ts";
import { UserError } from "../../settings/user-error.ts";
import type { Resource } from "./backend.ts";

/** Runs the AWS CLI, and gives its standard output. */
export type AwsCli = (...args: string[]) => Promise<string>;

export const awsCli: AwsCli = (...args) =>
  promisify(execFile)("aws", args, { maxBuffer: 2 ** 30 }).then(
    ({ stdout }) => stdout,
    ({ code, stderr }: { code?: string; stderr?: string }) => {
      throw new UserError(code === "ENOENT" ? "This needs aws. Install it, and put it on PATH." : stderr?.trim());
    },
  );

/** AWS lists these for about an hour after they have ended. */
export const lingers = (arn: string): boolean => /:(instance|natgateway|fleet|spot-instances-request)\//.test(arn);

/** Where a stack's things are in AWS, and the value of their tag. */
export const placesSchema = z.array(z.object({ region: z.string(), profile: z.string().optional(), tag: z.string() }));
export type Places = z.output<typeof placesSchema>;

export const placesOf = (resources: Resource[]): Places =>
  resources
    .filter(({ type }) => type === "pulumi:providers:aws")
    .flatMap(({ inputs = {} }) => {
      const { region = "", profile, defaultTags = "{}" } = inputs as Record<string, string | undefined>;
      const tag = (JSON.parse(defaultTags) as { tags?: Record<string, string> }).tags?.[stackTag];
      return tag ? [{ region, profile, tag }] : [];
    });

/** The ARNs of what still has the stack's tag. */
export async function leftovers(aws: AwsCli, places: Places): Promise<string[]> {
  const found: string[] = [];
  for (const { region, profile, tag } of places) {
    const filters = JSON.stringify([{ Key: stackTag, Values: [tag] }]);
    const flags = [`--region=${region}`, ...(profile ? [`--profile=${profile}`] : []), "--output=json"];
    const answer = await aws("resourcegroupstaggingapi", "get-resources", `--tag-filters=${filters}`, ...flags);
    const { ResourceTagMappingList } = JSON.parse(answer) as { ResourceTagMappingList: { ResourceARN: string }[] };
    found.push(...ResourceTagMappingList.map(({ ResourceARN }) => ResourceARN));
  }
  return found;
}
