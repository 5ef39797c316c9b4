import { type Backend, Locked, type Resource } from "./backend.ts";
import { type AwsCli, leftovers, lingers, type Places, placesOf, placesSchema } from "./leftovers.ts";
import {
  type Connect,
  markedNamespaces,
  namespaceResources,
  namespacesOf,
  removeNamespace,
  type StackNamespace,
} from "./namespaces.ts";
import { type Expiry, judge, judgeNamed, lastContext } from "./verdict.ts";

export interface Reaper {
  backend: Backend;
  aws: AwsCli;
  connect: Connect;
  now(): number;
  wait(seconds: number): Promise<unknown>;
  say(line: string): void;
  project: string;
  /** Destroy what has expired, rather than only list it. */
  yes: boolean;
  /** The one stack to take, whatever its `ttl`. */
  named?: string;
}

const attempts = 4;
const pauseSeconds = 60;
// What AWS and Kubernetes say while something that was deleted still holds another thing.
const slow = /DependencyViolation|ResourceInUse|\.InUse|timeout while waiting|timed out|context deadline exceeded/i;
const indented = (text: string) => text.replace(/^/gm, "  ");

function verdictOn(stack: string, { backend, project, named, now }: Reaper): Promise<Expiry> {
  return named ? judgeNamed(backend, project, stack) : judge(backend, project, stack, now());
}

/** In the state of a release before 0.2.0, a destroy would delete the namespaces with all that others put in them. */
const unguardedNamespaces = (resources: Resource[]): string[] =>
  namespaceResources(resources).flatMap(({ urn, retainOnDelete }) => (retainOnDelete ? [] : [urn]));

/** An `up` between two attempts spares the stack. */
async function destroy(reaper: Reaper, stack: string): Promise<"destroyed" | "spared" | "locked" | "failed"> {
  const { backend, say } = reaper;
  for (let attempt = 1; ; attempt++) {
    try {
      await backend.destroy(stack, unguardedNamespaces(await backend.resources(stack)));
      say(`${stack}: destroyed`);
      return "destroyed";
    } catch (error) {
      const { message } = error as Error;
      if (error instanceof Locked) {
        say(`${stack}: locked, and not touched. If no update is running, run: pulumi cancel --stack ${stack}`);
        return "locked";
      }
      if (attempt === attempts || !slow.test(message)) {
        say(`${stack}: not destroyed\n${indented(message)}`);
        return "failed";
      }
    }
    say(`${stack}: something is still being deleted; trying again in ${pauseSeconds} s`);
    await reaper.wait(pauseSeconds);
    const verdict = await verdictOn(stack, reaper);
    if (!verdict.expired) {
      say(`${stack}: kept, ${verdict.why}`);
      return "spared";
    }
  }
}

/** Names what has the stack's tag and is not in its state. True if none of that can bill. */
async function nothingLeft({ aws, say }: Reaper, stack: string, places: Places, known: Resource[]): Promise<boolean> {
  const isKnown = (arn: string) => known.some(({ id, outputs }) => outputs?.arn === arn || arn.endsWith(`/${id}`));
  const found = (await leftovers(aws, places)).filter((arn) => !isKnown(arn));
  for (const arn of found) say(`${stack}: left in AWS: ${arn}${lingers(arn) ? " (it may have just ended)" : ""}`);
  return found.every(lingers);
}

// A destroyed stack's state no longer says where it was, so this tag of the stack does, until nothing is left there.
const placesTag = "tandem:leftovers";

async function checkDestroyed(reaper: Reaper, stack: string): Promise<boolean> {
  const noted = (await reaper.backend.tags(stack))[placesTag];
  if (!noted) return true;
  const clean = await nothingLeft(reaper, stack, placesSchema.parse(JSON.parse(noted)), []);
  if (clean && reaper.yes) await reaper.backend.setTag(stack, placesTag);
  return clean;
}

/** `known` are those that were in the state. The same cluster is searched for others. */
async function removeNamespaces(reaper: Reaper, stack: string, known: StackNamespace[]): Promise<void> {
  const { backend, connect, project, say } = reaper;
  // A backend may put an organization before the name.
  const fullName = `${project}/${stack.replace(/.*\//, "")}`;
  const cluster = known[0]?.cluster ?? { context: lastContext(await backend.history(stack)) };
  // The cluster of a stack that went long ago may be gone too, and an empty namespace costs nothing.
  const marked = await markedNamespaces(connect, cluster, fullName).catch(() => []);
  const others = marked.filter(({ name }) => !known.some((each) => each.name === name));
  const isStillDestroyed = async () => (await backend.resources(stack)).length === 0;
  for (const namespace of [...known, ...others]) {
    const outcome = await removeNamespace(namespace, { connect, stack: fullName, isStillDestroyed });
    if (outcome) say(`${stack}: ${outcome}`);
  }
}

/** True if the stack needs no person. */
async function checkKept(reaper: Reaper, stack: string, state: string | undefined): Promise<boolean> {
  if (state === "destroyed" && reaper.yes) await removeNamespaces(reaper, stack, []);
  if (state === "destroyed" || state === "empty") return checkDestroyed(reaper, stack);
  return state !== "unfinished" && !reaper.named;
}

async function reapStack(reaper: Reaper, stack: string): Promise<boolean> {
  const { backend, say } = reaper;
  const verdict = await verdictOn(stack, reaper);
  say(`${stack}: ${verdict.expired ? "" : "kept, "}${verdict.why}`);
  if (!verdict.expired) return checkKept(reaper, stack, verdict.state);
  if (!reaper.yes) return true;
  const places = placesOf(verdict.resources);
  if (places.length > 0) {
    await backend
      .setTag(stack, placesTag, JSON.stringify(places))
      .catch(({ message }: Error) => say(`${stack}: leftovers will be named only once\n${indented(message)}`));
  }
  // The provider's kubeconfig may be a secret, and goes with the state.
  const hasNamespaces = namespaceResources(verdict.resources).length > 0;
  const namespaces = hasNamespaces ? namespacesOf(await backend.resources(stack, { showSecrets: true })) : [];
  const outcome = await destroy(reaper, stack);
  if (outcome === "destroyed" && hasNamespaces) await removeNamespaces(reaper, stack, namespaces);
  if (outcome === "spared") return true;
  if (outcome === "locked") return false;
  const standing = outcome === "failed" && places.length > 0 ? await backend.resources(stack) : [];
  return (await nothingLeft(reaper, stack, places, standing)) && outcome === "destroyed";
}

/** Judges each stack just before it acts on it. Returns the stacks that need a person. */
export async function reap(reaper: Reaper): Promise<string[]> {
  const stacks = reaper.named ? [reaper.named] : await reaper.backend.stacks();
  if (stacks.length === 0) reaper.say(`Project ${reaper.project} has no stack on this backend.`);
  const troubled: string[] = [];
  for (const stack of stacks) {
    const done = await reapStack(reaper, stack).catch((error: Error) =>
      reaper.say(`${stack}: could not be checked\n${indented(error.message)}`),
    );
    if (!done) troubled.push(stack);
  }
  return troubled;
}
