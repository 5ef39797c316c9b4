import * as pulumi from "@pulumi/pulumi";
import { sortedKeys } from "../../plan/names.ts";
import type { KubernetesObject } from "../../plan/reconcile/objects.ts";
import { podSecrets } from "../../plan/stack/secrets.ts";
import type { Plan } from "../../plan/types/stack.ts";
import type { Tree } from "../../settings/merge.ts";
import type { Register } from "../deployment/register.ts";
import { createStorageClass, createVolumeWait } from "../eks/storage.ts";
import { runUnderMocks } from "../sdk/mocks.ts";
import { valuesOf } from "../sdk/values.ts";
import { deployStack } from "./deploy.ts";

export type { KubernetesObject };

// What others depend on comes first, so that the stream can be applied as it is.
const appliedFirst = [
  "Namespace",
  "CustomResourceDefinition",
  "StorageClass",
  "ServiceAccount",
  "Secret",
  "ConfigMap",
  "Role",
  "ClusterRole",
  "Service",
];
function rank({ kind }: KubernetesObject): number {
  if (appliedFirst.includes(kind)) return appliedFirst.indexOf(kind);
  return kind === "Job" ? appliedFirst.length + 1 : appliedFirst.length;
}
const sortKey = (object: KubernetesObject) =>
  `${String(rank(object)).padStart(2)} ${object.kind} ${object.metadata.namespace} ${object.metadata.name}`;

/** A Secret's keys are worth showing. Its values are not real here, and are left out. */
function toObject(inputs: Tree): KubernetesObject {
  const { apiVersion, kind, metadata, ...rest } = JSON.parse(
    JSON.stringify(inputs, sortedKeys).replaceAll(
      '"x_kubernetes_preserve_unknown_fields"',
      '"x-kubernetes-preserve-unknown-fields"',
    ),
  ) as KubernetesObject;
  if (kind === "Secret")
    rest.stringData = Object.fromEntries(Object.keys(rest.stringData ?? {}).map((name) => [name, ""]));
  return { apiVersion, kind, metadata, ...rest };
}

/** One resource stands for all that are declared, as registering each with the mocks would take half of the time. */
class StandIn extends pulumi.CustomResource {
  constructor() {
    super("tandem:render:StandIn", "objects", { metadata: {}, spec: {}, status: {} });
  }
}

async function declareAll(plan: Plan, take: (object: Tree) => void): Promise<void> {
  if (plan.settings.cluster.eks) {
    createStorageClass("tandem");
    createVolumeWait("tandem", plan);
  }
  const standIn = new StandIn();
  const register: Register = (_, { object }) => {
    take(object);
    return standIn;
  };
  const named = [...podSecrets(plan.settings).map(([, secret]) => secret), plan.settings.registry.credentials];
  const secrets = Object.fromEntries(named.flatMap((name) => (typeof name === "string" ? [[name, ""]] : [])));
  await deployStack(plan, secrets, { register });
}

/** Runs the real components under Pulumi's mocks, and returns the Kubernetes objects that they declare. */
export async function renderObjects(plan: Plan): Promise<KubernetesObject[]> {
  const found: (Tree | Promise<Tree>)[] = [];
  // An EKS cluster's own objects are plain resources.
  const collect: pulumi.ResourceTransformation = ({ type, props }) => {
    if (type.startsWith("kubernetes:")) found.push(valuesOf<Tree>(props));
    return undefined;
  };
  await runUnderMocks(plan.stack, collect, () => declareAll(plan, (object) => found.push(object)));
  const objects = (await Promise.all(found)).map(toObject);
  return objects.sort((a, b) => (sortKey(a) < sortKey(b) ? -1 : 1));
}
