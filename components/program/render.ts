import * as pulumi from "@pulumi/pulumi";
import { podSecrets } from "../../plan/stack/secrets.ts";
import type { Plan } from "../../plan/stack/types.ts";
import type { Tree } from "../../spec/merge.ts";
import { createStorageClass, createVolumeWait } from "../eks/storage.ts";
import { reveal } from "../live/values.ts";
import { deploy } from "./deploy.ts";

export interface KubernetesObject extends Tree {
  apiVersion: string;
  kind: string;
  metadata: { name: string; namespace?: string; labels?: Record<string, string>; annotations?: Record<string, string> };
}

// What others depend on comes first, so that the stream can be applied as it is.
const first = [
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
const rank = ({ kind }: KubernetesObject) =>
  kind === "Job" ? first.length + 1 : first.includes(kind) ? first.indexOf(kind) : first.length;
const key = (object: KubernetesObject) =>
  `${String(rank(object)).padStart(2)} ${object.kind} ${object.metadata.namespace} ${object.metadata.name}`;

/** Secrets arrive wrapped. Their keys are worth showing; their values are not real here, and are left out. */
function toObject(inputs: Tree): KubernetesObject {
  const revealed = JSON.stringify(reveal(inputs));
  const { apiVersion, kind, metadata, ...rest } = JSON.parse(
    revealed.replaceAll('"x_kubernetes_preserve_unknown_fields"', '"x-kubernetes-preserve-unknown-fields"'),
  ) as KubernetesObject;
  if (kind === "Secret")
    rest.stringData = Object.fromEntries(Object.keys(rest.stringData ?? {}).map((name) => [name, ""]));
  return { apiVersion, kind, metadata, ...rest };
}

/** Runs the real components under Pulumi's mocks, and returns the Kubernetes objects that they register. */
export async function renderObjects(plan: Plan): Promise<KubernetesObject[]> {
  const objects: KubernetesObject[] = [];
  const mocks: pulumi.runtime.Mocks = {
    newResource({ type, name, inputs }) {
      if (type.startsWith("kubernetes:")) objects.push(toObject(inputs as Tree));
      return { id: name, state: { ...inputs, result: "unset", status: {} } };
    },
    call: () => ({}),
  };
  await pulumi.runtime.setMocks(mocks, "tandem", plan.stack, false);
  if (plan.settings.cluster.eks) {
    createStorageClass("tandem");
    createVolumeWait("tandem", plan);
  }
  const named = [...podSecrets(plan.settings).map(([, secret]) => secret), plan.settings.registry.credentials];
  deploy(plan, Object.fromEntries(named.flatMap((name) => (typeof name === "string" ? [[name, ""]] : []))), {});
  await pulumi.runtime.disconnect();
  return objects.sort((a, b) => (key(a) < key(b) ? -1 : 1));
}
