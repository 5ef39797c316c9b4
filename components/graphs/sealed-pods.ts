// A generation's name is a digest of its pods. A transform that changed one would change it in place, past the gate.
import * as pulumi from "@pulumi/pulumi";
import { digest } from "../../plan/names.ts";
import { valuesOf } from "../live/values.ts";
import { refusalText, refuse } from "../refuse.ts";

/** By a workload's name in Pulumi: its graph's path, and the digests of the pods that Tandem has given it. */
const seals = new Map<string, { path: string; digests: Set<string> }>();

export function sealPod(resource: string, template: unknown, path?: string): void {
  if (path && !seals.has(resource)) seals.set(resource, { path, digests: new Set() });
  seals.get(resource)?.digests.add(digest(template ?? ""));
}

type Registration = Pick<pulumi.ResourceTransformArgs, "type" | "name" | "props">;

export async function refuseChangedPod({ type, name, props }: Registration): Promise<undefined> {
  const seal = type.startsWith("kubernetes:apps/") ? seals.get(name) : undefined;
  if (!seal) return;
  const { spec } = await valuesOf<{ spec?: { template?: unknown } }>({ spec: props.spec });
  if (seal.digests.has(digest(spec?.template ?? ""))) return;
  const message = `A transform changes the pod of ${name}, which would then restart with no gate. Leave pods with the label tandem/generation out of the transform, and use the graph's pod, podLabels or podAnnotations.`;
  refuse(refusalText("pod-transform", `${seal.path}.pod`, message));
}

const watched = new WeakSet<object>();

/** Pulumi runs the transforms of a component's parents, and of the stack, after the component's own. */
export function checkPodsLast(): void {
  const run = pulumi.runtime.getMonitor();
  if (run && !watched.has(run) && watched.add(run)) pulumi.runtime.registerResourceTransform(refuseChangedPod);
}
