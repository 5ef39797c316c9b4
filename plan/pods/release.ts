import { images } from "../../catalog/images.ts";
import { liveServiceName, pinsName, type ReleaseSpec } from "../../release/contract.ts";
import { envList, fromSecret } from "../env.ts";
import { componentLabels } from "../labels.ts";
import { digest, keysSecretName, mirrored } from "../names.ts";
import { isScaled } from "../roles/sizes.ts";
import type { GraphPlan } from "../types/graphs.ts";
import type { PodTemplate } from "../types/pods.ts";
import type { Plan, StackShape } from "../types/stack.ts";
import { reserve, restrictedPod } from "./base.ts";

export const releaseAccount = (graph: string): string => `${graph}-release`;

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

/** The release Job's pod. `entry` is the file that starts its program. */
export function releasePod(plan: StackShape, graph: GraphPlan, spec: ReleaseSpec, entry: string): PodTemplate {
  const { name, gate, settings } = graph;
  const [key = ""] = settings.apiKeys;
  return restrictedPod(plan, {
    labels: componentLabels("release", name),
    // The way in is asked again when it changes. A new version of the program waits for the next release.
    annotations: { "tandem/front": digest([settings.apiKeys, settings.proxy, settings.expose]) },
    folders: [
      { volume: { name: "program", configMap: { name: plan.names.release } }, path: "/release", readOnly: true },
    ],
    main: {
      image: mirrored(images.node, plan.settings.registry.mirror),
      command: ["node", `/release/${entry}`],
      env: envList({
        RELEASE: JSON.stringify(spec),
        POD_NAME: { field: "metadata.name" },
        NODE_EXTRA_CA_CERTS: "/var/run/secrets/kubernetes.io/serviceaccount/ca.crt",
        ...(gate && { API_KEY: fromSecret(keysSecretName(name), `key.${key}`) }),
      }),
      resources: reserve("50m", "96Mi"),
    },
    spec: {
      serviceAccountName: releaseAccount(name),
      automountServiceAccountToken: true,
      restartPolicy: "Never",
      terminationGracePeriodSeconds: 1,
    },
  });
}
