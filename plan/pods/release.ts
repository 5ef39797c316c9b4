import { images } from "../../catalog/images.ts";
import { liveServiceName, pinsName, type ReleaseSpec, type RoundSpec } from "../../release/contract.ts";
import { envList, fromSecret } from "../env.ts";
import { componentLabels, roundLabels } from "../labels.ts";
import { digest, keysSecretName, mirrored } from "../names.ts";
import { isScaled } from "../roles/sizes.ts";
import type { GraphPlan } from "../types/graphs.ts";
import type { Env, PodTemplate } from "../types/pods.ts";
import type { Plan, StackShape } from "../types/stack.ts";
import { type PodParts, reserve, restrictedPod } from "./base.ts";
import { changePod } from "./patch.ts";

export const releaseAccount = (graph: string): string => `${graph}-release`;
export const roundAccount = (graph: string): string => `${graph}-round`;

/** A rule of a Role. */
interface Permission {
  apiGroups: string[];
  resources: string[];
  resourceNames?: string[];
  verbs: string[];
}

const toFetchAhead: Permission[] = [
  { apiGroups: [""], resources: ["pods"], verbs: ["create", "deletecollection"] },
  { apiGroups: ["apps"], resources: ["deployments", "statefulsets"], verbs: ["get"] },
];

/** What a graph's rounds may do: see the namespace, read logs, and annotate pods and the graph's live Service. */
export const roundPermissions = (graph: string): Permission[] => [
  { apiGroups: [""], resources: ["pods"], verbs: ["list", "patch"] },
  { apiGroups: [""], resources: ["pods/log"], verbs: ["get"] },
  { apiGroups: [""], resources: ["services"], verbs: ["list"] },
  { apiGroups: [""], resources: ["services"], resourceNames: [liveServiceName(graph)], verbs: ["patch"] },
  { apiGroups: ["apps"], resources: ["deployments", "statefulsets"], verbs: ["list"] },
  { apiGroups: ["batch"], resources: ["jobs"], verbs: ["list"] },
];

/** What a graph's release Job may do in its namespace. */
export const releasePermissions = ({ graph, fetchesAhead }: ReleaseSpec): Permission[] => [
  { apiGroups: [""], resources: ["pods"], verbs: ["list", "patch", "delete"] },
  { apiGroups: [""], resources: ["pods/log", "events"], verbs: ["get", "list"] },
  { apiGroups: [""], resources: ["services", "configmaps"], verbs: ["list"] },
  { apiGroups: [""], resources: ["services"], resourceNames: [liveServiceName(graph)], verbs: ["get", "patch"] },
  { apiGroups: [""], resources: ["configmaps"], resourceNames: [pinsName(graph)], verbs: ["patch"] },
  { apiGroups: ["apps"], resources: ["deployments", "statefulsets"], verbs: ["list", "delete"] },
  { apiGroups: ["apps"], resources: ["deployments/scale", "statefulsets/scale"], verbs: ["patch"] },
  { apiGroups: ["batch"], resources: ["jobs"], verbs: ["list", "delete"] },
  ...(fetchesAhead ? toFetchAhead : []),
];

/** Where any graph scales, every release may have to pause it. Elsewhere the deployer may have no such right to give. */
export const autoscalerPermissions = ({ graphs }: Plan): Permission[] =>
  graphs.some(isScaled) ? [{ apiGroups: ["keda.sh"], resources: ["scaledobjects"], verbs: ["list", "patch"] }] : [];

interface ProgramPod extends Pick<PodParts, "labels" | "annotations"> {
  /** The file that starts the program. */
  entry: string;
  env: Env;
  account: string;
}

/** A pod that runs a program of release/ once, and may call the API. */
function programPod(stack: StackShape, { entry, env, account, ...metadata }: ProgramPod): PodTemplate {
  const pod = restrictedPod(stack, {
    ...metadata,
    folders: [
      { volume: { name: "program", configMap: { name: stack.names.release } }, path: "/release", readOnly: true },
    ],
    main: {
      image: mirrored(images.node, stack.settings.registry.mirror),
      command: ["node", `/release/${entry}`],
      env: envList({ ...env, NODE_EXTRA_CA_CERTS: "/var/run/secrets/kubernetes.io/serviceaccount/ca.crt" }),
      resources: reserve("50m", "96Mi", "1Gi"),
    },
    spec: {
      serviceAccountName: account,
      automountServiceAccountToken: true,
      restartPolicy: "Never",
      terminationGracePeriodSeconds: 1,
    },
  });
  return changePod(stack, pod, stack.settings.jobs);
}

export function releasePod(stack: StackShape, graph: GraphPlan, spec: ReleaseSpec, entry: string): PodTemplate {
  const { name, gate, settings } = graph;
  const [key = ""] = settings.apiKeys;
  return programPod(stack, {
    labels: componentLabels("release", name),
    // The way in is asked again when it changes. A new version of the program waits for the next release.
    annotations: { "tandem/front": digest([settings.apiKeys, settings.proxy, settings.expose]) },
    entry,
    env: {
      RELEASE: JSON.stringify(spec),
      POD_NAME: { field: "metadata.name" },
      ...(gate && { API_KEY: fromSecret(keysSecretName(name), `key.${key}`) }),
    },
    account: releaseAccount(name),
  });
}

export const roundPod = (stack: StackShape, spec: RoundSpec, entry: string): PodTemplate =>
  programPod(stack, {
    labels: roundLabels(spec.graph),
    entry,
    env: { ROUND: JSON.stringify(spec) },
    account: roundAccount(spec.graph),
  });
