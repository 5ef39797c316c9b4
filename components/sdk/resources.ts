import * as pulumi from "@pulumi/pulumi";
import { contentOfOutput, isKnown } from "./values.ts";

/** Pulumi has no public way to read an option that was inherited. */
export const isProtected = (resource: pulumi.Resource): boolean =>
  (resource as { __protect?: boolean }).__protect === true;

/** The type token of a generated resource class, such as `kubernetes:apps/v1:Deployment`. */
export const typeTokenOf = (resourceClass: object): string | undefined =>
  (resourceClass as { __pulumiType?: string }).__pulumiType;

/** What a provider was given for one of its arguments. It has an Output for each, although its type declares none. */
export async function providerArgument(provider: pulumi.ProviderResource, key: string): Promise<unknown> {
  const output = (provider as unknown as Record<string, pulumi.Output<unknown> | undefined>)[key];
  return output && contentOfOutput(output);
}

/** Resolves once Pulumi has finished with each resource in anything that `dependsOn` takes. */
export async function whenFinished(dependency: unknown): Promise<void> {
  const value: unknown = await dependency;
  if (Array.isArray(value)) await Promise.all(value.map(whenFinished));
  else if (pulumi.Output.isInstance(value)) await whenFinished(contentOfOutput(value));
  else if (pulumi.Resource.isInstance(value)) await contentOfOutput(value.urn);
}

/**
 * What became of a Kubernetes resource in an `up`. A failed one has no outputs at all. One that Pulumi skipped, for
 * another's failure or as a creation outside `--target`, keeps its inputs, and the rest of its outputs are unknown.
 */
export async function fateOf(resource: pulumi.CustomResource): Promise<"applied" | "skipped" | "failed"> {
  const { metadata } = resource as unknown as { metadata: pulumi.Output<unknown> };
  if ((await contentOfOutput(metadata)) === undefined) return "failed";
  const outputs = Object.values(resource).filter((value) => pulumi.Output.isInstance(value));
  const known = await Promise.all(outputs.map(isKnown));
  return known.every(Boolean) ? "applied" : "skipped";
}
