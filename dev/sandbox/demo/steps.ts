import { elapsed } from "../../../plan/words.ts";

/** Does a step of the demo, and prints one line with its time. */
export async function timed<Result>(done: string, step: () => Promise<Result>): Promise<Result> {
  const began = Date.now();
  const result = await step();
  console.log(`✓ ${done.padEnd(64)} ${elapsed((Date.now() - began) / 1000).padStart(6)}`);
  return result;
}
