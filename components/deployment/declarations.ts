// What a component declares. Nothing in the list reaches Pulumi until all of it has been compared with the cluster.
import type * as pulumi from "@pulumi/pulumi";
import type { Proof } from "../../plan/promotion/proof.ts";
import type { Outcome } from "../../plan/reconcile/outcome.ts";
import type { ClusterView } from "./look.ts";

/** Something that `dependsOn` takes. A declared object is a promise until it is registered. */
export type Dependency = pulumi.Resource | Promise<pulumi.Resource | pulumi.Resource[]>;

export type ResourceClass<Args, Resource> = new (
  name: string,
  args: Args,
  options?: pulumi.CustomResourceOptions,
) => Resource;

export interface ObjectOptions extends pulumi.CustomResourceOptions {
  /**
   * Annotations for its pods that come from another Kubernetes resource's outputs. No other input may: the decision
   * waits for every input, and that resource waits for the decision.
   */
  latePodAnnotations?: Record<string, pulumi.Input<string>>;
  /** Register it once the releases of these graphs have ended, and not at all where one of them has failed. */
  afterReleases?: string[];
}

export interface Declaration {
  resourceClass: ResourceClass<never, pulumi.CustomResource>;
  id: string;
  inputs: pulumi.Inputs;
  options: ObjectOptions;
  /** Takes its resource; or an empty list, where it is left out. */
  resolve(registered: Promise<pulumi.CustomResource | []>): void;
}

// A user's compiler may not know `PromiseWithResolvers` yet.
interface Deferred<Value> {
  promise: Promise<Value>;
  resolve(value: Value): void;
}

export class Declarations {
  readonly objects: Declaration[] = [];
  /** The cluster as it was before anything was declared. */
  readonly cluster: ClusterView;
  /** Whether the settings or Pulumi's `protect` option protect the component. */
  readonly isProtected: boolean;
  /** Resolves once the decision has found nothing to refuse. After a refusal it never does. */
  readonly accepted: Deferred<void> = Promise.withResolvers();
  /** Resolves once every Job has ended. */
  readonly outcome: Deferred<Outcome & { proofs: Map<string, Proof> }> = Promise.withResolvers();
  /** The ConfigMap of its record, where it has graphs. */
  record?: Dependency;
  readonly #members: { resource: Dependency; waitsForRelease: boolean }[] = [];

  constructor(cluster: ClusterView, isProtected: boolean) {
    this.cluster = cluster;
    this.isProtected = isProtected;
  }

  addMember(resource: Dependency, waitsForRelease = false): void {
    this.#members.push({ resource, waitsForRelease });
  }

  /** Every resource so far. */
  get members(): Dependency[] {
    return this.#members.map(({ resource }) => resource);
  }

  /** The same, without those that a failed release could keep from existing. */
  get earlyMembers(): Dependency[] {
    return this.#members.filter(({ waitsForRelease }) => !waitsForRelease).map(({ resource }) => resource);
  }

  /** The early members that a function declares. */
  collect(declareSome: () => void): Dependency[] {
    const first = this.#members.length;
    declareSome();
    const added = this.#members.slice(first);
    return added.filter(({ waitsForRelease }) => !waitsForRelease).map(({ resource }) => resource);
  }
}
