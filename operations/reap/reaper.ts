import { type Backend, Locked, type Resource } from "./backend.ts";
import { type Aws, leftovers, lingers } from "./leftovers.ts";
import { judge } from "./verdict.ts";

export interface Reaper {
  backend: Backend;
  aws: Aws;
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
async function destroy(reaper: Reaper, stack: string): Promise<"destroyed" | "spared" | "failed"> {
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
        return "failed";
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

async function nothingLeft({ aws, say }: Reaper, stack: string, resources: Resource[]): Promise<boolean> {
  const found = await leftovers(aws, resources);
  for (const arn of found) say(`${stack}: left in AWS: ${arn}${lingers(arn) ? " (it may have just ended)" : ""}`);
  return found.every(lingers);
}

async function reapStack(reaper: Reaper, stack: string): Promise<boolean> {
  const verdict = await judge(reaper.backend, reaper.project, stack, reaper.now());
  reaper.say(`${stack}: ${verdict.expired ? "" : "kept, "}${verdict.why}`);
  if (!verdict.expired || !reaper.yes) return true;
  const outcome = await destroy(reaper, stack);
  return outcome === "spared" || (outcome === "destroyed" && nothingLeft(reaper, stack, verdict.resources));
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
