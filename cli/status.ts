import { setTimeout as sleep } from "node:timers/promises";
import { RunningStack, type TargetOptions } from "../operations/running-stack.ts";
import { type GraphStatus, type StackStatus, statusOf } from "../operations/status/index.ts";
import { survey } from "../operations/status/survey.ts";
import { elapsed, percent } from "../plan/words.ts";
import { printable } from "../settings/finding.ts";
import { stackCommand } from "./arguments.ts";

const watchMs = 2000;

function describe(name: string, { state, generation, share, roles, release, problems }: GraphStatus): string[] {
  const counts = Object.entries(roles).map(([role, { ready, wanted }]) => `${role} ${ready}/${wanted}`);
  return [
    [
      name,
      state.padEnd(9),
      (generation ?? "-").padEnd(8),
      counts.join(", "),
      ...(share === undefined ? [] : [`${percent(share)} of its model's requests`]),
    ].join("  "),
    ...(release
      ? [`  The release of ${release.generation} is ${release.activity} (${elapsed(release.seconds)} in).`]
      : []),
    ...problems.map((problem) => `  - ${problem.replaceAll("\n", "\n    ")}`),
  ];
}

export function formatStatus({ graphs }: StackStatus): string {
  const width = Math.max("GRAPH".length, ...Object.keys(graphs).map(({ length }) => length));
  const lines = Object.entries(graphs).flatMap(([name, graph]) => describe(name.padEnd(width), graph));
  return printable([`${"GRAPH".padEnd(width)}  STATE      LIVE      READY`, ...lines].join("\n"));
}

export const command = stackCommand("status")
  .description("show what each graph is doing, and each problem with its remedy; exit 1 unless all is well")
  .option("-w, --watch", "print every change, until no release is under way")
  .option("--json", "print JSON; with --watch, one line for each change")
  .action(async (file: string | undefined, options: TargetOptions & { watch?: boolean; json?: boolean }) => {
    const { watch, json } = options;
    const stack = new RunningStack(file, options);
    for (let said = ""; ; await sleep(watchMs)) {
      const status = await statusOf(await survey(stack), stack.plan, stack.graphs);
      const news = JSON.stringify(status, (key, value: unknown) =>
        key === "seconds" && typeof value === "number" ? 0 : value,
      );
      if (news !== said)
        console.log(json ? JSON.stringify(status, null, watch ? 0 : 2) : (said && "\n") + formatStatus(status));
      said = news;
      process.exitCode = status.ok ? 0 : 1;
      if (!watch || !Object.values(status.graphs).some(({ release }) => release)) return;
    }
  });
