// The annotations by which Tandem knows its own objects, and what it last made of them.
import { label } from "../../release/contract.ts";
import { digest } from "../names.ts";
import { annotationOf, type KubernetesObject, labelOf, type ManagedFields } from "./objects.ts";
import type { Comparison } from "./types.ts";

export const mark = {
  /** `PROJECT/STACK` of the stack that owns the object. */
  owner: "tandem/stack",
  /** A digest of the object as Tandem last declared it. */
  declared: "tandem/declared",
  /** Why and when it was last applied. A new value is what makes Pulumi apply an object whose inputs have not changed. */
  applied: "tandem/applied",
  /** The paths that a user's transform changed after Tandem had declared it, as a JSON list. */
  transformed: "tandem/transformed",
  /** The stack that gave it up. */
  handedOver: "tandem/handed-over",
  skipAwait: "pulumi.com/skipAwait",
  force: "pulumi.com/patchForce",
  fieldManager: "pulumi.com/patchFieldManager",
} as const;

/** The provider creates an object under this very name unless it has `upsertExistingObjects`, and else adds a suffix. */
const providerManager = "pulumi-kubernetes";

export const isPulumi = ({ manager }: ManagedFields): boolean =>
  manager === providerManager || manager.startsWith(`${providerManager}-`);

/** The provider's own suffix is random, so the `up` after a killed one would conflict with what that one had applied. */
export const fieldManagerOf = (stack: string): string => `${providerManager}-${digest(stack)}`;

export const isLabelled = (object: KubernetesObject): boolean => labelOf(object, label.partOf) === "tandem";

/** Whether one stack owns it. Other objects, such as a DeviceClass, are shared by all that declare them. */
export const isExclusive = (object: KubernetesObject): boolean => isLabelled(object) || object.kind === "Node";

/** A Secret's values are left out, as a short one could be guessed from its digest. They are compared directly. */
export function declarationDigest(object: KubernetesObject): string {
  if (object.kind !== "Secret") return digest(object);
  const { stringData, ...rest } = object;
  return digest({ ...rest, keys: Object.keys(stringData ?? {}).sort() });
}

export const appliedMark = ({ stack, snapshot }: Comparison, reason: string): Record<string, string> => ({
  [mark.applied]: `${reason} (${fieldManagerOf(stack)} ${snapshot.time})`,
});

/** The marks that this stack gave an object and that Pulumi's state holds too. Another stack's are not copied. */
export function earlierMarks(found: KubernetesObject, stack: string): Record<string, string> {
  const isOwn = (key: string) => annotationOf(found, key)?.includes(fieldManagerOf(stack));
  const keys: string[] = [];
  if (isOwn(mark.fieldManager)) keys.push(mark.fieldManager);
  if (isOwn(mark.applied)) keys.push(mark.applied, mark.force);
  return Object.fromEntries(Object.entries(found.metadata.annotations ?? {}).filter(([key]) => keys.includes(key)));
}
