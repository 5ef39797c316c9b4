import { isDeepStrictEqual } from "node:util";
import { label } from "../../release/contract.ts";
import { keepSupportTaints, taintsOf } from "../diff/support-taints.ts";
import { planStack } from "../index.ts";
import type { PodTemplate } from "../types/pods.ts";
import type { Plan } from "../types/stack.ts";
import { withSharedAutoscaler } from "./autoscaler.ts";
import { labelOf } from "./objects.ts";
import { objectsOfKind, type Snapshot } from "./snapshot.ts";

/** Of the oldest pod that takes no patch from the settings, and so shows the support pods' placement as it is. */
function deployedTaints({ namespace }: Plan, snapshot: Snapshot): string[] | undefined {
  const oldest = ["StatefulSet", "Job"]
    .flatMap((kind) => objectsOfKind(snapshot, kind, namespace))
    .find((object) => ["etcd", "nats", "release"].includes(labelOf(object, label.component) ?? ""));
  return oldest && taintsOf((oldest.spec as { template: PodTemplate }).template.spec.tolerations);
}

/** The plan with the support pods' tolerations as they were deployed, and a warning where that is another plan. */
export function planAsDeployed(given: Plan, snapshot: Snapshot, stack: string): { plan: Plan; warning?: string } {
  const plan = withSharedAutoscaler(given, snapshot, stack);
  // In a namespace that is shared, the oldest pod may be another component's.
  if (plan.settings.support.taints || plan.owner) return { plan };
  const deployed = deployedTaints(plan, snapshot);
  if (!deployed || isDeepStrictEqual(deployed, taintsOf(plan.support.placement.tolerations))) return { plan };
  const spec = keepSupportTaints(plan.spec, deployed);
  if (spec === plan.spec) return { plan };
  return {
    plan: planStack(spec),
    warning: `The pools' taints have changed. etcd, NATS and the frontends keep their tolerations, so that no model reloads.\n  Set support.taints: ${JSON.stringify(deployed)}, so that plan, render and check agree with the cluster.`,
  };
}
