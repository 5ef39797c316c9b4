import { isDeepStrictEqual } from "node:util";
import * as pulumi from "@pulumi/pulumi";
import { keepSupportTaints, taintsOf } from "../../plan/diff/support-taints.ts";
import { planStack } from "../../plan/index.ts";
import type { PodTemplate } from "../../plan/types/pods.ts";
import type { Plan } from "../../plan/types/stack.ts";
import { label } from "../../release/contract.ts";
import type { LiveCluster } from "./live-cluster.ts";
import { reference } from "./objects.ts";

/** Of the oldest pod that takes no patch from the settings, and so shows the support pods' placement as it is. */
async function deployedTaints(live: LiveCluster): Promise<string[] | undefined> {
  const labels = [`${label.partOf}=tandem`, `${label.component} in (etcd,nats,release)`];
  const kinds = [
    reference("apps/v1", "StatefulSet", "", live.plan.namespace),
    reference("batch/v1", "Job", "", live.plan.namespace),
  ];
  const lists = await Promise.all(kinds.map((kind) => live.list(kind, ...labels)));
  const [oldest] = lists.flatMap((list) => (Array.isArray(list) ? list : []));
  return oldest && taintsOf((oldest.spec as { template: PodTemplate }).template.spec.tolerations);
}

/** The plan, with the support pods' tolerations as they were deployed. */
export async function planAsDeployed(live: LiveCluster): Promise<Plan> {
  const { plan } = live;
  const { spec } = plan;
  // In a namespace that is shared, the oldest pod may be another component's.
  const deployed = plan.settings.support.taints || plan.owner ? undefined : await deployedTaints(live);
  if (!deployed || isDeepStrictEqual(deployed, taintsOf(plan.support.placement.tolerations))) return plan;
  const kept = keepSupportTaints(spec, deployed);
  if (kept === spec) return plan;
  await pulumi.log.warn(
    `The pools' taints have changed. etcd, NATS and the frontends keep their tolerations, so that no model reloads.\n  Set support.taints: ${JSON.stringify(deployed)}, so that plan, render and check agree with the cluster.`,
  );
  return planStack(kept);
}
