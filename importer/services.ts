// Both versions of a DynamoGraphDeployment, as one list of services with ordinary Kubernetes pods.
import * as z from "zod";
import { UserError } from "../settings/user-error.ts";
import type { Manifest } from "./manifests.ts";
import { leaveOut, type Note, type Notes } from "./notes.ts";
import { withoutPlaceholders } from "./placeholders.ts";

const text = z.union([z.string(), z.number(), z.boolean()], "Invalid input: expected text").transform(String);
const list = <Item extends z.ZodType>(item: Item) => z.array(item).default([]);
const map = z.record(z.string(), z.unknown());
const texts = z.record(z.string(), text).default({});
const named = z.looseObject({ name: z.string() });
const count = z.coerce.number().int().min(0);

const variables = list(
  named.extend({
    value: text.optional(),
    valueFrom: z.looseObject({ secretKeyRef: named.extend({ key: z.string() }).optional() }).optional(),
  }),
);
export const container = z.looseObject({
  name: z.string().optional(),
  image: z.string().optional(),
  command: list(text),
  args: list(text),
  env: variables,
  envFrom: list(z.looseObject({ secretRef: named.extend({ optional: z.boolean().optional() }).optional() })),
  resources: z.looseObject({ requests: texts, limits: texts }).prefault({}),
  volumeMounts: list(named.extend({ mountPath: z.string() })),
});
const pod = z.looseObject({
  containers: list(container),
  volumes: list(
    named.extend({
      persistentVolumeClaim: z.object({ claimName: z.string() }).optional(),
      hostPath: z.object({ path: z.string() }).optional(),
      configMap: named.optional(),
      emptyDir: z.looseObject({ sizeLimit: text.optional() }).optional(),
    }),
  ),
  resourceClaims: list(named.extend({ resourceClaimTemplateName: z.string().optional() })),
  nodeSelector: texts,
  tolerations: list(z.object({ key: text.optional(), value: text.optional(), effect: text.optional() })),
  imagePullSecrets: list(named),
  securityContext: z.looseObject({ supplementalGroups: list(count) }).prefault({}),
});
const podMetadata = { labels: texts, annotations: texts };
const scale = { replicas: count.default(1), multinode: z.object({ nodeCount: count.default(2) }).optional() };

const betaService = named.extend({
  ...scale,
  type: z.string().optional(),
  sharedMemorySize: text.optional(),
  runtimeVersionOverride: text.optional(),
  podTemplate: z.object({ metadata: z.looseObject(podMetadata).prefault({}), spec: pod.prefault({}) }).prefault({}),
});

const alphaAmounts = z
  .object({ gpu: text.optional(), gpuType: z.string().default("nvidia.com/gpu"), custom: texts })
  .catchall(text)
  .prefault({});
const alphaMount = named.extend({ mountPoint: z.string().optional() });
const alphaService = z.looseObject({
  ...scale,
  ...podMetadata,
  extraPodMetadata: z.object(podMetadata).prefault({}),
  componentType: z.string().optional(),
  subComponentType: z.string().optional(),
  envs: variables,
  envFromSecret: z.string().optional(),
  resources: z.looseObject({ requests: alphaAmounts, limits: alphaAmounts }).prefault({}),
  pvc: alphaMount.optional(),
  volumeMounts: list(alphaMount),
  sharedMemory: z.object({ disabled: z.boolean().optional(), size: text.optional() }).optional(),
  extraPodSpec: pod.extend({ mainContainer: container.prefault({}) }).prefault({}),
});

/** A v1alpha1 service as v1beta1 would write it. */
function upgraded(name: string, service: z.output<typeof alphaService>): z.output<typeof betaService> {
  const { componentType, subComponentType, envs, envFromSecret, resources, pvc, volumeMounts, ...others } = service;
  const { sharedMemory, extraPodSpec, livenessProbe, readinessProbe, labels, annotations, extraPodMetadata, ...rest } =
    others;
  const { mainContainer: main, ...spec } = extraPodSpec;
  const amounts = (kind: "requests" | "limits") => {
    const { gpu, gpuType, custom, ...plain } = resources[kind];
    const cards = gpu && { [resources.limits.gpu ? resources.limits.gpuType : gpuType]: gpu };
    return { ...plain, ...cards, ...custom, ...main.resources[kind] };
  };
  const claims = [...volumeMounts, ...(pvc ? [pvc] : [])];
  const mounts = claims.map(({ name, mountPoint }) => ({ name, mountPath: mountPoint ?? `/${name}` }));
  const containers = [
    {
      livenessProbe,
      readinessProbe,
      ...main,
      name: "main",
      env: [...envs, ...main.env],
      envFrom: [...(envFromSecret ? [{ secretRef: { name: envFromSecret } }] : []), ...main.envFrom],
      resources: { ...resources, ...main.resources, requests: amounts("requests"), limits: amounts("limits") },
      volumeMounts: [...mounts, ...main.volumeMounts],
    },
    ...spec.containers,
  ];
  const volumes = [
    ...claims.map(({ name }) => ({ name, persistentVolumeClaim: { claimName: name } })),
    ...spec.volumes,
  ];
  return {
    ...rest,
    name,
    type: subComponentType || componentType,
    sharedMemorySize: sharedMemory?.disabled ? "0" : sharedMemory?.size,
    podTemplate: {
      metadata: {
        labels: { ...labels, ...extraPodMetadata.labels },
        annotations: { ...annotations, ...extraPodMetadata.annotations },
      },
      spec: { ...spec, containers, volumes },
    },
  };
}

const deployment = z.object({
  metadata: z.object({ labels: map.optional(), annotations: map.default({}) }),
  spec: z.looseObject({
    ...podMetadata,
    backendFramework: z.string().optional(),
    services: z.record(z.string(), alphaService).default({}),
    components: list(betaService),
    envs: variables,
    env: variables,
    pvcs: list(named.extend({ create: z.boolean().optional() })),
  }),
});

export interface Service {
  name: string;
  /** `frontend`, `worker`, `prefill`, `decode`, `planner` or `epp`. */
  type?: string;
  replicas: number;
  nodes: number;
  sharedMemory?: string;
  dynamo?: string;
  labels: Record<string, string>;
  annotations: Record<string, string>;
  main: z.output<typeof container>;
  /** Without the main container. */
  pod: z.output<typeof pod>;
  note: Note;
}

/** The fields of a deployment that apply to each of its services. */
type Inherited = Pick<Service, "labels" | "annotations"> & { env: Service["main"]["env"] };

function toService(component: z.output<typeof betaService>, inherited: Inherited, note: Note): Service {
  const { name, type, replicas, multinode, sharedMemorySize, runtimeVersionOverride, podTemplate, ...others } =
    component;
  const { dynamoNamespace, frontendSidecar, ...unknownFields } = others;
  const { labels, annotations, ...unknownMetadata } = podTemplate.metadata;
  leaveOut({ dynamoNamespace }, note, "each generation of a graph gets its own");
  leaveOut({ frontendSidecar }, note, "Tandem runs a frontend for the graph");
  leaveOut({ ...unknownFields, "podTemplate.metadata": unknownMetadata }, note);

  const { containers } = podTemplate.spec;
  const main = containers.find((each) => each.name === "main") ?? containers[0] ?? container.parse({});
  const sidecars = containers.filter((each) => each !== main && each.name !== frontendSidecar);
  return {
    name,
    type,
    replicas,
    nodes: multinode?.nodeCount || 1,
    sharedMemory: sharedMemorySize,
    dynamo: runtimeVersionOverride,
    labels: { ...inherited.labels, ...labels },
    annotations: { ...inherited.annotations, ...annotations },
    // Each service expands its variables in place, so it needs its own copy of the inherited ones.
    main: { ...main, env: structuredClone([...inherited.env, ...main.env]) },
    pod: { ...podTemplate.spec, containers: sidecars },
    note,
  };
}

/** `prefix` tells the services of several deployments apart in notes. */
export function servicesOf(manifest: Manifest, notes: Notes, prefix: string): Service[] {
  const note = notes.about(manifest.metadata.name ?? "");
  const { data, error } = deployment.safeParse(withoutPlaceholders(manifest, deployment, note));
  if (!data) {
    const [issue] = error.issues;
    const fault = issue?.message.replace(/^Invalid input: /, "").replace("undefined", "nothing");
    throw new UserError(`${issue?.path.join(".")}: ${fault}. Correct it in the manifest.`);
  }
  const { backendFramework, services, components, envs, env, pvcs, labels, annotations, ...unknown } = data.spec;
  if (backendFramework === "trtllm") throw cudaOnly();
  const own = Object.keys(data.metadata.annotations).filter((key) => !key.startsWith("kubectl.kubernetes.io/"));
  leaveOut({ ...unknown, "metadata.labels": data.metadata.labels, "metadata.annotations": own }, note);
  for (const { name } of pvcs.filter(({ create }) => create)) note(`Tandem does not create the claim ${name}.`);

  const upgradedServices = Object.entries(services).map(([name, service]) => upgraded(name, service));
  const inherited = { labels, annotations, env: [...envs, ...env] };
  return [...upgradedServices, ...components].map((component) =>
    toService(component, inherited, notes.about(prefix + component.name)),
  );
}

export const cudaOnly = (): UserError =>
  new UserError(
    "It runs TensorRT-LLM, which needs CUDA, so no Intel card can run it. Import a vLLM or SGLang deployment of the model.",
  );
