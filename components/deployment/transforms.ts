// A program's own transforms run after Tandem's decision. This runs after them, and sees what they have changed.
import type * as pulumi from "@pulumi/pulumi";
import { digest } from "../../plan/names.ts";
import { contentOf, differencesByValue } from "../../plan/reconcile/drift.ts";
import { mark } from "../../plan/reconcile/marks.ts";
import { type KubernetesObject, labelOf, withAnnotations } from "../../plan/reconcile/objects.ts";
import { label } from "../../release/contract.ts";
import type { Tree } from "../../settings/merge.ts";
import { refusalText, refuse } from "../refuse.ts";
import { addStackTransform, currentRun, hasEngine } from "../sdk/run.ts";
import { valuesOf } from "../sdk/values.ts";

type Registration = Pick<pulumi.ResourceTransformArgs, "type" | "name" | "props">;

/** Each object as Tandem handed it to Pulumi, by its kind and its name there. */
type Handed = Map<string, KubernetesObject>;

/** Only for the runs of a user's program. Tandem's own has no transforms. */
const handedByRun = new WeakMap<object, Handed>();

export function expectUnchanged(id: string, object: KubernetesObject): void {
  // A transformation may change its inputs in place.
  handedByRun.get(currentRun())?.set(`${object.kind} ${id}`, structuredClone(object));
}

const podOf = ({ spec }: KubernetesObject) => digest((spec as Tree | undefined)?.template ?? "");

/** The paths that transforms have changed. A change to a generation's pod is refused, as it would skip the gate. */
async function transformedPaths(handed: Handed, { type, name, props }: Registration): Promise<string[]> {
  const before = type.startsWith("kubernetes:") && handed.get(`${props.kind} ${name}`);
  if (!before) return [];
  const after = await valuesOf<KubernetesObject>(props);
  if (labelOf(before, label.generation) && podOf(before) !== podOf(after)) {
    const message = `A transform changes the pod of ${name}, which would then restart with no gate. Leave pods with the label tandem/generation out of the transform, and use the graph's pod, podLabels or podAnnotations.`;
    refuse(refusalText("pod-transform", `graphs.${labelOf(before, label.graph)}.pod`, message));
  }
  return differencesByValue(contentOf(before), contentOf(after)).map(({ path }) => path);
}

/** Records the paths on the object, so that the next `up` does not take them for drift. */
async function recordTransforms(handed: Handed, registration: pulumi.ResourceTransformArgs) {
  const paths = await transformedPaths(handed, registration);
  if (paths.length === 0) return undefined;
  const props = withAnnotations(registration.props as KubernetesObject, { [mark.transformed]: JSON.stringify(paths) });
  const opts: pulumi.CustomResourceOptions = registration.opts;
  // The SDK gives false for unset. That would overrule the provider, and delete a replaced object's successor.
  return { props, opts: { ...opts, deleteBeforeReplace: opts.deleteBeforeReplace || undefined } };
}

/** Call it once a component has its URN. The engine keeps transforms in order, and by then it has the program's. */
export function watchTransforms(): void {
  if (handedByRun.has(currentRun())) return;
  const handed: Handed = new Map();
  handedByRun.set(currentRun(), handed);
  if (hasEngine()) addStackTransform((registration) => recordTransforms(handed, registration));
}

/** Mocks run no transforms, but they do run transformations. This goes after those of a component. */
export function checkUnderMocks(registration: Registration): void {
  const handed = handedByRun.get(currentRun());
  if (handed && !hasEngine()) void transformedPaths(handed, registration);
}
