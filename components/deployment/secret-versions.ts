// Makes the values of `secretEnv` part of the generations that read them: see plan/pods/secret-env.ts.
import { randomBytes } from "node:crypto";
import * as pulumi from "@pulumi/pulumi";
import { planStack } from "../../plan/index.ts";
import { secretVersionsOf, versionedEntries } from "../../plan/stack/secret-versions.ts";
import type { Plan } from "../../plan/types/stack.ts";
import type { Secrets } from "../inputs/plan.ts";
import { hasEngine } from "../sdk/run.ts";
import { isUnknown, valuesOf } from "../sdk/values.ts";

/** A random secret that the state keeps from the first `up` that needs it. */
async function keptSalt(name: string, parent: pulumi.Resource): Promise<string> {
  const fresh = randomBytes(32).toString("hex");
  const options = { parent, ignoreChanges: ["input"], additionalSecretOutputs: ["input", "output"] };
  const stash = new pulumi.Stash(`${name}-secrets-salt`, { input: pulumi.secret(fresh) }, options);
  const { salt } = await valuesOf<{ salt?: string }>({ salt: stash.output });
  return salt === undefined || isUnknown(salt) ? fresh : salt;
}

export async function withSecretVersions(
  name: string,
  parent: pulumi.Resource,
  plan: Plan,
  secrets: Secrets = {},
): Promise<Plan> {
  // Under mocks no state keeps the salt, and `render` must print the same each time.
  if (!hasEngine() || versionedEntries(plan.settings).length === 0) return plan;
  const salt = await keptSalt(name, parent);
  const { values } = await valuesOf<{ values: Record<string, string> }>({ values: secrets });
  const secretVersions = secretVersionsOf(plan.settings, isUnknown(values) ? {} : values, salt);
  return planStack({ ...plan.spec, secretVersions });
}
