// What a deployment keeps of itself in the cluster, so that the commands and the next preview need no stack file.
import { gunzipSync, gzipSync } from "node:zlib";
import { planStack } from "../plan/index.ts";
import type { PastRelease } from "../plan/promotion/decide.ts";
import { type KubernetesObject, reference } from "../plan/reconcile/objects.ts";
import { generationsOf } from "../plan/stack/shown.ts";
import type { Plan } from "../plan/types/stack.ts";
import type { Spec } from "../settings/load.ts";
import type { ModelSource } from "../settings/models.ts";
import { UserError } from "../settings/user-error.ts";
import { validate } from "../settings/validate.ts";

export const recordComponent = "record";

/** What the last `up` set out to run, whether or not it got there. */
interface DeclaredPlan extends Pick<Spec, "stack" | "owner" | "generations" | "secretVersions" | "omissions"> {
  settings: unknown;
  models: Record<string, ModelSource>;
}

export interface DeploymentRecord {
  declared?: DeclaredPlan;
  /** Of the last `up` that succeeded, as in the stack output of this name. */
  applied?: string;
  history?: PastRelease[];
}

export const recordObjectOf = ({ names, namespace }: Plan): KubernetesObject =>
  reference("v1", "ConfigMap", names.record, namespace);

// A ConfigMap holds 1 MiB, and one model's config can be larger.
export const encodeEntry = (value: unknown): string => gzipSync(JSON.stringify(value)).toString("base64");

export function recordIn(object: KubernetesObject | undefined): DeploymentRecord {
  const entries = Object.entries(object?.binaryData ?? {}) as [string, string][];
  return Object.fromEntries(
    entries.map(([key, text]) => [key, JSON.parse(String(gunzipSync(Buffer.from(text, "base64"))))]),
  );
}

export function declaredPlanOf(plan: Plan): DeclaredPlan {
  const { stack, owner, settings, secretVersions, spec } = plan;
  const models = [...spec.models].map(([name, { config, weightBytes, revision, baseModel }]) => [
    name,
    { config, weightBytes, revision, baseModel },
  ]);
  return {
    stack,
    owner,
    settings,
    secretVersions,
    omissions: spec.omissions,
    models: Object.fromEntries(models) as DeclaredPlan["models"],
    generations: generationsOf(plan),
  };
}

/** The plan of a record. Nothing where its first `up` has not come as far as to write it. */
export function planIn(object: KubernetesObject): Plan | undefined {
  const { declared } = recordIn(object);
  if (!declared) return undefined;
  const { settings, findings } = validate(declared.settings);
  const { namespace } = object.metadata;
  if (findings.some(({ rule }) => rule === "unknown-key"))
    throw new UserError(
      `Another version of Tandem deployed namespace ${namespace}. Run the command with that version.`,
    );
  const models = new Map(Object.entries(declared.models));
  const fromNoFile = { authorities: {}, findings: [], complete: true, locate: () => undefined };
  return planStack({ ...declared, ...fromNoFile, models, settings: { ...settings, namespace } });
}
