// The Secrets that hold entries of `tandem:secrets`, or of a component's `secrets`.
import * as k8s from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";
import { podSecretEntries } from "../../plan/stack/secret-versions.ts";
import type { Dependency } from "../deployment/declarations.ts";
import type { Planned, Secrets } from "../inputs/plan.ts";
import { refusalText, refuse } from "../refuse.ts";
import { declare, metadata, type Scope } from "../scope.ts";

interface SecretEntry {
  /** In the Kubernetes Secret. */
  key: string;
  /** In `secrets`. */
  entry: string;
  /** Of the setting that names it. */
  path: string;
}

export function missingSecretText({ entry, path }: Omit<SecretEntry, "key">): string {
  // A token may have been pasted in place of its entry's name, and must not reach a log.
  const looksLikeName = entry.length <= 24 && !/^(hf_|sk-)|\d{3}/.test(entry);
  const lacked = looksLikeName ? `no entry ${entry}` : "no entry of this name";
  return refusalText("missing-secret", path, `The argument secrets has ${lacked}. Add it there.`);
}

/** Nothing, where there are no entries. */
function createSecret(
  scope: Scope,
  name: string,
  type: string,
  entries: SecretEntry[],
  secrets: Secrets = {},
): Dependency[] {
  if (entries.length === 0) return [];
  const valueOf = (named: SecretEntry) =>
    pulumi.secret(secrets).apply((all) => all[named.entry] ?? refuse(missingSecretText(named)));
  const stringData = Object.fromEntries(entries.map((named) => [named.key, valueOf(named)]));
  const id = `${scope.name}-${scope.namespace}-${name}`;
  return [declare(scope, k8s.core.v1.Secret, id, { metadata: metadata(scope, name), type, stringData })];
}

/** Only what pods read: the kubeconfig, for one, stays out of the cluster. */
export function createPodSecrets(scope: Scope, { plan, secrets }: Planned): Dependency[] {
  return createSecret(scope, plan.names.secrets, "Opaque", podSecretEntries(plan), secrets);
}

export function createPullSecret(scope: Scope, { plan, secrets }: Planned): Dependency[] {
  const { credentials } = plan.settings.registry;
  const entries = credentials ? [{ key: ".dockerconfigjson", entry: credentials, path: "registry.credentials" }] : [];
  return createSecret(scope, plan.names.pullSecret, "kubernetes.io/dockerconfigjson", entries, secrets);
}
