// Waits for a Job's verdict, and says meanwhile what a release is doing.
import { setTimeout as sleep } from "node:timers/promises";
import type * as k8s from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";
import { activityOf } from "../../operations/status/waiting.ts";
import { isRelease } from "../../plan/reconcile/jobs.ts";
import { fieldManagerOf, mark } from "../../plan/reconcile/marks.ts";
import { annotationOf, type KubernetesObject, pathOf, titleOf } from "../../plan/reconcile/objects.ts";
import type { JobResult } from "../../plan/reconcile/outcome.ts";
import { specOf } from "../../plan/reconcile/release.ts";
import type { Snapshot } from "../../plan/reconcile/snapshot.ts";
import type { Repair } from "../../plan/reconcile/types.ts";
import { elapsed } from "../../plan/words.ts";
import { type Api, ApiError } from "../../release/api.ts";
import { patienceOf, pollingSeconds } from "../../release/contract.ts";
import { kubernetesCluster } from "../../release/kubernetes.ts";
import { jobHas, type JobObject, type PodObject, toJob, toPod } from "../../release/objects.ts";
import { stackName } from "../scope.ts";
import { isPreview } from "../sdk/run.ts";
import { valuesOf } from "../sdk/values.ts";

export interface JobWatcher {
  api: Api;
  freshSnapshot(): Promise<Snapshot>;
  stackGraphs: string[];
  /** How many Jobs are being waited for. */
  watching: number;
}

/** How long the endpoint's check may go without a pod that can start. */
const checkPatienceSeconds = 120;
// A release that is quick says nothing, and one that is slow repeats itself once a minute.
const narrationSeconds = 10;
const repeatSeconds = 60;

const now = () => Date.now() / 1000;

const purposeOf = (job: KubernetesObject) =>
  isRelease(job) ? `The release of graph ${specOf(job).graph}` : "The endpoint's check";

/** Makes a function that says, when it is time, what a release is doing and for how long it has. */
function narrator({ api, freshSnapshot, stackGraphs }: JobWatcher): (job: KubernetesObject) => Promise<void> {
  const began = now();
  let lookedAt = began;
  let saidAt = began;
  let activity = "";
  let activityBegan = began;
  return async (job) => {
    if (!isRelease(job) || now() - lookedAt < narrationSeconds) return;
    lookedAt = now();
    const { observation } = await freshSnapshot();
    if (!observation) return;
    const spec = specOf(job);
    const task = { spec, stackGraphs, job: toJob(job as JobObject) };
    const doing = await activityOf(kubernetesCluster(api, spec.namespace, spec.graph), task, observation);
    const isRepeat = doing === activity;
    if (isRepeat && now() - saidAt < repeatSeconds) return;
    if (!isRepeat) activityBegan = now();
    activity = doing;
    saidAt = now();
    const lasted = isRepeat ? `for ${elapsed(now() - activityBegan)}; ` : "";
    const text = `Graph ${spec.graph} is ${doing} (${lasted}${elapsed(now() - began)} into its release).`;
    // Ephemeral: it is shown at once, and not again in the summary.
    await pulumi.log.info(text, undefined, undefined, true);
  };
}

async function latestPodOf(api: Api, { metadata }: KubernetesObject): Promise<PodObject | undefined> {
  const query = new URLSearchParams({ labelSelector: `batch.kubernetes.io/controller-uid=${metadata.uid}` });
  const text = await api("GET", `/api/v1/namespaces/${metadata.namespace}/pods?${query}`);
  const { items } = JSON.parse(text) as { items: PodObject[] };
  const createdAt = (pod: PodObject) => pod.metadata.creationTimestamp ?? "";
  return items.sort((a, b) => createdAt(a).localeCompare(createdAt(b))).at(-1);
}

/** Why a Job's pod does not run, where Kubernetes says. */
function obstacleOf(pod: PodObject): string | undefined {
  const { blocked, unschedulable } = toPod(pod);
  return blocked ?? unschedulable;
}

/** When a quota or an admission policy refuses a Job's pod, only the Job's events say so. */
async function explainMissingPod(api: Api, { metadata }: KubernetesObject): Promise<string> {
  const query = new URLSearchParams({ fieldSelector: `involvedObject.uid=${metadata.uid},reason=FailedCreate` });
  try {
    const text = await api("GET", `/api/v1/namespaces/${metadata.namespace}/events?${query}`);
    const { items } = JSON.parse(text) as { items: { message: string }[] };
    return items.at(-1)?.message ?? "its pod was not created, and Kubernetes gives no reason.";
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    return `its pod was not created, and the events that say why cannot be read: ${error.message}`;
  }
}

/** What the Job's program wrote as it ended. */
function lastWordsOf(pod: PodObject | undefined): string | undefined {
  return pod?.status.containerStatuses?.[0]?.state.terminated?.message;
}

function reportOf(job: KubernetesObject, pod: PodObject | undefined): string {
  const { name, namespace } = job.metadata;
  return lastWordsOf(pod) || `${purposeOf(job)} failed. See why with: kubectl -n ${namespace} logs job/${name}`;
}

async function readJob(api: Api, job: KubernetesObject): Promise<KubernetesObject | undefined> {
  try {
    return JSON.parse(await api("GET", pathOf(job))) as KubernetesObject;
  } catch (error) {
    if (error instanceof ApiError && error.status === 404) return undefined;
    throw error;
  }
}

async function pollJob(watcher: JobWatcher, job: KubernetesObject): Promise<JobResult> {
  const { api } = watcher;
  const limitSeconds = Number(annotationOf(job, "pulumi.com/timeoutSeconds"));
  const patienceSeconds = isRelease(job) ? patienceOf(specOf(job)) : checkPatienceSeconds;
  const narrate = narrator(watcher);
  const began = now();
  let unobstructedAt = began;

  async function poll(): Promise<JobResult | undefined> {
    const found = await readJob(api, job);
    if (!found) {
      await pulumi.log.warn(`${titleOf(job)} was deleted as it ran, and is made again.`);
      await api("APPLY", `${pathOf(job)}?fieldManager=${fieldManagerOf(stackName())}`, job);
      // The namespace may have gone with it, and then no try will succeed.
      const report = `${purposeOf(job)} cannot go on, as its Job cannot be made again. Run up again.`;
      return now() - unobstructedAt < patienceSeconds ? undefined : { state: "failed", report };
    }
    const pod = await latestPodOf(api, found);
    if (jobHas(found as JobObject, "Complete")) {
      const notes = lastWordsOf(pod);
      if (notes) await pulumi.log.info(notes);
      return { state: "passed" };
    }
    if (jobHas(found as JobObject, "Failed")) return { state: "failed", report: reportOf(job, pod) };
    await narrate(found);
    const podObstacle = pod && obstacleOf(pod);
    if (pod && !podObstacle) unobstructedAt = now();
    if (now() - unobstructedAt < patienceSeconds) return undefined;
    const obstacle = podObstacle ?? (await explainMissingPod(api, found));
    // This fails the Job, so that it does not start later with nobody waiting for it.
    await api("PATCH", pathOf(job), { spec: { activeDeadlineSeconds: 1 } });
    const report = `${purposeOf(job)} cannot start: ${obstacle}\n  Mend that, and run up again.`;
    return { state: "failed", report };
  }

  let lastError = "";
  while (now() - began < limitSeconds) {
    await sleep(pollingSeconds(watcher.watching) * 1000);
    try {
      const result = await poll();
      if (result) return result;
      lastError = "";
    } catch (error) {
      // An API server that is away for a while is no reason to stop.
      if (!(error instanceof ApiError)) throw error;
      lastError = ` The cluster does not answer: ${error.message}`;
    }
  }
  return { state: "failed", report: `${purposeOf(job)} has not ended in ${elapsed(limitSeconds)}.${lastError}` };
}

interface JobOutputs {
  metadata?: KubernetesObject["metadata"];
  status?: { succeeded?: number };
}

/** A preview takes every Job to pass. */
export async function resultOf(
  watcher: JobWatcher | undefined,
  job: k8s.batch.v1.Job,
  repair: Repair,
): Promise<JobResult> {
  const { metadata, status } = await valuesOf<JobOutputs>({ metadata: job.metadata, status: job.status });
  if (isPreview() || repair.state === "intact") return { state: "passed" };
  // Where the program cannot see the cluster, the provider has waited, and has failed the `up` if the Job failed.
  if (!watcher || repair.state === "unseen") return { state: status?.succeeded ? "passed" : "skipped" };

  // For a Job that it has passed over, Pulumi gives the earlier one or nothing.
  const isCreated = metadata?.uid && metadata.annotations?.[mark.applied] === annotationOf(repair.object, mark.applied);
  if (!isCreated) return { state: "skipped" };
  if (isRelease(repair.object)) {
    await pulumi.log.info(
      `Releasing graph ${specOf(repair.object).graph}. If this up is interrupted, the release goes on in the cluster and may move the traffic: run up again to see it through, and to bring the outputs up to date.`,
    );
  }
  watcher.watching++;
  return pollJob(watcher, repair.object).finally(() => watcher.watching--);
}
