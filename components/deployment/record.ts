// Keeps a deployment's record. Pulumi only makes the empty ConfigMap, so that no preview shows what is written in it.
import { isDeepStrictEqual } from "node:util";
import * as k8s from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";
import {
  type DeploymentRecord,
  encodeEntry,
  recordComponent,
  recordIn,
  recordObjectOf,
} from "../../operations/record.ts";
import { componentLabels } from "../../plan/labels.ts";
import type { PastRelease } from "../../plan/promotion/decide.ts";
import type { Proof } from "../../plan/promotion/proof.ts";
import { mark } from "../../plan/reconcile/marks.ts";
import { pathOf } from "../../plan/reconcile/objects.ts";
import { existing, type Snapshot } from "../../plan/reconcile/snapshot.ts";
import type { Plan } from "../../plan/types/stack.ts";
import { declare, metadata, type Scope, stackName } from "../scope.ts";
import { isPreview } from "../sdk/run.ts";
import type { Dependency } from "./declarations.ts";
import type { ClusterView } from "./look.ts";

/** About ten releases of each graph of the largest stack. */
const longestHistory = 2500;

export const createRecord = (scope: Scope, { names }: Plan): Dependency =>
  declare(scope, k8s.core.v1.ConfigMap, `${scope.name}-${names.record}`, {
    metadata: metadata(scope, names.record, componentLabels(recordComponent), { [mark.owner]: stackName() }),
  });

export const storedRecord = (snapshot: Snapshot, plan: Plan): DeploymentRecord =>
  recordIn(existing(snapshot, recordObjectOf(plan)));

/** Writes the entries that have changed. */
export async function updateRecord(
  { api, snapshot }: ClusterView,
  plan: Plan,
  entries: DeploymentRecord,
): Promise<void> {
  if (!api || isPreview()) return;
  const stored = storedRecord(snapshot, plan);
  const changed = Object.entries(JSON.parse(JSON.stringify(entries)) as DeploymentRecord).filter(
    ([key, value]) => !isDeepStrictEqual(value, stored[key as keyof DeploymentRecord]),
  );
  if (changed.length === 0) return;
  const binaryData = Object.fromEntries(changed.map(([key, value]) => [key, encodeEntry(value)]));
  // No graph needs the record in order to serve.
  await api("PATCH", pathOf(recordObjectOf(plan)), { binaryData }).catch(({ message }: Error) =>
    pulumi.log.warn(
      `This up could not be recorded, so commands with no stack file see an earlier one: ${message.slice(0, 300)}`,
    ),
  );
}

/** The history with the generations that have just been verified at its head. */
export function withReleases(history: PastRelease[], { graphs }: Plan, proofs: Map<string, Proof>): PastRelease[] {
  const latest = graphs.flatMap(({ name, generation }) => {
    const proof = proofs.get(name);
    return proof ? [{ generation, proof }] : [];
  });
  const earlier = history.filter(({ generation }) => !latest.some((each) => each.generation === generation));
  return [...latest, ...earlier].slice(0, longestHistory);
}
