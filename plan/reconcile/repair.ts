// Makes a plain `pulumi up` see drift. Pulumi compares only with its own state, so an object that is gone or is not as
// declared gets a new `tandem/applied` annotation. Any other keeps the marks that it has, and so equals the state.
import { isDeepStrictEqual } from "node:util";
import { digest } from "../names.ts";
import type { PodTemplate } from "../types/pods.ts";
import { driftOf } from "./drift.ts";
import { admitToHeldNodes, holdOn, withHeldValues } from "./holds.ts";
import { podsToMove, type Tenant } from "./maintenance.ts";
import { appliedMark, declarationDigest, earlierMarks, fieldManagerOf, isExclusive, mark } from "./marks.ts";
import { annotationOf, type KubernetesObject, withAnnotations } from "./objects.ts";
import { lookUp } from "./snapshot.ts";
import type { Comparison, Repair } from "./types.ts";

const movedAnnotation = "tandem/moved";

function identityMarks(declared: KubernetesObject, stack: string): Record<string, string> {
  return isExclusive(declared) ? { [mark.owner]: stack, [mark.declared]: declarationDigest(declared) } : {};
}

function repairMissing(comparison: Comparison, declared: KubernetesObject): Repair {
  const { stack, isFirstUp } = comparison;
  const marks = {
    ...identityMarks(declared, stack),
    [mark.fieldManager]: fieldManagerOf(stack),
    ...(!isFirstUp && appliedMark(comparison, "was missing")),
  };
  return { object: withAnnotations(declared, marks), state: "missing", replace: !isFirstUp };
}

/**
 * Where only annotations change, the provider's wait can end on its cached copy of a StatefulSet, and the next preview
 * would then show the same update. So it does not wait for one that only gains Tandem's marks.
 */
function waitMarks(declared: KubernetesObject, found: KubernetesObject, isIntact: boolean): Record<string, string> {
  if (declared.kind !== "StatefulSet") return {};
  const onlyGainsMarks = !annotationOf(found, mark.declared) && driftOf(declared, found).length === 0;
  return onlyGainsMarks || (isIntact && annotationOf(found, mark.skipAwait)) ? { [mark.skipAwait]: "true" } : {};
}

function repairExisting(comparison: Comparison, declared: KubernetesObject, found: KubernetesObject): Repair {
  const { plan, stack, snapshot } = comparison;
  const identity = identityMarks(declared, stack);
  const marks = { ...identity, ...earlierMarks(found, stack) };
  const wanted = withHeldValues(plan, snapshot.observation, declared, found);
  const isHeld = wanted !== declared;
  const hold = holdOn(declared, plan);

  const isRedeclared = Object.entries(identity).some(([key, value]) => annotationOf(found, key) !== value);
  const hasOtherHeldValues = hold !== undefined && !isDeepStrictEqual(hold.read(wanted), hold.read(found));
  // Where the declaration has changed, a field that the object lacks may only be new.
  const edit = driftOf(wanted, found).find(({ isAbsent }) => !(isRedeclared && isAbsent));
  if (!edit && !isRedeclared && !hasOtherHeldValues) {
    // A hold ends behind Pulumi's back, so the state may still have the held values.
    const intact = withAnnotations(declared, { ...marks, ...waitMarks(declared, found, true) });
    return { object: intact, state: "intact", ignoreChanges: hold?.paths, isHeld };
  }

  const reason = edit ? `sets ${edit.path}` : isHeld ? "keeps what the live generation needs" : "has changed";
  const isTakenOver = (annotationOf(found, mark.owner) ?? stack) !== stack;
  const object = withAnnotations(wanted, {
    ...marks,
    ...(isTakenOver && { [mark.fieldManager]: fieldManagerOf(stack) }),
    ...appliedMark(comparison, reason),
    ...waitMarks(declared, found, false),
    [mark.force]: "true",
  });
  return { object, state: edit ? "edited" : "changed", isHeld };
}

/** A new value of an annotation makes a Deployment roll its pods, the new ones first. It then keeps that value. */
function withMovedPods(declared: KubernetesObject, found: KubernetesObject, tenants: Tenant[]): KubernetesObject {
  if (declared.kind !== "Deployment") return declared;
  const templateOf = ({ spec }: KubernetesObject) => (spec as { template: PodTemplate }).template;
  const pods = podsToMove(tenants, "deployment", declared.metadata.name);
  const moved = pods.length > 0 ? digest(pods) : templateOf(found).metadata.annotations?.[movedAnnotation];
  if (!moved) return declared;
  const rolled = structuredClone(declared);
  const { metadata } = templateOf(rolled);
  metadata.annotations = { ...metadata.annotations, [movedAnnotation]: moved };
  return rolled;
}

/** For any object but a Job. `nodes` are the stack's nodes as this `up` leaves them. */
export function repairObject(
  comparison: Comparison,
  object: KubernetesObject,
  nodes: KubernetesObject[],
  tenants: Tenant[],
): Repair {
  const found = lookUp(comparison.snapshot, object);
  if (found === "unseen") return { object, state: "unseen" };
  // An `up` waits for a deletion to end, so only a preview meets one.
  if (found === "missing" || (found.metadata.deletionTimestamp && object.kind !== "Node"))
    return repairMissing(comparison, admitToHeldNodes(object, undefined, nodes));
  return repairExisting(comparison, withMovedPods(admitToHeldNodes(object, found, nodes), found, tenants), found);
}
