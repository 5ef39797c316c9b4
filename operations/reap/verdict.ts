import { existsSync } from "node:fs";
import type { UpdateSummary } from "@pulumi/pulumi/automation/index.js";
import { pulumiFilesOf, readPulumiFile } from "../../spec/layer.ts";
import { duration, flag, seconds } from "../../spec/values.ts";
import type { Backend, Resource } from "./backend.ts";

export type Expiry = { expired: false; why: string } | { expired: true; why: string; resources: Resource[] };

const keep = (why: string): Expiry => ({ expired: false, why });
const minute = (time: number) => `${new Date(time).toISOString().slice(0, 16).replace("T", " ")} UTC`;

/** A value that cannot be read may have meant yes. */
const mayProtect = (value: unknown) => value !== undefined && flag.safeParse(value).data !== false;

function protectedInFile(stack: string): boolean {
  const files = pulumiFilesOf(stack.replace(/.*\//, ""));
  return files.some((file) => existsSync(file) && mayProtect(readPulumiFile(file).values?.protect));
}

/**
 * Whether a stack has outlived its `ttl`. The history holds the config of every `up`, on every backend and also where
 * the `up` failed, so the program stores no clock that would show in a preview.
 */
export async function judge(backend: Backend, project: string, stack: string, now: number): Promise<Expiry> {
  const history = await backend.history(stack);
  const since = history.slice(0, history.findIndex(({ kind }) => kind === "update") + 1);
  const up = since.at(-1);
  if (!up) return keep("no up in its history");
  const protects = ({ config = {} }: UpdateSummary) =>
    "tandem:protect" in config && mayProtect(config["tandem:protect"]?.value ?? "secret");
  if (since.some(protects) || protectedInFile(stack)) return keep("protected");
  const written = up.config?.["tandem:ttl"];
  if (!written) return keep("no ttl");
  const { data: ttl } = duration.safeParse(written.value);
  if (!ttl) return keep("its ttl is not a duration in plain text, such as 8h");
  if (history[0]?.result === "in-progress") return keep("an update is running");
  const end = Number(up.endTime ?? up.startTime) + seconds(ttl) * 1000;
  if (!(end <= now)) return keep(`live until ${minute(end)}`);

  const resources = await backend.resources(stack);
  if (resources.length === 0) return keep("already destroyed");
  // A backend in Pulumi's old layout lists the stacks of every project.
  if (resources.some(({ urn }) => urn.split("::")[1] !== project)) return keep("of another project");
  if (resources.some(({ protect }) => protect)) return keep("protected");
  return { expired: true, why: `expired ${minute(end)}`, resources };
}
