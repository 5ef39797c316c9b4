import { hoursPerMonth } from "../../plan/cost/index.ts";
import { type GraphChange, graphChanges } from "../../plan/diff/graphs.ts";
import { lossesOf } from "../../plan/diff/losses.ts";
import { shareChanges } from "../../plan/diff/shares.ts";
import { isPriceUnknown, newClusters, outcomeOf, settingChanges } from "../../plan/diff/summary.ts";
import type { Plan } from "../../plan/types/stack.ts";
import { dollars, plural } from "../../plan/words.ts";
import { formatFinding } from "../../settings/finding.ts";
import { markdownTable } from "../table.ts";
import { code, fenced } from "./escape.ts";
import { mermaid } from "./mermaid.ts";

/** One side of a comparison. A new stack has no plan before, and a deleted stack has none after. */
type Side = Plan | undefined;

// These limits keep a summary to about one screen.
const mostGraphsShown = 5;
const mostRowsUnfolded = 20;

/** A table as a section, folded away if it is long. A table with no rows makes no section. */
function foldableTable(header: string[], rows: string[][], rowNoun: string): string[] {
  if (rows.length === 0) return [];
  const table = markdownTable(header, rows);
  if (rows.length <= mostRowsUnfolded) return [table];
  return [`<details><summary>${plural(rows.length, rowNoun)}</summary>\n\n${table}\n\n</details>`];
}

function formatDifference(difference: number, format: (size: number) => string): string {
  if (Math.abs(difference) < 1e-9) return "";
  const sign = difference > 0 ? "+" : "-";
  return `**${sign}${format(Math.abs(difference))}**`;
}

function cardRows(before: Side, after: Side): string[][] {
  const pools = [...(before?.pools ?? []), ...(after?.pools ?? [])];
  const names = new Set(pools.filter(({ cardsPerNode }) => cardsPerNode > 0).map(({ name }) => name));
  return [...names].map((name) => {
    const used = (plan: Side) => plan?.cardsUsed.get(name) ?? 0;
    const cell = (plan: Side) => {
      const pool = plan?.pools.find((each) => each.name === name);
      return pool ? `${used(plan)} of ${pool.cards} ${pool.accelerator.title}` : "none";
    };
    const change = formatDifference(used(after) - used(before), String);
    return [`Cards used in ${code(name)}`, cell(before), cell(after), change];
  });
}

function costRow(before: Side, after: Side, period: string, hours: number): string[] {
  const hourlyUsd = (plan: Side) => plan?.cost.hourlyUsd ?? 0;
  const cell = (plan: Side) => (isPriceUnknown(plan) ? "not known" : dollars(hourlyUsd(plan) * hours));
  const isComparable = !isPriceUnknown(before) && !isPriceUnknown(after);
  const change = isComparable ? formatDifference((hourlyUsd(after) - hourlyUsd(before)) * hours, dollars) : "";
  return [`Cost ${period}`, cell(before), cell(after), change];
}

function cardsAndCostSections(before: Side, after: Side): string[] {
  const rows = [
    ...cardRows(before, after),
    costRow(before, after, "an hour", 1),
    costRow(before, after, "a month", hoursPerMonth),
  ];
  const table = markdownTable(["", "Before", "After", "Change"], rows);
  const unpriced = (after ?? before)?.cost.lines.filter(({ hourlyUsd }) => hourlyUsd === undefined) ?? [];
  if (unpriced.length === 0) return [table];
  return [table, `Left out, for want of a price: ${unpriced.map(({ item }) => code(item)).join(", ")}.`];
}

function graphCell(graph: GraphChange["before"]): string {
  if (!graph) return "none";
  const topology = graph.engine.userPrograms ? "" : `${graph.settings.topology}, `;
  return topology + code(graph.generation);
}

/** A large stack lists only the graphs that change, and counts the others. */
function graphSections(graphs: GraphChange[], changed: GraphChange[]): string[] {
  const listed = graphs.length > mostGraphsShown ? changed : graphs;
  const rows = listed.map((each) => [code(each.name), graphCell(each.before), graphCell(each.after), outcomeOf(each)]);
  const sections = foldableTable(["Graph", "Before", "After", "What happens"], rows, "changed graph");
  const unlisted = graphs.length - listed.length;
  if (unlisted > 0) sections.push(`${plural(unlisted, "graph")} ${unlisted > 1 ? "keep their" : "keeps its"} pods.`);
  return sections;
}

export function findingsMarkdown({ findings }: Plan): string[] {
  return findings.length > 0 ? ["#### Findings", fenced("text", findings.map(formatFinding).join("\n\n"))] : [];
}

const settingCell = (value: string | undefined) => (value === undefined ? "not set" : code(value));

/** The sections of a summary. The first says what will be down or lost. */
export function comparisonSections(before: Side, after: Side): string[] {
  const graphs = graphChanges(before, after);
  const changedGraphs = graphs.filter(({ kind }) => kind !== "unchanged");
  const changedSettings = before && after ? settingChanges(before, after) : [];
  if (before && after && changedSettings.length === 0 && changedGraphs.length === 0) return ["No change."];

  const losses = lossesOf(before, after, graphs, code);
  const settingRows = changedSettings.map((each) => [
    code(each.path),
    settingCell(each.before),
    settingCell(each.after),
  ]);
  const sections = [
    losses.length > 0 ? losses.map((loss) => `- ${loss}`).join("\n") : "Nothing will be down or lost.",
    ...foldableTable(["Setting", "Before", "After"], settingRows, "changed setting"),
    ...graphSections(graphs, changedGraphs),
    ...shareChanges(before, after, code),
    ...(before && after ? newClusters(before, after) : []),
    ...cardsAndCostSections(before, after),
  ];
  if (changedGraphs.length > 0 && changedGraphs.length <= mostGraphsShown) {
    sections.push(fenced("mermaid", mermaid(changedGraphs)));
  }
  return sections;
}
