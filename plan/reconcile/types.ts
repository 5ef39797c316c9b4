import type { Plan } from "../types/stack.ts";
import type { KubernetesObject } from "./objects.ts";
import type { Snapshot } from "./snapshot.ts";

/** An object that the program declares, in plain values. */
export interface Declared {
  object: KubernetesObject;
  /** It outlives the stack, as a namespace does. */
  retained?: boolean;
  /** A preview does not know all of its values yet. */
  hasUnknowns?: boolean;
}

/** All that a decision rests on. */
export interface Comparison {
  plan: Plan;
  /** `PROJECT/STACK`. */
  stack: string;
  declared: Declared[];
  snapshot: Snapshot;
  /** Pulumi's state holds nothing of the stack's namespace yet, so an object that is missing is only new. */
  isFirstUp: boolean;
}

/** How Pulumi is to be given an object, so that Pulumi itself puts it right and a preview shows that. */
export interface Repair {
  object: KubernetesObject;
  /**
   * What the cluster has of it. `changed` means that Tandem last applied something else, and `edited` that somebody
   * has altered what Tandem applied.
   */
  state: "unseen" | "missing" | "edited" | "changed" | "intact";
  /** Create it again, even though Pulumi's state may hold it. */
  replace?: boolean;
  /** The inputs in which Pulumi's state may rightly differ. */
  ignoreChanges?: string[];
  /** It keeps values that a live generation needs, until every release has passed. */
  isHeld?: boolean;
  /** Apply it only once the releases of these graphs have ended, and as `ifFailed` where one of them has failed. */
  deferral?: { graphs: string[]; ifFailed: KubernetesObject };
  /** For a Job that had passed, why it runs again. */
  warning?: string;
}
