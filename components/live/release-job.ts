// Decides whether a graph's release Job must run, and stands by it while it does.
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import * as pulumi from "@pulumi/pulumi";
import { describeDrift } from "../../operations/status/problems.ts";
import { activityOf, specOf } from "../../operations/status/waiting.ts";
import { elapsed } from "../../plan/words.ts";
import { label, patienceOf } from "../../release/contract.ts";
import { pendingWork } from "../../release/decide.ts";
import { kubernetesCluster } from "../../release/kubernetes.ts";
import { jobHas, type JobObject, type PodObject, toJob, toPod } from "../../release/objects.ts";
import { type LiveCluster, type Seen, unseen } from "./live-cluster.ts";
import { type KubernetesObject, pathOf, reference, titleOf } from "./objects.ts";
import { fieldManager } from "./ownership.ts";

const ours = `${label.partOf}=tandem`;

/** What stands between a graph's workers and its clients, and is not whole. */
async function brokenSupport(live: LiveCluster, graph: string): Promise<string | undefined> {
  const { namespace, etcdName, natsName, graphs } = live.plan;
  const backing = graphs.find(({ name }) => name === graph)?.dynamo ? [etcdName, natsName] : [];
  const restored = live.restored.find(
    ({ metadata }) => metadata.labels?.[label.graph] === graph || backing.includes(metadata.name),
  );
  if (restored) return `${titleOf(restored)} is being restored`;
  const parts = [
    reference("apps/v1", "Deployment", `${graph}-proxy`, namespace),
    ...backing.map((name) => reference("apps/v1", "StatefulSet", name, namespace)),
  ];
  const unready = (await Promise.all(parts.map((part) => live.get(part)))).find((found) => {
    const { spec, status } = (found ?? {}) as { spec?: { replicas: number }; status?: { readyReplicas?: number } };
    return (status?.readyReplicas ?? 0) < (spec?.replicas ?? 0);
  });
  return unready && `${titleOf(unready as KubernetesObject)} is not ready`;
}

type Choice = { name: string } & ({ done: KubernetesObject } | { done?: undefined; why: string });

/** The Job that has made the graph what it is now; or else a name for a new one, which no Job in the cluster has. */
export async function chooseJob(live: LiveCluster, declared: KubernetesObject): Promise<Seen<Choice>> {
  const spec = specOf(declared);
  const { name } = declared.metadata;
  const [jobs = [], seen, broken] = await Promise.all([
    live.list(declared, ours, `${label.component}=release`, `${label.graph}=${spec.graph}`),
    live.observe(),
    brokenSupport(live, spec.graph),
  ]);
  if (jobs === unseen || seen === unseen) return unseen;
  const latest = jobs.at(-1);
  const done =
    latest?.metadata.name.startsWith(name) &&
    !latest.metadata.deletionTimestamp &&
    jobHas(latest as JobObject, "Complete");
  const work = pendingWork({ spec, stackGraphs: live.stackGraphs }, seen);
  const drift = broken ?? (work.do === "finish" ? undefined : describeDrift(work));
  if (latest && done && !drift) return { name: latest.metadata.name, done: latest };
  if (done) await pulumi.log.warn(`Graph ${spec.graph} is not as declared: ${drift}. Its release Job runs again.`);
  const taken = jobs.some(({ metadata }) => metadata.name === name);
  return { name: taken ? `${name}-${randomUUID().slice(0, 5)}` : name, why: done ? "repairs drift" : "releases" };
}

/** Why the Job has no pod that runs, where Kubernetes says. */
async function obstacleOf(live: LiveCluster, { metadata }: KubernetesObject): Promise<string | undefined> {
  const pods = await live.list(
    reference("v1", "Pod", "", metadata.namespace),
    `batch.kubernetes.io/job-name=${metadata.name}`,
  );
  if (pods === unseen) return undefined;
  const latest = pods?.at(-1) as PodObject | undefined;
  if (!latest) return "its pod was not created";
  const { blocked, unschedulable } = toPod(latest);
  return blocked ?? unschedulable;
}

// A release that is quick says nothing, and one that is slow repeats itself once a minute.
const [lookSeconds, repeatSeconds] = [10, 60];

/** Makes a function that says, when it is time, what a release is doing and for how long it has. */
function narrator(live: LiveCluster): (found: KubernetesObject) => Promise<void> {
  const now = () => Date.now() / 1000;
  const began = now();
  let [activity, since, lookedAt, saidAt] = ["", began, began, began];
  return async (found) => {
    const api = await live.api;
    if (!api || now() - lookedAt < lookSeconds) return;
    lookedAt = now();
    const spec = specOf(found);
    const seen = await live.observe();
    if (seen === unseen) return;
    const task = { spec, stackGraphs: live.stackGraphs, job: toJob(found as JobObject) };
    const doing = await activityOf(kubernetesCluster(api, spec.namespace, spec.graph), task, seen);
    if (doing === activity && now() - saidAt < repeatSeconds) return;
    const times = doing === activity ? `for ${elapsed(now() - since)}; ` : "";
    if (doing !== activity) [activity, since] = [doing, now()];
    saidAt = now();
    // Ephemeral: it is shown at once, and not again in the summary.
    const text = `Graph ${spec.graph} is ${doing} (${times}${elapsed(now() - began)} into its release).`;
    await pulumi.log.info(text, undefined, undefined, true);
  };
}

/**
 * The provider would wait out the whole of a release's time for a Job that was deleted, or whose pod cannot start. So
 * the first is made again, and the second is made to fail.
 */
export async function watchJob(live: LiveCluster, job: KubernetesObject): Promise<void> {
  const spec = specOf(job);
  const path = pathOf(job);
  await pulumi.log.info(
    `Releasing graph ${spec.graph}. If this up is interrupted, the release goes on in the cluster and may move the traffic: run up again to see it through, and to bring the outputs up to date.`,
  );
  const narrate = narrator(live);
  let created = false;
  let clearAt = Date.now();
  const look = async (): Promise<boolean> => {
    const found = await live.get(job);
    if (found === unseen) return true;
    if (!found && created) {
      await pulumi.log.warn(`${titleOf(job)} was deleted as it ran, and is made again.`);
      await live.ask((api) => api("APPLY", `${path}?fieldManager=${fieldManager()}`, job));
    }
    created ||= found !== undefined;
    if (found && (jobHas(found as JobObject, "Complete") || jobHas(found as JobObject, "Failed"))) return false;
    if (found) await narrate(found).catch(() => {});
    const obstacle = found && (await obstacleOf(live, job));
    if (!obstacle) clearAt = Date.now();
    if (Date.now() - clearAt < patienceOf(spec) * 1000) return true;
    await live.ask((api) => api("PATCH", path, { spec: { activeDeadlineSeconds: 1 } }));
    await pulumi.log.warn(
      `The release of graph ${spec.graph} cannot start: ${obstacle}\n  Run up again, which restores what is missing.`,
    );
    return false;
  };
  // An API server that is away for a while is no reason to stop. The timer keeps no program alive.
  do await sleep(Math.max(1, live.stackGraphs.length / 5) * 1000, undefined, { ref: false });
  while (await look().catch(() => true));
}
