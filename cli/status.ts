import { setTimeout as sleep } from "node:timers/promises";
import { findStacks, type TargetOptions } from "../operations/find-stacks.ts";
import type { RunningStack } from "../operations/running-stack.ts";
import { type GraphStatus, type StackStatus, statusOf } from "../operations/status/index.ts";
import { survey } from "../operations/status/survey.ts";
import { elapsed, percent } from "../plan/words.ts";
import { printable } from "../settings/finding.ts";
import { stackCommand } from "./arguments.ts";
import { textTable } from "./table.ts";

const watchMs = 2000;

function graphRow(name: string, { state, generation, share, roles }: GraphStatus): string[] {
  const counts = Object.entries(roles).map(([role, { ready, wanted }]) => `${role} ${ready}/${wanted}`);
  const traffic = share === undefined ? "" : `  ${percent(share)} of its model's requests`;
  return [name, state, generation ?? "-", counts.join(", ") + traffic];
}

const bullet = (text: string) => `  - ${text.replaceAll("\n", "\n    ")}`;

function graphDetails({ release, round, problems }: GraphStatus): string[] {
  const lines: string[] = [];
  if (round) lines.push(`  Its last round ${round.passed ? "passed" : "failed"}, ${elapsed(round.seconds)} ago.`);
  if (release) {
    lines.push(`  The release of ${release.generation} is ${release.activity} (${elapsed(release.seconds)} in).`);
  }
  return [...lines, ...problems.map(bullet)];
}

export function formatStatus({ graphs, nodes }: StackStatus): string {
  const rows = Object.entries(graphs).map(([name, graph]) => graphRow(name, graph));
  // The widths of the longest state and of a generation keep the columns still under --watch.
  const [header, ...graphLines] = textTable([["GRAPH", "STATE", "LIVE", "READY"], ...rows], { minWidths: [0, 9, 8] });
  const body = Object.values(graphs).flatMap((graph, index) => [graphLines[index], ...graphDetails(graph)]);
  const aboutNodes = Object.values(nodes).flatMap(({ problems, maintenance }) => [
    ...problems,
    ...(maintenance ? [maintenance] : []),
  ]);
  if (aboutNodes.length > 0) body.push("NODES", ...aboutNodes.map(bullet));
  return printable([header, ...body].join("\n"));
}

/** Text that differs only when the status does, and not when time passes. */
const fingerprintOf = (status: StackStatus) =>
  JSON.stringify(status, (key, value: unknown) => (key === "seconds" && typeof value === "number" ? 0 : value));

/** Where two graphs have one name, each is shown with its namespace. */
async function statusOfAll(stacks: RunningStack[]): Promise<StackStatus> {
  const names = stacks.flatMap(({ graphs }) => graphs.map(({ name }) => name));
  const isAmbiguous = new Set(names).size < names.length;
  const all: StackStatus = { ok: true, graphs: {}, nodes: {} };
  for (const stack of stacks) {
    const { ok, graphs, nodes } = await statusOf(await survey(stack), stack.plan, stack.graphs);
    all.ok &&= ok;
    Object.assign(all.nodes, nodes);
    for (const [name, graph] of Object.entries(graphs))
      all.graphs[isAmbiguous ? `${stack.plan.namespace}/${name}` : name] = graph;
  }
  return all;
}

export const command = stackCommand("status")
  .description("show what each graph is doing, and each problem with its remedy; exit 1 unless all is well")
  .option("-w, --watch", "print every change, until no release is under way")
  .option("--json", "print JSON; with --watch, one line for each change")
  .action(async (file: string | undefined, options: TargetOptions & { watch?: boolean; json?: boolean }) => {
    const { watch, json } = options;
    const stacks = await findStacks(file, options);
    let lastPrinted: string | undefined;
    while (true) {
      const status = await statusOfAll(stacks);
      const fingerprint = fingerprintOf(status);
      if (fingerprint !== lastPrinted) {
        if (lastPrinted && !json) console.log();
        console.log(json ? JSON.stringify(status, null, watch ? 0 : 2) : formatStatus(status));
        lastPrinted = fingerprint;
      }
      process.exitCode = status.ok ? 0 : 1;
      const isReleasing = Object.values(status.graphs).some(({ release }) => release);
      if (!watch || !isReleasing) return;
      await sleep(watchMs);
    }
  });
