import type { Api } from "./api.ts";
import { type Cluster, realClock } from "./cluster.ts";
import { label, liveServiceName } from "./contract.ts";
import {
  entriesOf,
  hasClaim,
  type JobObject,
  type Metadata,
  type PodObject,
  progressNote,
  replicasNote,
  secondsOf,
  type ServiceObject,
  toJob,
  toPod,
  toRoute,
  toWorkload,
  type WorkloadObject,
} from "./objects.ts";

// A pod on a dead node never finishes stopping, so it is given up this long after its grace period.
const overdueSeconds = 15;

interface Event {
  type: string;
  reason: string;
  message: string;
  lastTimestamp?: string;
}

const graphOf = ({ labels }: Metadata) => labels?.[label.graph] ?? "";
const stays = ({ metadata }: { metadata: Metadata }) => !metadata.deletionTimestamp;
const isActive = ({ metadata, status }: PodObject) =>
  (status.phase === "Pending" || status.phase === "Running") &&
  !(secondsOf(metadata.deletionTimestamp) + overdueSeconds < realClock.now());

export function kubernetesCluster(api: Api, namespace: string, graph: string): Cluster {
  const [core, apps, batch] = ["/api/v1", "/apis/apps/v1", "/apis/batch/v1"].map(
    (group) => `${group}/namespaces/${namespace}`,
  );
  const list = async <Item>(path: string, query: Record<string, string>) =>
    (JSON.parse(await api("GET", `${path}?${new URLSearchParams(query)}`)) as { items: Item[] }).items;
  const labelled = (...terms: string[]) => ({ labelSelector: terms.join() });
  const members = (name?: string) => [label.generation, label.role, ...(name ? [`${label.graph}=${name}`] : [])];
  const [ours, releases] = [`${label.partOf}=tandem`, `${label.component}=release`];
  const service = `${core}/services/${liveServiceName(graph)}`;
  const background = { propagationPolicy: "Background" };

  const cluster: Cluster = {
    async observe() {
      const [workloads, pods, services, jobs, jobPods, etcdPods] = await Promise.all([
        cluster.workloads(),
        cluster.pods(),
        list<ServiceObject>(`${core}/services`, labelled(ours, label.graph)),
        list<JobObject>(`${batch}/jobs`, labelled(ours, releases)),
        list<PodObject>(`${core}/pods`, labelled(releases, "batch.kubernetes.io/job-name")),
        list<PodObject>(`${core}/pods`, labelled(`${label.component}=etcd`, label.memberOf)),
      ]);
      const live = services.filter(({ metadata }) => metadata.name === liveServiceName(graphOf(metadata)));
      return {
        now: realClock.now(),
        workloads,
        pods,
        routes: new Map(live.map((each) => [graphOf(each.metadata), toRoute(each)])),
        jobs: jobs.filter(stays).map(toJob),
        running: jobPods
          .filter(isActive)
          .map(({ metadata }) => ({ id: metadata.ownerReferences?.[0]?.uid ?? "", graph: graphOf(metadata) })),
        etcdSince: new Map(
          etcdPods
            .filter((pod) => !hasClaim(pod))
            .map(({ metadata }) => [metadata.labels?.[label.memberOf] ?? "", secondsOf(metadata.creationTimestamp)]),
        ),
      };
    },
    async workloads(name) {
      const kinds = ["deployments", "statefulsets"] as const;
      const lists = kinds.map(async (kind) =>
        (await list<WorkloadObject>(`${apps}/${kind}`, labelled(ours, ...members(name))))
          .filter(stays)
          .map((each) => toWorkload(kind, each)),
      );
      return (await Promise.all(lists)).flat();
    },
    pods: async (name) =>
      (await list<PodObject>(`${core}/pods`, labelled(...members(name)))).filter(isActive).map(toPod),
    live: async () => toRoute(JSON.parse(await api("GET", service)) as ServiceObject),
    lastLines({ name, death }) {
      const query = new URLSearchParams({
        container: death?.container ?? "main",
        tailLines: "15",
        previous: String(death?.restarted ?? false),
      });
      return api("GET", `${core}/pods/${name}/log?${query}`).catch(() => "(its log could not be read)");
    },
    async latestWarning({ name }) {
      const events = await list<Event>(`${core}/events`, { fieldSelector: `involvedObject.name=${name}` });
      const latest = events.sort((a, b) => (a.lastTimestamp ?? "").localeCompare(b.lastTimestamp ?? "")).at(-1);
      // A container that is probed runs, whatever its pod's status says so far.
      return latest?.type === "Warning" && latest.reason !== "Unhealthy"
        ? `${latest.reason}: ${latest.message}`
        : undefined;
    },

    scale: async ({ kind, name }, replicas) =>
      void (await api("PATCH", `${apps}/${kind}/${name}/scale`, { spec: { replicas } })),
    remove: async ({ kind, name }) => void (await api("DELETE", `${apps}/${kind}/${name}`, background)),
    async disfavour({ name }) {
      const annotations = { "controller.kubernetes.io/pod-deletion-cost": "-1" };
      await api("PATCH", `${core}/pods/${name}`, { metadata: { annotations } });
    },
    async makeLive(generation, replicas) {
      // A merge patch keeps the keys that it does not name, and somebody may have added one.
      const { spec } = JSON.parse(await api("GET", service)) as ServiceObject;
      const cleared = Object.fromEntries(Object.keys(spec.selector ?? {}).map((key) => [key, null]));
      await api("PATCH", service, {
        metadata: { annotations: { [replicasNote]: JSON.stringify(replicas) } },
        spec: { selector: { ...cleared, ...entriesOf(graph, generation) } },
      });
    },
    save: async (progress) =>
      void (await api("PATCH", service, { metadata: { annotations: { [progressNote]: JSON.stringify(progress) } } })),
    stop: async ({ name }) => void (await api("DELETE", `${batch}/jobs/${name}`, background)),
  };
  return cluster;
}
