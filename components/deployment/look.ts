// The first step of a deployment: what the cluster has.
import { setTimeout as sleep } from "node:timers/promises";
import * as pulumi from "@pulumi/pulumi";
import { recordObjectOf } from "../../operations/record.ts";
import { addList, addNodes, addObjects, addPath, takeSnapshot } from "../../operations/snapshot.ts";
import { autoscalerParts, kedaApiPath } from "../../plan/reconcile/autoscaler.ts";
import { borrowedObjects, releaseProgramOf } from "../../plan/reconcile/hand-over.ts";
import { terminating } from "../../plan/reconcile/index.ts";
import { reference } from "../../plan/reconcile/objects.ts";
import { emptySnapshot, type Snapshot } from "../../plan/reconcile/snapshot.ts";
import type { Declared } from "../../plan/reconcile/types.ts";
import type { Plan } from "../../plan/types/stack.ts";
import { type Api, ApiError } from "../../release/api.ts";
import { refusal } from "../../settings/finding.ts";
import { refuseUp } from "../refuse.ts";
import { isPreview } from "../sdk/run.ts";
import { connect } from "./connection.ts";

/** What the program can see of the cluster. Pulumi itself compares only with its own state. */
export interface ClusterView {
  /** Absent where the cluster cannot be asked. The snapshot is then empty. */
  api?: Api;
  snapshot: Snapshot;
  /** Whether the provider can create an object that exists. */
  upserts: boolean;
}

const unchecked = "is not checked against a cluster: Tandem neither repairs drift nor sees what is somebody else's";
const deletionSeconds = 120;

export const noView = (): ClusterView => ({ snapshot: emptySnapshot(), upserts: true });

/** The plan's namespace, and what the plan relies on outside it. */
export async function snapshotFor(api: Api, plan: Plan): Promise<Snapshot> {
  const snapshot = await takeSnapshot(api, plan.namespace);
  const autoscaler = autoscalerParts(plan);
  await Promise.all([
    addList(snapshot, api, reference("v1", "Namespace", "")),
    addNodes(snapshot, api, plan.namespace),
    addObjects(snapshot, api, [releaseProgramOf(plan), recordObjectOf(plan), ...borrowedObjects(plan), ...autoscaler]),
    autoscaler.length > 0 && addPath(snapshot, api, kedaApiPath),
  ]);
  return snapshot;
}

/** A green `up` says that the graphs run, which nobody knows of a cluster that does not answer. */
async function orRefuse(plan: Plan, look: Promise<ClusterView>): Promise<ClusterView> {
  try {
    return await look;
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    const message = `The cluster does not answer: ${error.message.slice(0, 300)}\n  Check the network and your credentials. With allow: [cluster-unseen], an up ${unchecked}.`;
    if (!plan.settings.allow.includes("cluster-unseen"))
      await refuseUp([refusal("cluster-unseen", "cluster", message)]);
    return noView();
  }
}

export async function lookAtCluster(provider: pulumi.ProviderResource | undefined, plan: Plan): Promise<ClusterView> {
  const connection = await connect(provider);
  if ("lacking" in connection) {
    if (connection.lacking === "credentials")
      await pulumi.log.warn(
        `The provider has no credentials, so this ${isPreview() ? "preview" : "run"} ${unchecked}.`,
      );
    return noView();
  }
  const look = snapshotFor(connection.api, plan).then((snapshot) => ({ ...connection, snapshot }));
  return orRefuse(plan, look);
}

async function snapshotWith(api: Api, plan: Plan, first: Snapshot, declared: Declared[]): Promise<Snapshot> {
  // A Job's name is not decided yet, and the snapshot has every Job.
  const objects = declared.map(({ object }) => object).filter(({ kind }) => kind !== "Job");
  const deadline = Date.now() + deletionSeconds * 1000;
  let snapshot = first;
  await addObjects(snapshot, api, objects);
  while (!isPreview() && terminating({ declared, snapshot }).length > 0 && Date.now() < deadline) {
    await sleep(2000);
    snapshot = await snapshotFor(api, plan);
    await addObjects(snapshot, api, objects);
  }
  return snapshot;
}

/** The view with each declared object in it. An `up` first waits for those that are being deleted to go. */
export async function withDeclared(view: ClusterView, plan: Plan, declared: Declared[]): Promise<ClusterView> {
  if (!view.api) return view;
  const look = snapshotWith(view.api, plan, view.snapshot, declared).then((snapshot) => ({ ...view, snapshot }));
  return orRefuse(plan, look);
}

/** Makes a function that gives a new snapshot of a namespace. Those who ask at the same time share one. */
export function freshSnapshots(api: Api, namespace: string): () => Promise<Snapshot> {
  let pending: Promise<Snapshot> | undefined;
  return () => {
    pending ??= takeSnapshot(api, namespace).finally(() => {
      pending = undefined;
    });
    return pending;
  };
}
