import { releaseEffects, type Stage, stagesOf } from "../../plan/graphs/describe.ts";
import { podRoles } from "../../plan/pools/capacity.ts";
import { podMemoryGiB } from "../../plan/pools/host-memory.ts";
import { isParkedByHand } from "../../plan/roles/sizes.ts";
import { engineFor } from "../../plan/engines/index.ts";
import { gainsFromKvRouter } from "../../plan/suggest/router.ts";
import type { GraphPlan } from "../../plan/types/graphs.ts";
import { gibibytes, grouped } from "../../plan/words.ts";
import { printable } from "../../settings/finding.ts";
import { widthOf } from "../table.ts";
import { bar, fittedTable, pageWidth, type Paint, wrap } from "./layout.ts";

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

function arrowInto({ receives }: Stage, paint: Paint): string {
  if (receives === "KV") return paint("green", "═KV═▶");
  return receives ? "──▶" : " ";
}

/** Puts two boxes side by side, with the arrow at the height of their titles. */
function joinBoxes(left: string[], arrow: string, right: string[]): string[] {
  const titleLine = 1;
  const gap = " ".repeat(widthOf(arrow));
  return left.map((line, index) => line + (index === titleLine ? arrow : gap) + right[index]);
}

/** Draws the stages as boxes from left to right, on as many rows as they need. */
function drawStages(stages: Stage[], paint: Paint): string[] {
  const height = Math.max(...stages.map(({ details }) => details.length));
  const rows: string[][] = [];
  for (const stage of stages) {
    const stageBox = box(stage, height, paint);
    const lastRow = rows.at(-1);
    const extended = lastRow && joinBoxes(lastRow, arrowInto(stage, paint), stageBox);
    if (extended && widthOf(extended[0] ?? "") <= pageWidth) rows[rows.length - 1] = extended;
    else rows.push(stageBox.map((line) => `  ${line}`));
  }
  return rows.flat();
}

function cardMemoryLines({ roles }: GraphPlan, paint: Paint): string[] {
  const rows: string[][] = [];
  for (const { name, memory, pool } of roles) {
    if (!memory) continue;
    const { weightsGiB, kvGiB, kvTokens } = memory;
    const cardGiB = pool.memoryGiB;
    const usage = bar(
      20,
      [
        { share: weightsGiB / cardGiB, glyph: "█", style: weightsGiB > cardGiB ? "red" : "cyan" },
        { share: kvGiB / cardGiB, glyph: "▒", style: "green" },
      ],
      paint,
    );
    rows.push([name, usage, grouped(weightsGiB, 1), grouped(kvGiB, 1), grouped(cardGiB, 1), grouped(kvTokens)]);
  }
  if (rows.length === 0) return [];
  const titles = ["", "GiB on each card", "█ weights", "▒ KV cache", "card", "KV tokens"];
  const header = titles.map((title) => paint("dim", title));
  return ["", ...fittedTable([header, ...rows], 2)];
}

function hostMemoryLines(graph: GraphPlan): string[] {
  const byRole = podRoles(graph).map((role) => `${role.name} ${gibibytes(podMemoryGiB(graph, role))}`);
  return wrap(`Host memory for each pod: ${byRole.join(", ")}.`, "  ");
}

/** A limit that the stack did not set would otherwise show only in the pods' command lines. */
function chosenLimitLines({ roles }: GraphPlan): string[] {
  const byRole = roles.flatMap(({ name, chosen }) => (chosen?.maxNumSeqs ? `${name} ${chosen.maxNumSeqs}` : []));
  if (byRole.length === 0) return [];
  return wrap(`Requests at once, limited so that warm-up fits the card: ${byRole.join(", ")}.`, "  ");
}

function describeEngine({ engine, dynamo, settings, disaggregated, roles }: GraphPlan): string {
  const pools = [...new Set(roles.map(({ pool }) => pool.name))].filter(Boolean);
  const hasRouter = dynamo && !engine.userPrograms;
  let text = `Engine ${engine.name}`;
  if (hasRouter) text += ` under Dynamo ${dynamo.version}`;
  if (pools.length > 0) text += ` on pool ${pools.join(" and ")}`;
  if (hasRouter) text += `, ${settings.router} routing`;
  if (hasRouter && disaggregated) text += `, ${settings.kvTransfer} KV transfer`;
  return `${text}.`;
}

function describeRelease(graph: GraphPlan): string {
  if (isParkedByHand(graph)) return "It is parked, so it has no worker.";
  if (graph.parked) return "Its pool has no nodes, so it is not deployed.";
  return `Generation ${graph.generation}. A release ${releaseEffects[graph.update]}.`;
}

function routerAdviceLines(graph: GraphPlan): string[] {
  if (!gainsFromKvRouter(graph)) return [];
  const settings = graph.dynamo ? "router: kv" : `engine: ${engineFor.default.name} with router: kv`;
  return wrap(`For chats and agents, ${settings} sends a follow-up to the worker that has its beginning cached.`, "  ");
}

export function graphLines(graph: GraphPlan, paint: Paint): string[] {
  const heading = `Graph ${graph.name}`;
  const [firstLine = "", ...moreLines] = wrap(printable(`${heading}  ${graph.settings.model ?? ""}`), "  ", "");
  const isSeamless = graph.update === "seamless" && !graph.parked;
  return [
    paint("bold", heading) + firstLine.slice(heading.length),
    ...moreLines,
    ...wrap(describeEngine(graph), "  ").map((line) => paint("dim", line)),
    "",
    ...drawStages(stagesOf(graph), paint),
    ...cardMemoryLines(graph, paint),
    "",
    ...hostMemoryLines(graph),
    ...chosenLimitLines(graph),
    ...routerAdviceLines(graph),
    ...wrap(describeRelease(graph), "  ").map((line) => (isSeamless ? line : paint("yellow", line))),
  ];
}
