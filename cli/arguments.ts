// What the commands that reach a running stack have in common.
import { Command, InvalidArgumentError, Option } from "commander";
import { duration, namespaceName, seconds } from "../settings/values.ts";

export const fileHelp = "the stack's Pulumi.<stack>.yaml (default: that of the selected stack)";

export const namespaceOption = (): Option =>
  new Option("--namespace <name>", "work from what runs in this namespace, with no stack file").argParser((typed) => {
    const { data, error } = namespaceName.safeParse(typed);
    if (data === undefined) throw new InvalidArgumentError(error?.issues[0]?.message ?? "");
    return data;
  });

export const stackCommand = (name: string, graphHelp = "only this graph"): Command =>
  new Command(name)
    .argument("[file]", fileHelp)
    .option("--graph <name>", graphHelp)
    .addOption(namespaceOption())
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
