// Decides whether a graph's release Job must run.
import type { Observation } from "../../release/cluster.ts";
import type { ReleaseSpec } from "../../release/contract.ts";
import { pendingWork } from "../../release/decide.ts";
import type { Action } from "../../release/situation.ts";
import { digest } from "../names.ts";

/** What a release Job was told. */
export function specOf(job: { metadata: object; spec?: unknown }): ReleaseSpec {
  const { template } = job.spec as { template: { spec: { containers: { env: { name: string; value: string }[] }[] } } };
  const text = template.spec.containers[0]?.env.find(({ name }) => name === "RELEASE")?.value ?? "";
  return JSON.parse(text) as ReleaseSpec;
}

/** Why a release has something to do. */
export function describeDrift(work: Action): string {
  if (work.do === "wait") return `it is waiting for ${work.for}`;
  if (work.do === "scale")
    return work.sizes.map(([{ name, replicas }, size]) => `${name} has ${replicas} replicas, not ${size}`).join(", ");
  if (work.do === "resume") return `the autoscaler of ${work.autoscalers.map(({ name }) => name).join(", ")} is paused`;
  if (work.do === "pin" || work.do === "delete pods") return work.why;
  if (work.do === "round") return "its last round found wrong answers";
  if (work.do === "remove") return `${work.workloads.map(({ name }) => name).join(", ")} is left over`;
  return work.do === "route" ? "its traffic does not go to its generation" : "part of it is missing or has failed";
}

export interface JobHistory {
  /** The declared name, which holds a digest of the Job's pod. */
  name: string;
  /** The Jobs in the cluster that serve the same purpose, oldest first. */
  jobs: { name: string; complete: boolean }[];
}

export interface JobChoice {
  /** The Job that has done the work; or else a name for a new one, which no Job in the cluster has. */
  name: string;
  run: boolean;
  /** Why a Job runs although this very one has passed. */
  drift?: string;
}

/** A Job cannot be changed or started again, so another try needs another name. */
export function chooseJob({ name, jobs }: JobHistory, drift: string | undefined): JobChoice {
  const latest = jobs.at(-1);
  const hasPassed = latest !== undefined && latest.name.startsWith(name) && latest.complete;
  if (hasPassed && !drift) return { name: latest.name, run: false };
  const names = jobs.map((job) => job.name);
  const freeName = names.includes(name) ? `${name}-${digest(names).slice(0, 5)}` : name;
  return { name: freeName, run: true, drift: hasPassed ? drift : undefined };
}

export interface ReleaseQuestion extends JobHistory {
  spec: ReleaseSpec;
  stackGraphs: string[];
  seen: Observation;
  /** What the graph needs besides its own pods, and is being restored or is not ready. */
  broken?: string;
}

export function chooseRelease({ spec, stackGraphs, seen, broken, ...history }: ReleaseQuestion): JobChoice {
  const work = pendingWork({ spec, stackGraphs }, seen);
  const unfinished = work.do === "finish" ? undefined : describeDrift(work);
  return chooseJob(history, broken ?? unfinished);
}
