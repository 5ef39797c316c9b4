import * as pulumi from "@pulumi/pulumi";
import type { Declarations, Dependency, ObjectOptions, ResourceClass } from "./deployment/declarations.ts";
import { typeTokenOf } from "./sdk/resources.ts";

/** Where a component's helper functions put what they declare. */
export interface Scope {
  /** Starts the name of each resource. */
  name: string;
  namespace: string;
  options: pulumi.CustomResourceOptions;
  declarations: Declarations;
}

// The provider waits ten seconds on every Service, and for ever on pods that only the release Job can start.
export const noWait = { "pulumi.com/skipAwait": "true" };

/** `PROJECT/STACK`, as objects name their owner. */
export const stackName = (): string => `${pulumi.getProject()}/${pulumi.getStack()}`;

const ownLabels = { "app.kubernetes.io/managed-by": "pulumi", "app.kubernetes.io/part-of": "tandem" };

interface Metadata {
  name: string;
  namespace?: string;
  labels: Record<string, string>;
  annotations?: Record<string, string>;
}

/**
 * Names are plain strings, never another resource's output. Pulumi would otherwise delete everything that names a
 * Secret whenever it replaces that Secret.
 */
export const metadata = (
  { namespace }: { namespace?: string },
  name: string,
  labels: Record<string, string> = {},
  annotations?: Record<string, string>,
): Metadata => ({
  name,
  namespace,
  // A workload gets its pods' labels, in which a user may have set these two. Tandem finds its objects by them.
  labels: { ...ownLabels, ...labels, ...ownLabels },
  ...(annotations && { annotations }),
});

/** In place of a scope, for the metadata of an object that is in no namespace. */
export const clusterWide = {};

/**
 * The scope's options, with more to depend on. Pulumi flattens the list and awaits what is in it. An Output would cost
 * more, as its value is searched for unknowns, through all that a resource refers to.
 */
export const after = (
  { options }: Pick<Scope, "options">,
  ...resources: (Dependency | pulumi.Output<pulumi.Resource>)[]
): pulumi.CustomResourceOptions => ({
  ...options,
  dependsOn: [options.dependsOn ?? [], ...resources].flat() as pulumi.Input<pulumi.Resource>[],
});

/** A scope in which everything depends on these too. */
export const scopeAfter = (scope: Scope, ...resources: Dependency[]): Scope => ({
  ...scope,
  options: after(scope, ...resources),
});

/** Declares a Kubernetes object. It becomes a resource once the whole component has been compared with the cluster. */
export function declare<Args, Resource extends pulumi.CustomResource>(
  scope: Scope,
  resourceClass: ResourceClass<Args, Resource>,
  id: string,
  inputs: NoInfer<Args>,
  options: ObjectOptions = scope.options,
): Promise<Resource> {
  const { promise, resolve } = Promise.withResolvers<pulumi.CustomResource | []>();
  scope.declarations.objects.push({ resourceClass, id, inputs: inputs as pulumi.Inputs, options, resolve });
  const isJob = typeTokenOf(resourceClass)?.endsWith(":Job") === true;
  scope.declarations.addMember(promise, isJob || options.afterReleases !== undefined);
  return promise as Promise<Resource>;
}

/** A part of a stack, such as its etcd, as a node in Pulumi's tree. */
class Group extends pulumi.ComponentResource {
  constructor(type: string, name: string, parent: pulumi.Resource | undefined) {
    super(`tandem:index:${type}`, name, {}, { parent });
    this.registerOutputs();
  }
}

/** A scope under a node of its own. The node's type and name are in the URN of all that is under it. */
export const inGroup = (scope: Scope, type: string, name: string): Scope => ({
  ...scope,
  name,
  options: { ...scope.options, parent: new Group(type, name, scope.options.parent) },
});
