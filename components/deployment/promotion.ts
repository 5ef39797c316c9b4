// Holds a deployment to what another stack has verified, and gives the proofs of what it has verified itself.
import * as pulumi from "@pulumi/pulumi";
import { decidePromotion, type Evidence, type PastRelease } from "../../plan/promotion/decide.ts";
import { type Proof, proofOf, proofsIn } from "../../plan/promotion/proof.ts";
import type { Outcome } from "../../plan/reconcile/outcome.ts";
import type { Plan } from "../../plan/types/stack.ts";
import { kubernetesCluster } from "../../release/kubernetes.ts";
import { refuseUp } from "../refuse.ts";
import { hasEngine, isPreview, storedOutputs } from "../sdk/run.ts";
import type { ClusterView } from "./look.ts";

async function readProofs(stack: string): Promise<Omit<Evidence, "history">> {
  try {
    return { proofs: proofsIn(await storedOutputs(stack)) };
  } catch (error) {
    return { proofs: [], obstacle: `its state cannot be read (${(error as Error).message.split("\n")[0]})` };
  }
}

/** `shown` is the plan without its secret Outputs. Returns what each graph's release is held to. */
export async function requireProofs(shown: Plan, history: PastRelease[]): Promise<Plan["proven"]> {
  const { provenBy, allow } = shown.settings;
  if (!provenBy || allow.includes("unproven") || !hasEngine()) return undefined;
  const { proven, refusals, warnings } = decidePromotion(shown, provenBy, { ...(await readProofs(provenBy)), history });
  await refuseUp(refusals.map((finding) => ({ ...finding, ...shown.spec.locate(finding.path) })));
  for (const warning of warnings) await pulumi.log.warn(warning);
  return proven;
}

/** By graph, what the declared generation ran, where it has passed its release. */
export async function collectProofs(
  { api, snapshot }: ClusterView,
  shown: Plan,
  outcome: Outcome,
): Promise<Map<string, Proof>> {
  const passed = shown.graphs.filter(({ name, generation, gate, parked }) => {
    const live = outcome.graphs.get(name);
    return live?.generation === generation && (gate ? live.verified : outcome.isComplete && !parked);
  });
  if (passed.length === 0 || shown.settings.rehearse) return new Map();
  const seen = api && !isPreview() ? await kubernetesCluster(api, shown.namespace, "").observe() : snapshot.observation;
  return new Map(
    passed.map((graph) => [graph.name, proofOf(graph, seen?.pins.get(graph.name)?.[graph.generation] ?? {})]),
  );
}
