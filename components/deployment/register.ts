// Turns a declaration into plain values for the decision, and the decision's repair into a plain resource.
import { isDeepStrictEqual } from "node:util";
import * as pulumi from "@pulumi/pulumi";
import type { KubernetesObject } from "../../plan/reconcile/objects.ts";
import type { Declared, Repair } from "../../plan/reconcile/types.ts";
import { typeTokenOf } from "../sdk/resources.ts";
import { isPreview } from "../sdk/run.ts";
import { inspect } from "../sdk/values.ts";
import type { Declaration } from "./declarations.ts";
import { expectUnchanged } from "./transforms.ts";

export interface ResolvedDeclaration extends Declaration, Declared {
  /** The inputs that hold a secret. */
  secretKeys: string[];
}

/** A custom resource has no class of its own, and states its kind in its inputs. */
function kindOf({ resourceClass }: Declaration): Partial<KubernetesObject> {
  const [, groupVersion, kind] = typeTokenOf(resourceClass)?.split(":") ?? [];
  return { apiVersion: groupVersion?.replace(/^core\//, ""), kind: kind?.replace(/Patch$/, "") };
}

export async function resolveDeclaration(declaration: Declaration): Promise<ResolvedDeclaration> {
  const { values, hasUnknowns, secretKeys } = await inspect<Partial<KubernetesObject>>(declaration.inputs);
  const object = { ...kindOf(declaration), ...values } as KubernetesObject;
  return { ...declaration, object, hasUnknowns, secretKeys, retained: declaration.options.retainOnDelete };
}

interface WorkloadInputs {
  template: { metadata: { annotations?: object } };
}

function inputsFor(declaration: ResolvedDeclaration, object: KubernetesObject): pulumi.Inputs {
  const inputs: pulumi.Inputs = {};
  for (const [key, value] of Object.entries(object)) {
    // An input that stays as it is keeps its dependencies, and stays secret.
    if (isDeepStrictEqual(value, declaration.object[key])) inputs[key] = declaration.inputs[key];
    else inputs[key] = declaration.secretKeys.includes(key) ? pulumi.secret(value) : value;
  }
  const { latePodAnnotations } = declaration.options;
  if (!latePodAnnotations) return inputs;
  const { template, ...spec } = inputs.spec as WorkloadInputs;
  const metadata = { ...template.metadata, annotations: { ...template.metadata.annotations, ...latePodAnnotations } };
  return { ...inputs, spec: { ...spec, template: { ...template, metadata } } };
}

function optionsFor(declaration: ResolvedDeclaration, repair: Repair, upserts: boolean): pulumi.CustomResourceOptions {
  const { latePodAnnotations, afterReleases, ...options } = declaration.options;
  const { kind, metadata } = repair.object;
  if (repair.state === "unseen") {
    // The state has marks that only the cluster could confirm.
    const marked = ["metadata.annotations", ...(kind === "Job" ? ["metadata.name"] : [])];
    return isPreview() ? { ...options, ignoreChanges: [...(options.ignoreChanges ?? []), ...marked] } : options;
  }
  if (repair.replace) return { ...options, replaceOnChanges: ["metadata.annotations"], deleteBeforeReplace: true };
  // Such a provider cannot create what a destroy has left. Pulumi passes over the import of a resource that it has, but
  // would refuse to replace it, which a Secret needs for each change.
  const mustImport = !upserts && declaration.retained && repair.state !== "missing" && kind !== "Secret";
  const id = metadata.namespace ? `${metadata.namespace}/${metadata.name}` : metadata.name;
  const ignoreChanges = [...(options.ignoreChanges ?? []), ...(repair.ignoreChanges ?? [])];
  return { ...options, ignoreChanges, ...(mustImport && { import: id }) };
}

/** Hands one object on, and returns the resource that others may depend on. */
export type Register = (declaration: ResolvedDeclaration, repair: Repair, upserts: boolean) => pulumi.CustomResource;

export const registerWithPulumi: Register = (declaration, repair, upserts) => {
  const { resourceClass, id } = declaration;
  expectUnchanged(id, repair.object);
  const inputs = inputsFor(declaration, repair.object) as never;
  return new resourceClass(id, inputs, optionsFor(declaration, repair, upserts));
};
