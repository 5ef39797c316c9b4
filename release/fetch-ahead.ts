// Brings a generation's image and weights to the nodes whose cards it will take, while the old workers still serve.
import { type Api, ApiError } from "./api.ts";
import { realClock, type Workload } from "./cluster.ts";
import { downloadStep, label, type ReleaseSpec } from "./contract.ts";
import { type PodObject, toPod } from "./objects.ts";

interface Container {
  image: string;
  imagePullPolicy?: string;
  securityContext?: object;
  volumeMounts?: { name: string }[];
}

interface PodSpec {
  containers: Container[];
  initContainers?: (Container & { name: string })[];
  volumes?: { name: string; hostPath?: object; persistentVolumeClaim?: object }[];
  [other: string]: unknown;
}

const fetchSteps = ["own-cache", "add-dynamo", downloadStep];
const cacheVolumes = ["cache", "shared-cache"];

/** The worker's own download steps, with no card, and then its image with nothing to do. */
function fetcherOf(worker: PodSpec): object {
  const { securityContext, imagePullSecrets, nodeSelector, tolerations, containers, volumes = [] } = worker;
  // With no cache, the weights would be lost with the pod that fetched them.
  const hasCache = volumes.some(
    (each) => cacheVolumes.includes(each.name) && (each.hostPath ?? each.persistentVolumeClaim),
  );
  const isWanted = (step: string) => fetchSteps.includes(step) && (hasCache || step !== downloadStep);
  const steps = worker.initContainers?.filter(({ name }) => isWanted(name)) ?? [];
  const mounted = steps.flatMap(({ volumeMounts = [] }) => volumeMounts.map(({ name }) => name));
  const [main] = containers;
  return {
    securityContext,
    imagePullSecrets,
    nodeSelector,
    tolerations,
    initContainers: steps,
    containers: [
      {
        name: "main",
        image: main?.image,
        imagePullPolicy: main?.imagePullPolicy,
        command: ["python3", "-c", ""],
        securityContext: main?.securityContext,
      },
    ],
    volumes: volumes.filter(({ name }) => mounted.includes(name)),
    restartPolicy: "Never",
    automountServiceAccountToken: false,
    terminationGracePeriodSeconds: 1,
  };
}

/** Fetching only saves time, so what fails here is left for the workers' own start to report. */
export async function fetchAhead(api: Api, spec: ReleaseSpec, workloads: Workload[], nodes: string[]): Promise<void> {
  const { namespace, graph, generation, startupSeconds } = spec;
  const labels = { [label.graph]: graph, [label.component]: "fetch" };
  const path = `/api/v1/namespaces/${namespace}/pods`;
  const selected = `${path}?labelSelector=${encodeURIComponent(`${label.graph}=${graph},${label.component}=fetch`)}`;
  const workers = await Promise.all(
    workloads.map(async ({ kind, name }) => {
      const found = await api("GET", `/apis/apps/v1/namespaces/${namespace}/${kind}/${name}`);
      return (JSON.parse(found) as { spec: { template: { spec: PodSpec } } }).spec.template.spec;
    }),
  );
  // Roles mostly have the same image and model.
  const fetchers = [...new Set(workers.map((each) => JSON.stringify(fetcherOf(each))))];
  const pods = nodes.flatMap((nodeName) => fetchers.map((each) => ({ ...(JSON.parse(each) as object), nodeName })));
  for (const [index, pod] of pods.entries()) {
    const metadata = { name: `${graph}-fetch-${generation}-${index}`, labels };
    await api("APPLY", `${path}/${metadata.name}?fieldManager=tandem-release`, {
      apiVersion: "v1",
      kind: "Pod",
      metadata,
      spec: { ...pod, activeDeadlineSeconds: startupSeconds },
    }).catch((error: unknown) => {
      // A quota or an admission policy may refuse it.
      if (!(error instanceof ApiError)) throw error;
    });
  }
  const isBusy = (pod: PodObject) => /Pending|Running/.test(pod.status.phase ?? "") && !toPod(pod).blocked;
  const deadline = realClock.now() + startupSeconds;
  while (realClock.now() < deadline) {
    const { items } = JSON.parse(await api("GET", selected)) as { items: PodObject[] };
    if (!items.some(isBusy)) break;
    await realClock.sleep(1);
  }
  await api("DELETE", selected);
}
