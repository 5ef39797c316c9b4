import { type Api, ApiError } from "./api.ts";
import { type Cluster, type Pod, realClock, type Workload } from "./cluster.ts";
import {
  commitKey,
  failedRoundAnnotation,
  filesKey,
  filesVariable,
  label,
  liveServiceName,
  pinsComponent,
  pinsName,
  restartAnnotation,
  weightsStep,
} from "./contract.ts";
import {
  annotation,
  type ConfigMapObject,
  entriesOf,
  hasClaim,
  imagesKey,
  type JobObject,
  type Metadata,
  type PodObject,
  type ScaledObject,
  secondsOf,
  type ServiceObject,
  speedKey,
  toAutoscaler,
  toJob,
  toPins,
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

/**
 * The kind is not installed, or the caller may not list it. The commands reword the API's errors, and learn of a real
 * outage from the other lists.
 */
const isHidden = (error: Error) => !(error instanceof ApiError) || error.status === 403 || error.status === 404;

const graphOf = ({ labels }: Metadata) => labels?.[label.graph] ?? "";
const stays = ({ metadata }: { metadata: Metadata }) => !metadata.deletionTimestamp;
const isActive = ({ metadata, status }: PodObject) =>
  (status.phase === "Pending" || status.phase === "Running") &&
  !(secondsOf(metadata.deletionTimestamp) + overdueSeconds < realClock.now());

export function kubernetesCluster(api: Api, namespace: string, graph: string): Cluster {
  const core = `/api/v1/namespaces/${namespace}`;
  const apps = `/apis/apps/v1/namespaces/${namespace}`;
  const batch = `/apis/batch/v1/namespaces/${namespace}`;
  const scaledObjects = `/apis/keda.sh/v1alpha1/namespaces/${namespace}/scaledobjects`;
  const list = async <Item>(path: string, query: Record<string, string>) =>
    (JSON.parse(await api("GET", `${path}?${new URLSearchParams(query)}`)) as { items: Item[] }).items;
  const listIfVisible = <Item>(path: string, query: Record<string, string>) =>
    list<Item>(path, query).catch((error: Error) => (isHidden(error) ? [] : Promise.reject(error)));
  const annotate = async (path: string, annotations: Record<string, string | null>) =>
    void (await api("PATCH", path, { metadata: { annotations } }));
  const labelled = (...terms: string[]) => ({ labelSelector: terms.join() });
  const members = `${label.generation},${label.role}`;
  const ours = `${label.partOf}=tandem`;
  const releases = `${label.component}=release`;
  const service = `${core}/services/${liveServiceName(graph)}`;
  const background = { propagationPolicy: "Background" };

  async function listWorkloads(kind: Workload["kind"]): Promise<Workload[]> {
    const objects = await list<WorkloadObject>(`${apps}/${kind}`, labelled(ours, members));
    return objects.filter(stays).map((each) => toWorkload(kind, each));
  }

  async function filesListedBy({ name }: Pod): Promise<string> {
    const lines = (await api("GET", `${core}/pods/${name}/log?container=${weightsStep}`)).split("\n");
    const line = lines.findLast((each) => each.startsWith(`${filesVariable}=`));
    if (!line) throw new Error(`The log of pod ${name} does not list its model's files. Delete the pod.`);
    return line.slice(filesVariable.length + 1);
  }

  return {
    async observe() {
      const [deployments, statefulSets, pods, services, jobs, jobPods, etcdPods, autoscalers, pins] = await Promise.all(
        [
          listWorkloads("deployments"),
          listWorkloads("statefulsets"),
          list<PodObject>(`${core}/pods`, labelled(members)),
          list<ServiceObject>(`${core}/services`, labelled(ours, label.graph)),
          list<JobObject>(`${batch}/jobs`, labelled(ours, releases)),
          list<PodObject>(`${core}/pods`, labelled(releases, "batch.kubernetes.io/job-name")),
          list<PodObject>(`${core}/pods`, labelled(`${label.component}=etcd`, label.memberOf)),
          listIfVisible<ScaledObject>(scaledObjects, labelled(ours, members)),
          listIfVisible<ConfigMapObject>(`${core}/configmaps`, labelled(ours, `${label.component}=${pinsComponent}`)),
        ],
      );
      const live = services.filter(({ metadata }) => metadata.name === liveServiceName(graphOf(metadata)));
      return {
        now: realClock.now(),
        workloads: [...deployments, ...statefulSets],
        pods: pods.filter(isActive).map(toPod),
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
        autoscalers: autoscalers.filter(stays).map(toAutoscaler),
        pins: new Map(pins.map((each) => [graphOf(each.metadata), toPins(each)])),
      };
    },
    lastLines({ name, lastExit }) {
      const query = new URLSearchParams({
        container: lastExit?.container ?? "main",
        tailLines: "15",
        previous: String(lastExit?.restarted ?? false),
      });
      return api("GET", `${core}/pods/${name}/log?${query}`).catch(() => "(its log could not be read)");
    },
    logSince: ({ name }, seconds) =>
      api("GET", `${core}/pods/${name}/log?container=main&sinceSeconds=${seconds}`).catch(() => ""),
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
    lowerDeletionCost: ({ name }) => annotate(`${core}/pods/${name}`, { [annotation.deletionCost]: "-1" }),
    deletePod: async ({ name }) => void (await api("DELETE", `${core}/pods/${name}`)),
    setPause: ({ name }, pausedBy) =>
      annotate(`${scaledObjects}/${name}`, {
        [annotation.paused]: pausedBy ? "true" : null,
        [annotation.pausedForRelease]: pausedBy === "release" ? "true" : null,
        [annotation.pausedReplicas]: null,
        [annotation.pausedScaleIn]: null,
        [annotation.pausedScaleOut]: null,
      }),
    async setPins(generation, { commit, images, speed }, waiting, lister) {
      const data = {
        [commitKey(generation)]: commit ?? null,
        ...(!commit && { [filesKey(generation)]: null }),
        ...(lister && { [filesKey(generation)]: await filesListedBy(lister) }),
        [imagesKey(generation)]: images ? JSON.stringify(images) : null,
        [speedKey(generation)]: speed ? JSON.stringify(speed) : null,
      };
      await api("PATCH", `${core}/configmaps/${pinsName(graph)}`, { data });
      // A kubelet that found no commit tries again in ten seconds, or as soon as the pod changes.
      for (const { name } of waiting) await annotate(`${core}/pods/${name}`, { "tandem/commit": commit ?? null });
    },
    async makeLive(generation, replicas) {
      // A merge patch keeps the keys that it does not name, and somebody may have added one.
      const { spec } = JSON.parse(await api("GET", service)) as ServiceObject;
      const cleared = Object.fromEntries(Object.keys(spec.selector ?? {}).map((key) => [key, null]));
      await api("PATCH", service, {
        metadata: { annotations: { [annotation.replicas]: JSON.stringify(replicas) } },
        spec: { selector: { ...cleared, ...entriesOf(graph, generation) } },
      });
    },
    save: (progress) => annotate(service, { [annotation.progress]: JSON.stringify(progress) }),
    async recordRound(record, pods) {
      await annotate(service, { [annotation.round]: JSON.stringify(record) });
      const shown = { [failedRoundAnnotation]: record.fault === undefined ? null : "true" };
      for (const { name } of pods.filter(({ entry }) => entry)) await annotate(`${core}/pods/${name}`, shown);
    },
    restart: ({ name }) => annotate(`${core}/pods/${name}`, { [restartAnnotation]: new Date().toISOString() }),
    stop: async ({ name }) => void (await api("DELETE", `${batch}/jobs/${name}`, background)),
  };
}
