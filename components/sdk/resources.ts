import * as pulumi from "@pulumi/pulumi";
import { contentOfOutput } from "./values.ts";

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

/** Whether Pulumi gave a Kubernetes resource no outputs in an `up`: it failed, or was skipped before it ever existed. */
export async function lacksOutputs(resource: pulumi.CustomResource): Promise<boolean> {
  const metadata = await contentOfOutput((resource as unknown as { metadata: pulumi.Output<unknown> }).metadata);
  return metadata === undefined || pulumi.isUnknown(metadata);
}
