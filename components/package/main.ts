// The provider through which programs in other languages make the components.
import { createRequire } from "node:module";
import { dirname } from "node:path";
import * as pulumi from "@pulumi/pulumi";
import { type ComponentName, components } from "../../settings/components.ts";
import { isTree, type Tree } from "../../settings/merge.ts";
import { serveOneRun } from "../claims.ts";
import { DevicePlugin, Etcd, Nats, NodePool, ServingGraph, ServingStack } from "../index.ts";
import { resolveReferences } from "../sdk/run.ts";
import { contentOfOutput } from "../sdk/values.ts";
import { packageName, packageSchema, tokenOf } from "./schema.ts";

type Constructor = new (
  name: string,
  args: never,
  options: pulumi.ComponentResourceOptions,
) => pulumi.ComponentResource;

const classes: Record<Exclude<ComponentName, "Cluster">, Constructor> = {
  ServingStack,
  ServingGraph,
  NodePool,
  DevicePlugin,
  Etcd,
  Nats,
};

/** One process makes all of a run's components, so an argument that names one gets the component itself. */
const made = new Map<string, pulumi.ComponentResource>();

const holdsResource = (value: unknown): boolean =>
  pulumi.Resource.isInstance(value) ||
  (isTree(value) && !pulumi.Output.isInstance(value) && Object.values(value).some(holdsResource));

/** The SDK wraps an argument that holds a resource in an Output, which would be refused. */
async function unwrapped(value: unknown): Promise<unknown> {
  const inner = pulumi.Output.isInstance(value) && (await contentOfOutput(value));
  return holdsResource(inner) ? inner : value;
}

async function construct(
  name: string,
  type: string,
  inputs: pulumi.Inputs,
  options: pulumi.ComponentResourceOptions,
): Promise<pulumi.provider.ConstructResult> {
  const kind = (Object.keys(components) as ComponentName[]).find((each) => tokenOf(each) === type);
  if (!kind) throw new Error(`Tandem has no component ${type}. Run pulumi package add again.`);
  const Class: Constructor = kind === "Cluster" ? (await import("../eks/index.ts")).Cluster : classes[kind];
  const args = await Promise.all(Object.entries(inputs).map(async ([key, value]) => [key, await unwrapped(value)]));
  const component = new Class(name, Object.fromEntries(args) as never, options);
  made.set(await new Promise<string>((resolve) => component.urn.apply(resolve)), component);
  // As one Output, a map of secrets is secret as a whole. YAML loses a secret that is inside a plain map.
  const outputs = Object.keys(components[kind].outputs.shape).map((key) => [
    key,
    pulumi.output((component as unknown as Tree)[key]),
  ]);
  return { urn: component.urn, state: Object.fromEntries(outputs) as Tree };
}

export function serve(args: string[]): Promise<void> {
  const require = createRequire(import.meta.url);
  const manifest = require.resolve("pulumi-tandem/package.json");
  const { version } = require(manifest) as { version: string };
  serveOneRun();
  for (const module of ["index", "eks"])
    resolveReferences(packageName, module, version, (urn) => made.get(urn) as pulumi.Resource);
  return pulumi.provider.main(
    { version, getSchema: async () => JSON.stringify(packageSchema(version, dirname(manifest))), construct },
    args,
  );
}
