import { type Backend, Locked, type Resource } from "./backend.ts";
import { type AwsCli, leftovers, lingers, type Places, placesOf, placesSchema } from "./leftovers.ts";
import { judge } from "./verdict.ts";

export interface Reaper {
  backend: Backend;
  aws: AwsCli;
  now(): number;
  wait(seconds: number): Promise<unknown>;
  say(line: string): void;
  project: string;
  /** Destroy what has expired, rather than only list it. */
  yes: boolean;
}

const attempts = 4;
const pauseSeconds = 60;
// What AWS and Kubernetes say while something that was deleted still holds another thing.
const slow = /DependencyViolation|ResourceInUse|\.InUse|timeout while waiting|timed out|context deadline exceeded/i;
const indented = (text: string) => text.replace(/^/gm, "  ");

/** An `up` between two attempts spares the stack. */
async function destroy(reaper: Reaper, stack: string): Promise<"destroyed" | "spared" | "locked" | "failed"> {
  const { backend, say, project } = reaper;
  for (let attempt = 1; ; attempt++) {
    try {
      await backend.destroy(stack);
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
    const verdict = await judge(backend, project, stack, reaper.now());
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

async function reapStack(reaper: Reaper, stack: string): Promise<boolean> {
  const { backend, say } = reaper;
  const verdict = await judge(backend, reaper.project, stack, reaper.now());
  say(`${stack}: ${verdict.expired ? "" : "kept, "}${verdict.why}`);
  if (!verdict.expired) return verdict.state === "destroyed" ? checkDestroyed(reaper, stack) : !verdict.state;
  if (!reaper.yes) return true;
  const places = placesOf(verdict.resources);
  if (places.length > 0) {
    await backend
      .setTag(stack, placesTag, JSON.stringify(places))
      .catch(({ message }: Error) => say(`${stack}: leftovers will be named only once\n${indented(message)}`));
  }
  const outcome = await destroy(reaper, stack);
  if (outcome === "spared") return true;
  if (outcome === "locked") return false;
  const standing = outcome === "failed" && places.length > 0 ? await backend.resources(stack) : [];
  return (await nothingLeft(reaper, stack, places, standing)) && outcome === "destroyed";
}

/** Judges each stack just before it acts on it. Returns the stacks that need a person. */
export async function reap(reaper: Reaper): Promise<string[]> {
  const stacks = await reaper.backend.stacks();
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
