// This folder holds every use of `pulumi.runtime` and of the SDK's private members, so that an upgrade of Pulumi touches
// nothing else. The linter keeps them here, and test/unit/sdk.test.ts pins each to the SDK that is installed; the two
// that need an engine, `addStackTransform` and `secretConfigKeys`, are pinned by the tests on a cluster.
import * as pulumi from "@pulumi/pulumi";
import { reveal } from "./values.ts";

export const isPreview = (): boolean => pulumi.runtime.isDryRun();

/** False under Pulumi's mocks. The SDK's own `hasEngine` is also false in a provider that has logged nothing yet. */
export const hasEngine = (): boolean => pulumi.runtime.getEngine() !== undefined;

/** An object that stands for this run of the program. Under mocks, one process holds many runs. */
export const currentRun = (): object => pulumi.runtime.getMonitor() ?? globalThis;

/** Makes the SDK wait for work that will register resources, as it waits for a registration. */
export function keepRunOpen<Value>(work: Promise<Value>): Promise<Value> {
  const release = pulumi.runtime.rpcKeepAlive();
  return work.finally(release);
}

/** Every config value, by its full key, as text. */
export const allConfig = (): Record<string, string> => pulumi.runtime.allConfig();

/** The config keys that hold a secret anywhere in their value. */
export const secretConfigKeys = (): string[] => JSON.parse(process.env.PULUMI_CONFIG_SECRET_KEYS ?? "[]") as string[];

/** The folder of Pulumi.yaml. */
export const projectFolder = (): string => pulumi.runtime.getRootDirectory() || ".";

const fullNameOf = (stack: string) =>
  stack.includes("/") ? stack : `${pulumi.getOrganization()}/${pulumi.getProject()}/${stack}`;

/** A stack's stored outputs, by the function behind `StackReference`, which would add a resource to every stack. */
export async function storedOutputs(stack = pulumi.getStack()): Promise<Record<string, unknown>> {
  const answer: unknown = await pulumi.runtime.invoke("pulumi:pulumi:readStackOutputs", { name: fullNameOf(stack) });
  return reveal<{ outputs?: Record<string, unknown> }>(answer).outputs ?? {};
}

/** The resources in this stack's state. */
export async function storedUrns(): Promise<string[]> {
  const stackName = fullNameOf(pulumi.getStack());
  const answer: unknown = await pulumi.runtime.invoke("pulumi:pulumi:readStackResourceOutputs", { stackName });
  return Object.keys(reveal<{ outputs?: object }>(answer).outputs ?? {});
}

/** Runs for every resource, after the transforms of its parents and those that the program has registered so far. */
export const addStackTransform = (transform: pulumi.ResourceTransform): void =>
  pulumi.runtime.registerResourceTransform(transform);

/** Says which object an argument stands for, where another language passes a component of this module. */
export function resolveReferences(
  name: string,
  module: string,
  version: string,
  find: (urn: string) => pulumi.Resource,
) {
  pulumi.runtime.registerResourceModule(name, module, { version, construct: (_name, _type, urn) => find(urn) });
}
