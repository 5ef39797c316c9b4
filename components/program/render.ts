import type * as pulumi from "@pulumi/pulumi";
import { sortedKeys } from "../../plan/names.ts";
import type { KubernetesObject } from "../../plan/reconcile/objects.ts";
import { podSecrets } from "../../plan/stack/secrets.ts";
import type { Plan } from "../../plan/types/stack.ts";
import type { Tree } from "../../settings/merge.ts";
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

async function declareAll(plan: Plan): Promise<void> {
  if (plan.settings.cluster.eks) {
    createStorageClass("tandem");
    createVolumeWait("tandem", plan);
  }
  const named = [...podSecrets(plan.settings).map(([, secret]) => secret), plan.settings.registry.credentials];
  await deployStack(
    plan,
    Object.fromEntries(named.flatMap((name) => (typeof name === "string" ? [[name, ""]] : []))),
    {},
  );
}

/** Runs the real components under Pulumi's mocks, and returns the Kubernetes objects that they register. */
export async function renderObjects(plan: Plan): Promise<KubernetesObject[]> {
  const objects: Promise<KubernetesObject>[] = [];
  // The mocks get only what other resources read. A whole object's way there and back would take half of the time.
  const collect: pulumi.ResourceTransformation = ({ type, props, opts }) => {
    if (!type.startsWith("kubernetes:")) return undefined;
    objects.push(valuesOf<Tree>(props).then(toObject));
    const blank = Object.fromEntries(Object.keys(props).map((key) => [key, undefined]));
    return { props: { ...blank, metadata: { name: props.metadata.name } }, opts };
  };
  await runUnderMocks(plan.stack, collect, () => declareAll(plan));
  return (await Promise.all(objects)).sort((a, b) => (sortKey(a) < sortKey(b) ? -1 : 1));
}
