// Makes a plain `pulumi up` see drift. Pulumi compares only with its own state, so an object that is gone or is not as
// declared gets a new `tandem/applied` annotation. Any other keeps the marks that it has, and so equals the state.
import { isDeepStrictEqual } from "node:util";
import { driftOf } from "./drift.ts";
import { admitToHeldNodes, holdOn, withHeldValues } from "./holds.ts";
import { appliedMark, declarationDigest, earlierMarks, fieldManagerOf, isExclusive, mark } from "./marks.ts";
import { annotationOf, type KubernetesObject, withAnnotations } from "./objects.ts";
import { lookUp } from "./snapshot.ts";
import type { Comparison, Repair } from "./types.ts";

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
    return { object: withAnnotations(declared, marks), state: "intact", ignoreChanges: hold?.paths, isHeld };
  }

  const reason = edit ? `sets ${edit.path}` : isHeld ? "keeps what the live generation needs" : "has changed";
  const isTakenOver = (annotationOf(found, mark.owner) ?? stack) !== stack;
  const object = withAnnotations(wanted, {
    ...marks,
    ...(isTakenOver && { [mark.fieldManager]: fieldManagerOf(stack) }),
    ...appliedMark(comparison, reason),
    [mark.force]: "true",
  });
  return { object, state: edit ? "edited" : "changed", isHeld };
}

/** For any object but a Job. `nodes` are the stack's nodes as this `up` leaves them. */
export function repairObject(comparison: Comparison, object: KubernetesObject, nodes: KubernetesObject[]): Repair {
  const found = lookUp(comparison.snapshot, object);
  if (found === "unseen") return { object, state: "unseen" };
  // An `up` waits for a deletion to end, so only a preview meets one.
  if (found === "missing" || (found.metadata.deletionTimestamp && object.kind !== "Node"))
    return repairMissing(comparison, admitToHeldNodes(object, undefined, nodes));
  return repairExisting(comparison, admitToHeldNodes(object, found, nodes), found);
}
