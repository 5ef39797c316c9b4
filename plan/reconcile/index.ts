// The one decision of an `up`: from what is declared and what is seen, to repairs and findings. It is pure.
import { type Finding, refusal } from "../../settings/finding.ts";
import { autoscalerFindings } from "./autoscaler.ts";
import { isEndpoint, withRoutes } from "./endpoint.ts";
import { withHeldValues } from "./holds.ts";
import { imageVolumeFindings } from "./image-volumes.ts";
import { repairJob } from "./jobs.ts";
import { type Tenant, tenantsOf } from "./maintenance.ts";
import { addressFindings } from "./nodes.ts";
import { type KubernetesObject, titleOf } from "./objects.ts";
import { outagesOf } from "./outcome.ts";
import { ownershipFindings } from "./ownership.ts";
import { repairObject } from "./repair.ts";
import { existing } from "./snapshot.ts";
import type { Comparison, Repair } from "./types.ts";

export interface Reconciliation {
  /** One for each declared object, in the same order. */
  repairs: Repair[];
  /** What refuses the `up`, before it has touched anything. */
  findings: Finding[];
  /** What is down. It does not refuse the `up`, which may mend it, and fails one that has not. */
  outages: string[];
  /** The pods on nodes that are being emptied. */
  tenants: Tenant[];
}

/** The declared objects that are being deleted, and cannot be made again until they have gone. */
export const terminating = ({ declared, snapshot }: Pick<Comparison, "declared" | "snapshot">): KubernetesObject[] =>
  declared
    .map(({ object }) => object)
    .filter(({ kind }) => kind !== "Node" && kind !== "Job")
    .filter((object) => existing(snapshot, object)?.metadata.deletionTimestamp);

function findingsOf(comparison: Comparison): Finding[] {
  const { plan, declared, snapshot } = comparison;
  const remedy = "Stop the pods that use it, or see to its finalizers. Then run up again.";
  const all = [
    ...declared.flatMap((each) => ownershipFindings(comparison, each)),
    ...autoscalerFindings(plan, snapshot),
    ...imageVolumeFindings(plan, snapshot),
    ...addressFindings(plan, snapshot),
    ...terminating(comparison).map((object) =>
      refusal("being-deleted", "namespace", `${titleOf(object)} is being deleted, and has not gone yet. ${remedy}`),
    ),
  ];
  // Many objects can show one fault.
  const distinct = new Map(all.map((finding) => [finding.message, finding]));
  return [...distinct.values()].filter(({ rule }) => !plan.settings.allow.includes(rule));
}

function repairsOf(comparison: Comparison, tenants: Tenant[]): Repair[] {
  const objects = comparison.declared.map(({ object }) => object);
  // A workload's repair rests on the nodes', and a Job's on all the others'.
  const nodes = objects.filter(({ kind }) => kind === "Node").map((node) => heldObject(comparison, node));
  const repairs = new Map<KubernetesObject, Repair>();
  for (const object of objects.filter(({ kind }) => kind !== "Job")) {
    const repair = repairObject(comparison, object, nodes, tenants);
    repairs.set(object, isEndpoint(object) ? withRoutes(comparison, repair) : repair);
  }
  const others = [...repairs.values()];
  return objects.map((object) => repairs.get(object) ?? repairJob(comparison, object, others, tenants));
}

function heldObject({ plan, snapshot }: Comparison, declared: KubernetesObject): KubernetesObject {
  const found = existing(snapshot, declared);
  return found ? withHeldValues(plan, snapshot.observation, declared, found) : declared;
}

export function reconcile(comparison: Comparison): Reconciliation {
  const tenants = tenantsOf(comparison.plan, comparison.snapshot);
  return {
    tenants,
    repairs: repairsOf(comparison, tenants),
    findings: findingsOf(comparison),
    outages: outagesOf(comparison.plan, comparison.snapshot),
  };
}
