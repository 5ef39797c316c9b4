// Makes a plain `pulumi up` see drift. Each object is looked up just before Pulumi registers it. One that is gone or
// edited gets a new note, so that Pulumi itself creates or applies it, and a preview shows that. Otherwise it keeps the
// notes that it has in the cluster, so that it equals the state.
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import * as pulumi from "@pulumi/pulumi";
import { label } from "../../release/contract.ts";
import { refusal } from "../../settings/finding.ts";
import type { Tree } from "../../settings/merge.ts";
import { sealPod } from "../graphs/sealed-pods.ts";
import { editedFields, managerOf } from "./edits.ts";
import { admitToHeldNodes, heldValues, type Hold, holdOn } from "./holds.ts";
import { type LiveCluster, type Seen, unseen } from "./live-cluster.ts";
import { asApplied, type KubernetesObject, pathOf, titleOf } from "./objects.ts";
import { fieldManager, foreignObject, isAnotherStacks, unknownNodes } from "./ownership.ts";
import { chooseJob, watchJob } from "./release-job.ts";
import { holdsSecret, valuesOf } from "./values.ts";

const reasonNote = "tandem/applied";
const forceNote = "pulumi.com/patchForce";
const managerNote = "pulumi.com/patchFieldManager";
const deletionSeconds = 120;

/** An object as Pulumi is to have it. */
interface Outcome {
  object: KubernetesObject;
  replace?: boolean;
  ignoreChanges?: string[];
}

const withNotes = (object: KubernetesObject, notes: Record<string, string>): KubernetesObject =>
  Object.keys(notes).length === 0
    ? object
    : { ...object, metadata: { ...object.metadata, annotations: { ...object.metadata.annotations, ...notes } } };

const reason = (text: string) => ({ [reasonNote]: `${text} (${fieldManager()} ${randomUUID().slice(0, 8)})` });

/** The notes that this stack gave an object. Another stack's would let this one force its way in. */
function notesOn({ metadata: { annotations = {} } }: KubernetesObject): Record<string, string> {
  const isOurs = (key: string) => annotations[key]?.includes(fieldManager());
  const keys = [...(isOurs(managerNote) ? [managerNote] : []), ...(isOurs(reasonNote) ? [reasonNote, forceNote] : [])];
  return Object.fromEntries(Object.entries(annotations).filter(([key]) => keys.includes(key)));
}

const created = (object: KubernetesObject, why: string | undefined): Outcome => ({
  object: withNotes(object, { [managerNote]: fieldManager(), ...(why && reason(why)) }),
  replace: why !== undefined,
});

/** What is being deleted cannot be made again until it has gone. */
async function lookUp(live: LiveCluster, declared: KubernetesObject): Promise<Seen<KubernetesObject | undefined>> {
  for (let seconds = 0; ; seconds++, await sleep(1000)) {
    const found = await live.get(declared);
    if (found === unseen || !found?.metadata.deletionTimestamp || declared.kind === "Node") return found;
    if (pulumi.runtime.isDryRun()) return undefined;
    if (seconds < deletionSeconds) continue;
    const message = `${titleOf(declared)} is being deleted, and has not gone in ${deletionSeconds} s. Stop the pods that use it, or see to its finalizers. Then run up again.`;
    await live.refuseUp([refusal("being-deleted", "namespace", message)]);
    return found;
  }
}

/** Pulumi registers an object once in a run, so the program ends a hold itself, in the name of Pulumi's manager. */
async function endHold(live: LiveCluster, hold: Hold, declared: KubernetesObject): Promise<void> {
  const found = await live.get(declared);
  const manager = found && found !== unseen && managerOf(found, reasonNote);
  if (!manager) return;
  const values = await heldValues(live, hold, [declared, found], true);
  if (isDeepStrictEqual(values, hold.read(found))) return;
  const path = `${pathOf(declared)}?${new URLSearchParams({ fieldManager: manager, force: "true" })}`;
  await live.ask((api) => api("APPLY", path, withNotes(hold.write(declared, values), notesOn(found))));
}

async function withHold(live: LiveCluster, hold: Hold, outcome: Outcome, found: KubernetesObject): Promise<Outcome> {
  const { object } = outcome;
  const values = await heldValues(live, hold, [object, found], false);
  const [before, now] = [notesOn(found)[reasonNote], object.metadata.annotations?.[reasonNote]];
  if (!before && isDeepStrictEqual(values, hold.read(object))) return outcome;
  live.afterReleases(() => endHold(live, hold, object));
  // After a hold the state has the held values, so only the cluster can say whether anything is to change.
  if (before && before === now && isDeepStrictEqual(values, hold.read(found)))
    return { object, ignoreChanges: hold.paths };
  return { object: withNotes(hold.write(object, values), reason("keeps what the live generation needs")) };
}

async function reconcileObject(live: LiveCluster, input: KubernetesObject, isPatch: boolean): Promise<Seen<Outcome>> {
  const found = await lookUp(live, input);
  if (found === unseen) return unseen;
  const declared = await admitToHeldNodes(live, input, found);
  const wasDeployed = await live.wasDeployed;
  if (!found) {
    if (declared.kind === "Node") await live.refuseUp(await unknownNodes(live));
    live.restored.push(declared);
    return created(declared, wasDeployed ? "was missing" : undefined);
  }
  await live.refuseUp(foreignObject(declared, found, live.plan));
  if (isAnotherStacks(found)) return { object: declared };
  const [edited] = wasDeployed ? editedFields(asApplied(declared), found, isPatch) : [];
  if (edited) live.restored.push(declared);
  const notes = { ...notesOn(found), ...(edited && { ...reason(`sets ${edited}`), [forceNote]: "true" }) };
  const outcome = { object: withNotes(declared, notes) };
  const hold = holdOn(declared, live.plan);
  return hold ? withHold(live, hold, outcome, found) : outcome;
}

async function reconcileJob(live: LiveCluster, declared: KubernetesObject): Promise<Seen<Outcome>> {
  const choice = await chooseJob(live, declared);
  if (choice === unseen) return unseen;
  const job = { ...declared, metadata: { ...declared.metadata, name: choice.name } };
  if (choice.done) return { object: withNotes(job, notesOn(choice.done)) };
  const outcome = created(job, choice.why);
  if (!pulumi.runtime.isDryRun()) void watchJob(live, outcome.object);
  return outcome;
}

/** The transform for every resource of a stack. */
export async function repair(
  live: LiveCluster,
  { type, name, props, opts }: pulumi.ResourceTransformArgs,
): Promise<pulumi.ResourceTransformResult | undefined> {
  const declared = await valuesOf<KubernetesObject>(props);
  if (!declared.metadata?.name) return undefined;
  const isJob = declared.kind === "Job" && declared.metadata.labels?.[label.component] === "release";
  const outcome = await (isJob
    ? reconcileJob(live, declared)
    : reconcileObject(live, declared, type.endsWith("Patch")));
  const ignoring = (paths: string[] = []) => ({
    ...opts,
    ignoreChanges: [...(opts.ignoreChanges ?? []), ...paths],
    // The SDK gives false for unset. That would overrule the provider, and delete a replaced object's successor.
    deleteBeforeReplace: (opts as pulumi.CustomResourceOptions).deleteBeforeReplace || undefined,
  });
  if (outcome === unseen) {
    // The state has notes that only the cluster could confirm.
    const paths = ["metadata.annotations", ...(isJob ? ["metadata.name"] : [])];
    return pulumi.runtime.isDryRun() ? { props, opts: ignoring(paths) } : undefined;
  }
  const { object, replace, ignoreChanges } = outcome;
  // A hold may have let the pod onto other nodes.
  sealPod(name, (object.spec as Tree | undefined)?.template);
  // Inputs that stay as they are keep their dependencies, and stay secret.
  const inputs = Object.entries(object).map(async ([key, value]) => {
    if (isDeepStrictEqual(value, declared[key])) return [key, props[key]];
    return [key, key === "data" || (await holdsSecret(props[key])) ? pulumi.secret(value) : value];
  });
  const replacing = replace && {
    replaceOnChanges: [...(opts.replaceOnChanges ?? []), "metadata.annotations"],
    deleteBeforeReplace: true,
  };
  return { props: Object.fromEntries(await Promise.all(inputs)), opts: { ...ignoring(ignoreChanges), ...replacing } };
}
