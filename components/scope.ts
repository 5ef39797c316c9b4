import type * as pulumi from "@pulumi/pulumi";

/** Where a component's helper functions put what they create. */
export interface Scope {
  /** Starts the name of each resource. */
  name: string;
  namespace: string;
  options: pulumi.CustomResourceOptions;
}

// The provider waits ten seconds on every Service, and for ever on pods that only the release Job can start.
export const noWait = { "pulumi.com/skipAwait": "true" };

interface Metadata {
  name: string;
  namespace: string;
  labels: Record<string, string>;
  annotations?: Record<string, string>;
}

/**
 * Names are plain strings, never another resource's output. Pulumi would otherwise delete everything that names a
 * Secret whenever it replaces that Secret.
 */
export const metadata = (
  { namespace }: Scope,
  name: string,
  labels: Record<string, string> = {},
  annotations?: Record<string, string>,
): Metadata => ({
  name,
  namespace,
  labels: { "app.kubernetes.io/managed-by": "pulumi", "app.kubernetes.io/part-of": "tandem", ...labels },
  ...(annotations && { annotations }),
});

/**
 * The scope's options, with more to depend on. Pulumi flattens the list and awaits what is in it. An Output would cost
 * more, as its value is searched for unknowns, through all that a resource refers to.
 */
export const after = (
  { options }: Pick<Scope, "options">,
  ...resources: pulumi.Input<pulumi.Resource | pulumi.Resource[]>[]
): pulumi.CustomResourceOptions => ({
  ...options,
  dependsOn: [options.dependsOn ?? [], ...resources].flat() as pulumi.Input<pulumi.Resource>[],
});
