// The versions of the secrets that `secretEnv` names, which are part of a generation: see pods/secret-env.ts.
import type { Workload } from "../../release/cluster.ts";
import type { Settings } from "../../settings/stack/schema.ts";
import { isVersioned, versionedKey, versionIn, versionOf } from "../pods/secret-env.ts";
import type { StackShape } from "../types/stack.ts";
import { podSecrets } from "./secrets.ts";

interface SecretUse {
  /** In `tandem:secrets`. */
  entry: string;
  /** Of the setting that names it. */
  path: string;
  isVersioned: boolean;
}

function secretUses(settings: Settings): SecretUse[] {
  return podSecrets(settings).flatMap(([path, entry]) => {
    if (typeof entry !== "string") return [];
    const variable = /\.secretEnv\.(.+)$/.exec(path)?.[1];
    return [{ entry, path, isVersioned: variable !== undefined && isVersioned(settings, variable, entry) }];
  });
}

export const versionedEntries = (settings: Settings): string[] => [
  ...new Set(secretUses(settings).flatMap((use) => (use.isVersioned ? [use.entry] : []))),
];

/** What the stack's Secret holds: under each key, the value of an entry. */
export const podSecretEntries = (stack: StackShape): { key: string; entry: string; path: string }[] =>
  secretUses(stack.settings).map(({ entry, path, isVersioned }) => {
    return { key: isVersioned ? versionedKey(stack, entry) : entry, entry, path };
  });

/** A value that a preview does not know yet gets a version that no real value has. */
export function secretVersionsOf(
  settings: Settings,
  values: Record<string, string | undefined>,
  salt: string,
): Record<string, string> {
  const versions = versionedEntries(settings).map((entry) => [entry, versionOf(salt, entry, values[entry] ?? "\0")]);
  return Object.fromEntries(versions) as Record<string, string>;
}

/** The commands read no secret, so they take each version from the newest workload that has one. */
export function deployedSecretVersions(settings: Settings, workloads: Workload[]): Record<string, string> {
  const keys = workloads.toSorted((a, b) => b.created - a.created).flatMap(({ secretKeys }) => secretKeys);
  const versions = versionedEntries(settings).flatMap((entry) => {
    const [newest] = keys.flatMap((key) => versionIn(key, entry) ?? []);
    return newest ? [[entry, newest]] : [];
  });
  return Object.fromEntries(versions) as Record<string, string>;
}
