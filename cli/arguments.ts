// What the commands that reach a running stack have in common.
import { Command, InvalidArgumentError } from "commander";
import { duration, seconds } from "../settings/values.ts";

export const fileHelp = "the stack's Pulumi.<stack>.yaml (default: that of the selected stack)";

export const stackCommand = (name: string, graphHelp = "only this graph"): Command =>
  new Command(name)
    .argument("[file]", fileHelp)
    .option("--graph <name>", graphHelp)
    .option("--context <name>", "the kubeconfig context (default: the stack's, or the current one)");

export function positive(typed: string): number {
  if (!/^[1-9]\d{0,5}$/.test(typed)) throw new InvalidArgumentError("Write a whole number from 1 to 999999.");
  return Number(typed);
}

/** Reads a duration such as `30m`, and returns it in seconds. */
export function period(typed: string): number {
  if (duration.safeParse(typed).success) return seconds(typed);
  throw new InvalidArgumentError("Write a whole number and a unit: 90s, 30m, 8h or 2d.");
}
