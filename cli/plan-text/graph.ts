import { releaseEffects, type Stage, stagesOf } from "../../plan/graphs/describe.ts";
import { podRoles } from "../../plan/pools/capacity.ts";
import { podMemoryGiB } from "../../plan/pools/host-memory.ts";
import { isParkedByHand } from "../../plan/roles/sizes.ts";
import type { GraphPlan } from "../../plan/types/graphs.ts";
import { gibibytes, grouped } from "../../plan/words.ts";
import { printable } from "../../settings/finding.ts";
import { bar, columns, type Paint, table, widthOf, wrap } from "./layout.ts";

function box({ name, details, role }: Stage, height: number, paint: Paint): string[] {
  const width = Math.max(...[name, ...details].map(({ length }) => length));
  const edge = (text: string) => paint(role ? "cyan" : "dim", text);
  const inside = [
    paint("bold", name.padEnd(width)),
    ...Array.from({ length: height }, (_, row) => (details[row] ?? "").padEnd(width)),
  ];
  return [
    edge(`┌${"─".repeat(width + 2)}┐`),
    ...inside.map((text) => `${edge("│")} ${text} ${edge("│")}`),
    edge(`└${"─".repeat(width + 2)}┘`),
  ];
}

/** The stages as boxes from left to right, on as many rows as they need. */
function drawing(stages: Stage[], paint: Paint): string[] {
  const height = Math.max(...stages.map(({ details }) => details.length));
  const rows: string[][] = [];
  for (const stage of stages) {
    const lines = box(stage, height, paint);
    const arrow = stage.receives === "KV" ? paint("green", "═KV═▶") : stage.receives ? "──▶" : " ";
    const joined = rows
      .at(-1)
      ?.map((line, index) => line + (index === 1 ? arrow : " ".repeat(widthOf(arrow))) + lines[index]);
    if (joined && widthOf(joined[0] ?? "") <= columns) rows.splice(-1, 1, joined);
    else rows.push(lines.map((line) => `  ${line}`));
  }
  return rows.flat();
}

function memory({ roles }: GraphPlan, paint: Paint): string[] {
  const rows = roles.flatMap(({ name, memory: fit, pool: { memoryGiB } }) => {
    if (!fit) return [];
    const over = fit.weightsGiB > memoryGiB;
    const parts = bar(
      20,
      [
        [fit.weightsGiB / memoryGiB, "█", over ? "red" : "cyan"],
        [fit.kvGiB / memoryGiB, "▒", "green"],
      ],
      paint,
    );
    return [
      [name, parts, ...[fit.weightsGiB, fit.kvGiB, memoryGiB].map((each) => grouped(each, 1)), grouped(fit.kvTokens)],
    ];
  });
  const head = ["", "GiB on each card", "█ weights", "▒ KV cache", "card", "KV tokens"].map((title) =>
    paint("dim", title),
  );
  return rows.length > 0 ? ["", ...table([head, ...rows], 2)] : [];
}

function hostMemory(graph: GraphPlan): string[] {
  const each = podRoles(graph).map((role) => `${role.name} ${gibibytes(podMemoryGiB(graph, role))}`);
  return wrap(`Host memory for each pod: ${each.join(", ")}.`, "  ");
}

function engineLine({ engine, dynamo, settings, disaggregated, roles }: GraphPlan): string {
  const pools = [...new Set(roles.map(({ pool }) => pool.name))].filter(Boolean);
  const routed = dynamo && !engine.userPrograms;
  return [
    `Engine ${engine.name}${routed ? ` under Dynamo ${dynamo.version}` : ""}${pools.length > 0 ? ` on pool ${pools.join(" and ")}` : ""}`,
    ...(routed ? [`${settings.router} routing`] : []),
    ...(routed && disaggregated ? [`${settings.kvTransfer} KV transfer`] : []),
  ]
    .join(", ")
    .concat(".");
}

export function graphLines(graph: GraphPlan, paint: Paint): string[] {
  const [title = "", ...more] = wrap(printable(`Graph ${graph.name}  ${graph.settings.model ?? ""}`), "  ", "");
  const heading = `Graph ${graph.name}`;
  const release = graph.parked
    ? isParkedByHand(graph)
      ? "It is parked, so it has no worker."
      : "Its pool has no nodes, so it is not deployed."
    : `Generation ${graph.generation}. A release ${releaseEffects[graph.update]}.`;
  return [
    paint("bold", heading) + title.slice(heading.length),
    ...more,
    ...wrap(engineLine(graph), "  ").map((line) => paint("dim", line)),
    "",
    ...drawing(stagesOf(graph), paint),
    ...memory(graph, paint),
    "",
    ...hostMemory(graph),
    ...wrap(release, "  ").map((line) => (graph.update === "seamless" && !graph.parked ? line : paint("yellow", line))),
  ];
}
