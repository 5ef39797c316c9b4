// How every component is deployed: look first, decide purely, then declare.
import * as pulumi from "@pulumi/pulumi";
import { declaredPlanOf } from "../../operations/record.ts";
import { version } from "../../operations/version.ts";
import { type LastOutputs, recordOf } from "../../plan/diff/record.ts";
import { releaseProgramOf } from "../../plan/reconcile/hand-over.ts";
import { reconcile } from "../../plan/reconcile/index.ts";
import { describeTenants } from "../../plan/reconcile/maintenance.ts";
import type { Outcome } from "../../plan/reconcile/outcome.ts";
import { lookUp, type Snapshot } from "../../plan/reconcile/snapshot.ts";
import { planAsDeployed } from "../../plan/reconcile/support-taints.ts";
import { shownPlan } from "../../plan/stack/shown.ts";
import type { Plan } from "../../plan/types/stack.ts";
import { recordFirstValue } from "../first-value.ts";
import type { Planned } from "../inputs/plan.ts";
import { guard } from "../protection.ts";
import { refuseUp } from "../refuse.ts";
import { after, type Scope, stackName } from "../scope.ts";
import { isProtected, whenFinished } from "../sdk/resources.ts";
import { applyRepairs } from "./apply.ts";
import { reportChanges } from "./changes.ts";
import { Declarations } from "./declarations.ts";
import { closeLeavingNodes } from "./leaving-nodes.ts";
import { lookAtCluster, noView, withDeclared } from "./look.ts";
import { collectProofs, requireProofs } from "./promotion.ts";
import { storedRecord, updateRecord, withReleases } from "./record.ts";
import { type Register, registerWithPulumi, resolveDeclaration } from "./register.ts";
import { withSecretVersions } from "./secret-versions.ts";

/** The component that is being deployed. */
export interface Root {
  component: pulumi.ComponentResource;
  name: string;
  inspectCluster: boolean;
  dependsOn: pulumi.ResourceOptions["dependsOn"];
  /** Where the stack's outputs tell of the last `up`, they do so also without a cluster. */
  lastOutputs?: LastOutputs;
  /** What takes the objects, if not Pulumi. */
  register?: Register;
}

export type DeclareAll<Result> = (scope: Scope, planned: Planned) => Result | Promise<Result>;

export interface Deployment<Result> {
  /** With what the cluster has added to it. */
  plan: Plan;
  /** What `declareAll` returned. */
  declared: Result;
  outcome: Outcome;
  /** What the next preview compares with, if this `up` has succeeded. */
  applied: string;
}

const cannotUpsert =
  "The Kubernetes provider lacks upsertExistingObjects, so the up after a killed one can fail with AlreadyExists. Give it providerDefaults, or set kubernetes:upsertExistingObjects: true.";

/** The state records when its first `up` began. That of the first release has no record, and only the cluster shows it. */
function recordFirstUp({ name, component }: Root, plan: Plan, snapshot: Snapshot) {
  const now = new Date().toISOString();
  const { record, first } = recordFirstValue(`${name}-${plan.namespace}-first-up`, now, component);
  const isUnused = lookUp(snapshot, releaseProgramOf(plan)) === "missing";
  return { record, isNow: first.then((value) => value === now && isUnused) };
}

export async function deploy<Result>(
  root: Root,
  given: Planned,
  declareAll: DeclareAll<Result>,
): Promise<Deployment<Result>> {
  const { component, name, dependsOn, register = registerWithPulumi } = root;
  // A component is registered after what it depends on, which may be part of what the cluster must show.
  await whenFinished(component);
  const provider = component.getProvider("kubernetes:core/v1:Namespace");
  const firstView = root.inspectCluster ? await lookAtCluster(provider, given.plan) : noView();
  if (!firstView.upserts) await pulumi.log.warn(cannotUpsert, component);
  const versioned = await withSecretVersions(name, component, given.plan, given.secrets);
  const { plan: asDeployed, warning } = planAsDeployed(versioned, firstView.snapshot, stackName());
  if (warning) await pulumi.log.warn(warning);

  const shown = shownPlan(asDeployed, given.secretPaths);
  const asWritten = { ...shown, settings: shownPlan(given.plan, given.secretPaths).settings };
  const { applied: lastApplied, history = [] } = storedRecord(firstView.snapshot, asDeployed);
  await reportChanges(root.lastOutputs ?? { applied: lastApplied }, asWritten);
  const plan = { ...asDeployed, proven: await requireProofs(shown, history) };

  const declarations = new Declarations(firstView, plan.settings.protect || isProtected(component));
  // Children do not inherit `dependsOn`.
  const options = after({ options: { parent: component, dependsOn } }, ...(given.needs ?? []));
  const scope = { name, namespace: plan.namespace, options, declarations };
  const firstUp = recordFirstUp(root, plan, firstView.snapshot);
  const declared = await declareAll(scope, { ...given, plan });
  guard(scope, `${name}-whole`, [...declarations.members, firstUp.record]);

  const resolved = await Promise.all(declarations.objects.map(resolveDeclaration));
  const view = await withDeclared(firstView, plan, resolved);
  const { snapshot } = view;
  const comparison = { plan, stack: stackName(), declared: resolved, snapshot, isFirstUp: await firstUp.isNow };
  const reconciliation = reconcile(comparison);
  await refuseUp(reconciliation.findings);
  for (const outage of reconciliation.outages) await pulumi.log.warn(`${outage}\n  An up fails unless that ends.`);
  for (const text of describeTenants(snapshot, reconciliation.tenants).values()) await pulumi.log.warn(text);

  declarations.accepted.resolve();
  const reopenNodes = await closeLeavingNodes(view, plan);
  const { record } = declarations;
  const [outcome] = await Promise.all([
    applyRepairs({ ...reconciliation, comparison, declarations: resolved }, view, register),
    record && whenFinished(record).then(() => updateRecord(view, plan, { declared: declaredPlanOf(shown) })),
  ]);
  await reopenNodes();

  const proofs = await collectProofs(view, shown, outcome);
  const applied = recordOf(asWritten, version);
  const entries = { history: withReleases(history, plan, proofs), applied: outcome.isComplete ? applied : undefined };
  if (record) await updateRecord(view, plan, entries);
  declarations.outcome.resolve({ ...outcome, proofs });
  return { plan, declared, outcome, applied };
}
