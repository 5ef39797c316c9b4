// The last step of a deployment: each object is registered with its repair, and each Job is seen to its end.
import { setTimeout as sleep } from "node:timers/promises";
import type * as k8s from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";
import { runningGraphs } from "../../plan/graphs/release-spec.ts";
import { writersOf } from "../../plan/reconcile/drift.ts";
import type { Reconciliation } from "../../plan/reconcile/index.ts";
import { isRelease, repairJob } from "../../plan/reconcile/jobs.ts";
import { mark } from "../../plan/reconcile/marks.ts";
import { asApplied, type KubernetesObject, pathOf, titleOf, withAnnotations } from "../../plan/reconcile/objects.ts";
import { conclude, type JobResult, type Outcome, outagesOf } from "../../plan/reconcile/outcome.ts";
import { specOf } from "../../plan/reconcile/release.ts";
import { emptySnapshot, type Snapshot } from "../../plan/reconcile/snapshot.ts";
import type { Comparison, Repair } from "../../plan/reconcile/types.ts";
import type { Plan } from "../../plan/types/stack.ts";
import type { Api } from "../../release/api.ts";
import { fateOf, whenFinished } from "../sdk/resources.ts";
import { isPreview } from "../sdk/run.ts";
import { type JobWatcher, resultOf } from "./jobs.ts";
import { type ClusterView, freshSnapshots, snapshotFor } from "./look.ts";
import type { Register, ResolvedDeclaration } from "./register.ts";

/** How long something that was down gets to come up, once all its objects are applied. */
const recoverySeconds = 30;

export interface Decided extends Reconciliation {
  comparison: Comparison;
  declarations: ResolvedDeclaration[];
}

/** Pulumi registers an object once in a run, so the program ends a hold itself, in the name of Pulumi's manager. */
async function endHold(api: Api, declared: KubernetesObject, { object }: Repair): Promise<void> {
  const found = JSON.parse(await api("GET", pathOf(declared))) as KubernetesObject;
  const [writer] = writersOf(found, "annotations", mark.declared);
  if (!writer) return;
  const query = new URLSearchParams({ fieldManager: writer.manager, force: "true" });
  const released = withAnnotations(asApplied(declared), object.metadata.annotations ?? {});
  await api("APPLY", `${pathOf(declared)}?${query}`, released);
}

async function finalSnapshot(api: Api, plan: Plan): Promise<Snapshot> {
  const deadline = Date.now() + recoverySeconds * 1000;
  let snapshot = await snapshotFor(api, plan);
  while (outagesOf(plan, snapshot).length > 0 && Date.now() < deadline) {
    await sleep(2000);
    snapshot = await snapshotFor(api, plan);
  }
  return snapshot;
}

/**
 * The objects that Pulumi failed to apply, and those in use that it skipped for another's failure. The program gets this
 * far with any only under `--continue-on-error`, and must then fail too, or Pulumi would delete what still serves.
 */
async function unappliedObjects(repairs: Repair[], resources: (pulumi.CustomResource | [])[]): Promise<string[]> {
  const unapplied: string[] = [];
  for (const [index, resource] of resources.entries()) {
    if (Array.isArray(resource)) continue;
    const { object, state } = repairs[index] as Repair;
    const fate = await fateOf(resource);
    // `--target` skips creations too, which is no failure.
    const isInUse = object.kind !== "Job" && state !== "missing";
    if (fate === "failed" || (fate === "skipped" && isInUse)) unapplied.push(titleOf(object));
  }
  return unapplied;
}

export async function applyRepairs(
  decided: Decided,
  { api, upserts }: ClusterView,
  register: Register,
): Promise<Outcome> {
  const { comparison, declarations, repairs, outages, tenants } = decided;
  const { plan } = comparison;
  const stackGraphs = runningGraphs(plan);
  const watcher: JobWatcher | undefined = api && {
    api,
    stackGraphs,
    watching: 0,
    freshSnapshot: freshSnapshots(api, plan.namespace),
  };

  const jobs = declarations.filter(({ object }) => object.kind === "Job");
  const results = new Map(jobs.map((job) => [job, Promise.withResolvers<JobResult>()]));
  const releases = new Map<string, Promise<JobResult>>();
  let endpointCheck: Promise<JobResult> | undefined;
  for (const [{ object }, { promise }] of results) {
    if (isRelease(object)) releases.set(specOf(object).graph, promise);
    else endpointCheck = promise;
  }

  async function hasFailed(graphs: string[]): Promise<boolean> {
    const ended = await Promise.all(graphs.map((graph) => releases.get(graph)));
    return ended.some((result) => result?.state === "failed");
  }

  /** The snapshot has aged while the Job's dependencies were applied, so a Job that had passed is judged again. */
  async function judgeAgain({ object }: ResolvedDeclaration, repair: Repair): Promise<Repair> {
    if (!watcher || isPreview() || repair.state !== "intact") return repair;
    return repairJob({ ...comparison, snapshot: await watcher.freshSnapshot() }, object, repairs, tenants);
  }

  async function registerJob(declaration: ResolvedDeclaration, decision: Repair): Promise<pulumi.CustomResource> {
    await whenFinished(declaration.options.dependsOn);
    const repair = await judgeAgain(declaration, decision);
    if (repair.warning) await pulumi.log.warn(repair.warning);
    const job = register(declaration, repair, upserts) as k8s.batch.v1.Job;
    results.get(declaration)?.resolve(resultOf(watcher, job, repair));
    return job;
  }

  async function registerWhenDue(
    declaration: ResolvedDeclaration,
    repair: Repair,
  ): Promise<pulumi.CustomResource | []> {
    const { afterReleases, dependsOn } = declaration.options;
    if (afterReleases && (await hasFailed(afterReleases))) {
      results.get(declaration)?.resolve({ state: "skipped" });
      await whenFinished(dependsOn);
      return [];
    }
    if (results.has(declaration)) return registerJob(declaration, repair);
    const { deferral } = repair;
    const object = deferral && (await hasFailed(deferral.graphs)) ? deferral.ifFailed : repair.object;
    return register(declaration, { ...repair, object }, upserts);
  }

  const registrations = declarations.map((declaration, index) => {
    const registration = registerWhenDue(declaration, repairs[index] as Repair);
    declaration.resolve(registration);
    return registration;
  });
  await whenFinished(registrations);

  const ending = {
    plan,
    repairs,
    releases: new Map(await Promise.all([...releases].map(async ([graph, result]) => [graph, await result] as const))),
    endpointCheck: await endpointCheck,
    unapplied: api && !isPreview() ? await unappliedObjects(repairs, await Promise.all(registrations)) : [],
  };
  const outcome = conclude({ ...ending, snapshot: emptySnapshot() });
  if (!api || isPreview()) return outcome;

  if ([...ending.releases.values()].every(({ state }) => state === "passed")) {
    for (const [index, repair] of repairs.entries()) {
      if (repair.isHeld) await endHold(api, (declarations[index] as ResolvedDeclaration).object, repair);
    }
  }
  if (outcome.isComplete && outages.length === 0 && tenants.length === 0) return outcome;
  return conclude({ ...ending, snapshot: await finalSnapshot(api, plan) });
}
