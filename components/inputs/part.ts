import type * as pulumi from "@pulumi/pulumi";
import type { Tree } from "../../settings/merge.ts";

/** What a component tells the stack or graph that uses it. */
export interface Offer {
  /** What stands in its place in the settings. */
  setting: Tree;
  /** The secrets that `setting` names. */
  secrets?: Record<string, pulumi.Output<string>>;
  /** Where pods without cards should run, unless the user says. */
  support?: Tree;
}

/** A component of Tandem that another takes as an argument. */
export interface Part<Kind extends string> extends pulumi.Resource {
  readonly kind: Kind;
  readonly offer: Promise<Offer>;
}
