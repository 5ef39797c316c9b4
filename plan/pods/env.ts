import type { SecretRef } from "../../spec/values.ts";
import { shared, sortedEntries } from "../names.ts";
import type { EnvVar } from "./types.ts";

export type EnvValue = string | { field: string } | { secret: SecretRef };
export type Env = Readonly<Record<string, EnvValue>>;

export const podAddress = { field: "status.podIP" };
export const fromSecret = (existingSecret: string, key: string): EnvValue => ({ secret: { existingSecret, key } });

/** Kubernetes expands `$(NAME)` and `$$` in commands and variables. This makes text reach the process as typed. */
export const literal = (text: string): string => text.replace(/\$(?=[$(])/g, "$$$$");

function toVar(name: string, value: EnvValue): EnvVar {
  if (typeof value === "string") return { name, value: literal(value) };
  if ("field" in value) return { name, valueFrom: { fieldRef: { fieldPath: value.field } } };
  const { secret } = value;
  const secretKeyRef =
    typeof secret === "string"
      ? { name: shared.secrets, key: secret }
      : { name: secret.existingSecret, key: secret.key };
  return { name, valueFrom: { secretKeyRef } };
}

export const envList = (env: Env): EnvVar[] => sortedEntries(env).map(([name, value]) => toVar(name, value));
