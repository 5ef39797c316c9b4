// What `status` reads from a snapshot of the stack's namespace.
import { isRelease } from "../../plan/reconcile/jobs.ts";
import { labelOf, replicasOf } from "../../plan/reconcile/objects.ts";
import { specOf } from "../../plan/reconcile/release.ts";
import { objectsOfKind, type Snapshot } from "../../plan/reconcile/snapshot.ts";
import type { Plan } from "../../plan/types/stack.ts";
import type { Api } from "../../release/api.ts";
import type { Cluster, Observation } from "../../release/cluster.ts";
import { label, type ReleaseSpec } from "../../release/contract.ts";
import { kubernetesCluster } from "../../release/kubernetes.ts";
import { addNodes, takeSnapshot } from "../snapshot.ts";

export interface Count {
  wanted: number;
  ready: number;
}

export interface Survey {
  seen: Observation;
  snapshot: Snapshot;
  cluster: Cluster;
  /** The workloads of no generation, such as proxies, etcd and NATS, by name. */
  support: Map<string, Count>;
  services: Set<string>;
  /** What each release Job was told, by the Job's name. It may be of other settings than the file's. */
  releases: Map<string, ReleaseSpec>;
}

export async function survey(stack: { plan: Plan; api: Api; require(path: string): Promise<string> }): Promise<Survey> {
  const { namespace } = stack.plan;
  // `require` ends the command where a right is lacking, so the snapshot is whole.
  const api: Api = (_, path) => stack.require(path);
  const snapshot = await takeSnapshot(api, namespace);
  await addNodes(snapshot, stack.api, namespace);
  const present = (kind: string) =>
    objectsOfKind(snapshot, kind, namespace).filter(({ metadata }) => !metadata.deletionTimestamp);
  const support = [...present("Deployment"), ...present("StatefulSet")].filter(
    (each) => !labelOf(each, label.generation),
  );
  const releases = present("Job").filter(isRelease);
  return {
    snapshot,
    seen: snapshot.observation as Observation,
    cluster: kubernetesCluster(api, namespace, ""),
    support: new Map(support.map((workload) => [workload.metadata.name, replicasOf(workload)])),
    services: new Set(present("Service").map(({ metadata }) => metadata.name)),
    releases: new Map(releases.map((job) => [job.metadata.name, specOf(job)])),
  };
}
