import { existsSync } from "node:fs";
import type { UpdateSummary } from "@pulumi/pulumi/automation/index.js";
import { pulumiFilesOf, readPulumiFile } from "../../settings/layer.ts";
import { duration, flag, seconds } from "../../settings/values.ts";
import type { Backend, Resource } from "./backend.ts";

export type Expiry =
  /** `unfinished` needs a person. A `destroyed` stack had expired, and an `empty` one has no `up` in its history. */
  | { expired: false; why: string; state?: "destroyed" | "empty" | "unfinished" }
  | { expired: true; why: string; resources: Resource[] };

const keep = (why: string): Expiry => ({ expired: false, why });
const destroyed: Expiry = { expired: false, why: "already destroyed", state: "destroyed" };
const minute = (time: number) => `${new Date(time).toISOString().slice(0, 16).replace("T", " ")} UTC`;

/** A value that cannot be read may have meant yes. */
const mayProtect = (value: unknown) => value !== undefined && flag.safeParse(value).data !== false;

const inFiles = (stack: string, key: "protect" | "ttl"): unknown[] =>
  pulumiFilesOf(stack.replace(/.*\//, ""))
    .filter((file) => existsSync(file))
    .map((file) => readPulumiFile(file).values?.[key]);

function whyUntouchable(resources: Resource[], project: string): string | undefined {
  // A backend in Pulumi's old layout lists the stacks of every project.
  if (resources.some(({ urn }) => urn.split("::")[1] !== project)) return "of another project";
  return resources.some(({ protect }) => protect) ? "protected" : undefined;
}

/** Pulumi writes an `up` into the history when it ends, so one that was killed leaves only its state and its lock. */
async function judgeUnrecorded(backend: Backend, project: string, stack: string, now: number): Promise<Expiry> {
  const resources = await backend.resources(stack);
  if (resources.length === 0) return { expired: false, why: "no up in its history", state: "empty" };
  const why = inFiles(stack, "protect").some(mayProtect) ? "protected" : whyUntouchable(resources, project);
  if (why) return keep(why);
  const { data: ttl } = duration.safeParse(inFiles(stack, "ttl")[0]);
  const end =
    Math.max(...resources.map(({ modified = "" }) => Date.parse(modified))) + (ttl ? seconds(ttl) * 1000 : NaN);
  if (end <= now) return { expired: true, why: `expired ${minute(end)}`, resources };
  return {
    expired: false,
    state: "unfinished",
    why: `but its first up has not ended. If that was killed, run: pulumi cancel --stack ${stack}, and then up or destroy`,
  };
}

/** The last `up`, and all that came after it. */
const sinceLastUp = (history: UpdateSummary[]) =>
  history.slice(0, history.findIndex(({ kind }) => kind === "update") + 1);

/** The `cluster.context` that the last `up` had in its own config, if any. */
export function lastContext(history: UpdateSummary[]): string | undefined {
  const cluster = sinceLastUp(history).at(-1)?.config?.["tandem:cluster"] as
    { objectValue?: { context?: string } } | undefined;
  return cluster?.objectValue?.context;
}

function isProtected(stack: string, history: UpdateSummary[]): boolean {
  const protects = ({ config = {} }: UpdateSummary) =>
    "tandem:protect" in config && mayProtect(config["tandem:protect"]?.value ?? "secret");
  return sinceLastUp(history).some(protects) || inFiles(stack, "protect").some(mayProtect);
}

/** The verdict on a stack whose time is up. */
async function judgeResources(backend: Backend, project: string, stack: string, why: string): Promise<Expiry> {
  const resources = await backend.resources(stack);
  if (resources.length === 0) return destroyed;
  const objection = whyUntouchable(resources, project);
  return objection ? keep(objection) : { expired: true, why, resources };
}

/** Whether a stack may go that the user has named. Its `ttl` does not count, and its protection does. */
export async function judgeNamed(backend: Backend, project: string, stack: string): Promise<Expiry> {
  if (isProtected(stack, await backend.history(stack))) return keep("protected");
  return judgeResources(backend, project, stack, "to go now");
}

/**
 * Whether a stack has outlived its `ttl`. The history holds the config of every `up`, on every backend and also where
 * the `up` failed, so the program stores no clock that would show in a preview.
 */
export async function judge(backend: Backend, project: string, stack: string, now: number): Promise<Expiry> {
  const history = await backend.history(stack);
  const up = sinceLastUp(history).at(-1);
  if (!up) return judgeUnrecorded(backend, project, stack, now);
  if (isProtected(stack, history)) return keep("protected");
  const written = up.config?.["tandem:ttl"];
  if (!written) return keep("no ttl");
  const { data: ttl } = duration.safeParse(written.value);
  if (!ttl) return keep("its ttl is not a duration in plain text, such as 8h");
  if (history[0]?.result === "in-progress") return keep("an update is running");
  const end = Number(up.endTime ?? up.startTime) + seconds(ttl) * 1000;
  if (!(end <= now)) return keep(`live until ${minute(end)}`);
  return judgeResources(backend, project, stack, `expired ${minute(end)}`);
}
