// Keeps new pods off the nodes that leave a pool, for as long as an `up` runs. Pulumi cannot hold this label: it lasts
// for less than one run, and ends before Pulumi takes the pool's own label away.
import { leavingLabel, leavingValue } from "../../plan/pods/leaving-nodes.ts";
import { isLeaving, type NodeObject, nodesIn } from "../../plan/reconcile/nodes.ts";
import { labelOf, pathOf } from "../../plan/reconcile/objects.ts";
import type { Plan } from "../../plan/types/stack.ts";
import { isPreview } from "../sdk/run.ts";
import type { ClusterView } from "./look.ts";

/** Returns the function that takes the labels away again. */
export async function closeLeavingNodes({ api, snapshot }: ClusterView, plan: Plan): Promise<() => Promise<void>> {
  async function setLabel(nodes: NodeObject[], value: string | null): Promise<void> {
    if (!api || isPreview()) return;
    for (const node of nodes) await api("PATCH", pathOf(node), { metadata: { labels: { [leavingLabel]: value } } });
  }
  const ownsNodes = plan.pools.some(({ nodesToLabel }) => nodesToLabel.length > 0);
  const nodes = ownsNodes || !plan.owner ? nodesIn(snapshot) : [];
  const leaving = nodes.filter((node) => isLeaving(plan, node));
  // An `up` that was killed has left its labels.
  const leftOver = nodes.filter(
    (node) => labelOf(node, leavingLabel) === leavingValue(plan) && !leaving.includes(node),
  );
  await setLabel(leftOver, null);
  await setLabel(leaving, leavingValue(plan));
  return () => setLabel(leaving, null);
}
