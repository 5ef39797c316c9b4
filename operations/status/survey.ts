// One look at a stack. It takes as many requests for a hundred graphs as for one, and reads no Secret.
import type { Plan } from "../../plan/types/stack.ts";
import type { Cluster, Observation } from "../../release/cluster.ts";
import { label, type ReleaseSpec } from "../../release/contract.ts";
import { kubernetesCluster } from "../../release/kubernetes.ts";
import type { Metadata } from "../../release/objects.ts";
import { type JobWithSpec, specOf } from "./waiting.ts";

export interface Count {
  wanted: number;
  ready: number;
}

export interface Survey {
  seen: Observation;
  cluster: Cluster;
  /** The workloads of no generation, such as proxies, etcd and NATS, by name. */
  support: Map<string, Count>;
  services: Set<string>;
  /** What each release Job that still runs was told, by the Job's name. It may be of other settings than the file's. */
  releases: Map<string, ReleaseSpec>;
}

interface Listed extends JobWithSpec {
  metadata: Metadata;
  spec: { replicas?: number };
  status?: { readyReplicas?: number };
}

export async function survey(stack: { plan: Plan; require(path: string): Promise<string> }): Promise<Survey> {
  const { namespace } = stack.plan;
  const cluster = kubernetesCluster((_, path) => stack.require(path), namespace, "");
  const list = async (group: string, kind: string, ...terms: string[]) => {
    const query = new URLSearchParams({ labelSelector: [`${label.partOf}=tandem`, ...terms].join() });
    const text = await stack.require(`${group}/namespaces/${namespace}/${kind}?${query}`);
    return (JSON.parse(text) as { items: Listed[] }).items.filter(({ metadata }) => !metadata.deletionTimestamp);
  };
  const [seen, services, ...workloads] = await Promise.all([
    cluster.observe(),
    list("/api/v1", "services"),
    ...["deployments", "statefulsets"].map((kind) => list("/apis/apps/v1", kind, `!${label.generation}`)),
  ]);
  const running = new Set(seen.jobs.flatMap(({ name, finished }) => (finished ? [] : [name])));
  const jobs = running.size > 0 ? await list("/apis/batch/v1", "jobs", `${label.component}=release`) : [];
  return {
    seen,
    cluster,
    support: new Map(
      workloads
        .flat()
        .map(({ metadata, spec, status }) => [
          metadata.name,
          { wanted: spec.replicas ?? 0, ready: status?.readyReplicas ?? 0 },
        ]),
    ),
    services: new Set(services.map(({ metadata }) => metadata.name)),
    releases: new Map(
      jobs.filter(({ metadata }) => running.has(metadata.name)).map((job) => [job.metadata.name, specOf(job)]),
    ),
  };
}
