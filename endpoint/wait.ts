import { setTimeout as sleep } from "node:timers/promises";

const pollMs = 50;

/** The first truthy result of `attempt`; nothing once the time is up. Rejects when the signal aborts. */
export async function waitUntil<Result>(
  attempt: () => Result,
  seconds: number,
  signal: AbortSignal,
): Promise<Result | undefined> {
  const deadline = performance.now() + seconds * 1000;
  for (;;) {
    const result = attempt();
    if (result) return result;
    if (performance.now() >= deadline) return undefined;
    await sleep(pollMs, undefined, { signal });
  }
}
