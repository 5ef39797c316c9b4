// A new value of a `secretEnv` secret is a new generation. Each value has a key of its own in the stack's Secret, so the
// live generation keeps its value while a release with another is tried.
import { createHmac } from "node:crypto";
import type { Settings } from "../../settings/stack/schema.ts";
import type { SecretRef } from "../../settings/values.ts";
import { fromSecret, secretOf } from "../env.ts";
import type { Env } from "../types/pods.ts";
import type { StackShape } from "../types/stack.ts";

const hubTokenVariables = ["HF_TOKEN", "HUGGING_FACE_HUB_TOKEN"];

/** A Hub token only fetches the model, so a new one is no reason to load the model again. */
export const isVersioned = ({ huggingFace }: Settings, variable: string, secret: SecretRef): secret is string =>
  typeof secret === "string" && secret !== huggingFace.token && !hubTokenVariables.includes(variable);

const versionLength = 16;

/** The version is plain text in every pod's spec. Without the secret salt, a weak value could be guessed from it. */
export const versionOf = (salt: string, entry: string, value: string): string =>
  createHmac("sha256", salt).update(`${entry}\0${value}`).digest("hex").slice(0, versionLength);

/** The entry's key in the stack's Secret. */
export function versionedKey({ secretVersions = {} }: Pick<StackShape, "secretVersions">, entry: string): string {
  return Object.hasOwn(secretVersions, entry) ? `${entry}.${secretVersions[entry]}` : entry;
}

/** The version in a key of the stack's Secret, if that is a key of this entry. */
export function versionIn(key: string, entry: string): string | undefined {
  const version = key.slice(entry.length + 1);
  return key === `${entry}.${version}` && version.length === versionLength ? version : undefined;
}

export function secretEnvOf(stack: StackShape, secretEnv: Record<string, SecretRef> = {}): Env {
  const sourceOf = (variable: string, secret: SecretRef) =>
    isVersioned(stack.settings, variable, secret)
      ? fromSecret(stack.names.secrets, versionedKey(stack, secret))
      : secretOf(stack, secret);
  return Object.fromEntries(
    Object.entries(secretEnv).map(([variable, secret]) => [variable, sourceOf(variable, secret)]),
  );
}
