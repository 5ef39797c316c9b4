import type { SecretRef } from "../settings/values.ts";
import { type SharedNames, sortedEntries } from "./names.ts";
import type { Env, EnvValue, EnvVar } from "./types/pods.ts";

export const podAddress = { field: "status.podIP" };
export const fromSecret = (existingSecret: string, key: string): EnvValue => ({ existingSecret, key });

/** A secret that the settings name. */
export const secretOf = ({ names }: { names: SharedNames }, secret: SecretRef): EnvValue =>
  typeof secret === "string" ? fromSecret(names.secrets, secret) : secret;

/** Kubernetes expands `$(NAME)` and `$$` in commands and variables. This makes text reach the process as typed. */
export const literal = (text: string): string => text.replace(/\$(?=[$(])/g, "$$$$");

function toVar(name: string, value: EnvValue): EnvVar {
  if (typeof value === "string") return { name, value: literal(value) };
  if ("field" in value) return { name, valueFrom: { fieldRef: { fieldPath: value.field } } };
  if ("configMap" in value) {
    const { configMap, key, optional } = value;
    return { name, valueFrom: { configMapKeyRef: { name: configMap, key, ...(optional && { optional }) } } };
  }
  return { name, valueFrom: { secretKeyRef: { name: value.existingSecret, key: value.key } } };
}

export const envList = (env: Env): EnvVar[] => sortedEntries(env).map(([name, value]) => toVar(name, value));
