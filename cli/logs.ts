import { stripVTControlCharacters } from "node:util";
import { type LogOptions, readLogs } from "../operations/logs.ts";
import { findStacks, type TargetOptions } from "../operations/find-stacks.ts";
import { printable } from "../settings/finding.ts";
import { period, positive, stackCommand } from "./arguments.ts";

const usualLines = 100;

export const command = stackCommand("logs")
  .description("print the logs of a stack's workers and frontends, each pod's last crash first")
  .option("--role <name>", "only this role, such as decode; or proxy, release, round, endpoint, etcd or nats")
  .option("-p, --previous", "only the last crash of each pod")
  .option("-f, --follow", "keep reading the pods that run now")
  .option("--tail <n>", `lines of each log (default: ${usualLines}, or all with --since)`, positive)
  .option("--since <duration>", "only what is younger, such as 30m", period)
  .action(async (file: string | undefined, options: TargetOptions & LogOptions & { since?: number }) => {
    const { since, tail = since ? undefined : usualLines } = options;
    const isWhole = await readLogs(
      await findStacks(file, options),
      { ...options, tail, sinceSeconds: since },
      {
        line: (pod, text) =>
          console.log(`[${pod}] ${stripVTControlCharacters(text).split("\t").map(printable).join("\t")}`),
        note: (text) => console.error(printable(text)),
      },
    );
    if (!isWhole) process.exitCode = 1;
  });
