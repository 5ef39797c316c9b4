// Brings a generation's image and weights to the nodes whose cards it will take, while the old workers still serve.
import { type Api, ApiError } from "./api.ts";
import { realClock, type Workload } from "./cluster.ts";
import { downloadStep, label, type ReleaseSpec, weightsStep } from "./contract.ts";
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
  volumes?: { name: string; hostPath?: object; persistentVolumeClaim?: object; image?: object }[];
  [other: string]: unknown;
}

interface Template {
  metadata: Record<"labels" | "annotations", Record<string, string> | undefined>;
  spec: PodSpec;
}

const installSteps = ["own-cache", "add-dynamo"];
const modelSteps = ["add-rclone", weightsStep, downloadStep];
// These would make a fetcher count as a worker, or get it scraped or given a worker's networks.
const ofWorkersAlone = /^((files\.)?tandem|prometheus\.io|k8s\.v1\.cni\.cncf\.io)\//;

const cacheVolumes = ["cache", "shared-cache"];

/** The worker's own download steps, with no card, and then its image with nothing to do. */
function fetcherOf(worker: PodSpec): object {
  const { securityContext, imagePullSecrets, serviceAccountName, nodeSelector, tolerations } = worker;
  const { containers, volumes = [] } = worker;
  // With no cache, the weights would be lost with the pod that fetched them.
  const hasCache = volumes.some(
    (each) => cacheVolumes.includes(each.name) && (each.hostPath ?? each.persistentVolumeClaim),
  );
  const isWanted = (step: string) => installSteps.includes(step) || (hasCache && modelSteps.includes(step));
  const steps = worker.initContainers?.filter(({ name }) => isWanted(name)) ?? [];
  const [main] = containers;
  const imageMounts = main?.volumeMounts?.filter(({ name }) => volumes.find((each) => each.name === name)?.image) ?? [];
  const mounted = [...steps.flatMap(({ volumeMounts = [] }) => volumeMounts), ...imageMounts].map(({ name }) => name);
  return {
    securityContext,
    imagePullSecrets,
    serviceAccountName,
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
        resources: { requests: { cpu: "10m", memory: "32Mi" }, limits: { memory: "256Mi" } },
        // The kubelet pulls an image volume for a container that mounts it.
        volumeMounts: imageMounts,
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
      return (JSON.parse(found) as { spec: { template: Template } }).spec.template;
    }),
  );
  // Roles mostly have the same image and model.
  const fetchers = [...new Set(workers.map((each) => JSON.stringify(fetcherOf(each.spec))))];
  const pods = nodes.flatMap((nodeName) => fetchers.map((each) => ({ ...(JSON.parse(each) as object), nodeName })));
  const inherited = (key: keyof Template["metadata"]) =>
    Object.fromEntries(Object.entries(workers[0]?.metadata[key] ?? {}).filter(([name]) => !ofWorkersAlone.test(name)));
  const common = { labels: { ...inherited("labels"), ...labels }, annotations: inherited("annotations") };
  for (const [index, pod] of pods.entries()) {
    const metadata = { name: `${graph}-fetch-${generation}-${index}`, ...common };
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
