import { hoursPerMonth } from "../../plan/cost/index.ts";
import { type GraphChange, graphChanges } from "../../plan/diff/graphs.ts";
import { lossesOf } from "../../plan/diff/losses.ts";
import { shareChanges } from "../../plan/diff/shares.ts";
import { isPriceUnknown, newClusters, outcomeOf, settingChanges } from "../../plan/diff/summary.ts";
import type { Plan } from "../../plan/types/stack.ts";
import { dollars, plural } from "../../plan/words.ts";
import { formatFinding } from "../../settings/finding.ts";
import { code, fenced } from "./escape.ts";
import { mermaid } from "./mermaid.ts";

type Side = Plan | undefined;

const table = (head: string[], rows: string[][]) =>
  rows.length > 0 ? [[head, head.map(() => "---"), ...rows].map((row) => `| ${row.join(" | ")} |`).join("\n")] : [];
// What fits on a screen.
const [mostGraphs, mostRows] = [5, 20];
const foldedIfLong = (sections: string[], rows: number, noun: string) =>
  sections.map((text) =>
    rows > mostRows ? `<details><summary>${plural(rows, noun)}</summary>\n\n${text}\n\n</details>` : text,
  );
const signed = (difference: number, format: (size: number) => string) =>
  Math.abs(difference) < 1e-9 ? "" : `**${difference > 0 ? "+" : "-"}${format(Math.abs(difference))}**`;

function cardsAndCost(old: Side, next: Side): string[] {
  const sides = [old, next];
  const names = new Set(
    sides.flatMap((plan) => plan?.pools.filter(({ cardsPerNode }) => cardsPerNode > 0).map(({ name }) => name) ?? []),
  );
  const cards = [...names].map((name) => {
    const used = (plan: Side) => plan?.cardsUsed.get(name) ?? 0;
    const cells = sides.map((plan) => {
      const pool = plan?.pools.find((each) => each.name === name);
      return pool ? `${used(plan)} of ${pool.cards} ${pool.accelerator.title}` : "none";
    });
    return [`Cards used in ${code(name)}`, ...cells, signed(used(next) - used(old), String)];
  });
  const [was = 0, is = 0] = sides.map((plan) => plan?.cost.hourlyUsd ?? 0);
  const cost = (period: string, hours: number) => [
    `Cost ${period}`,
    ...sides.map((plan) => (isPriceUnknown(plan) ? "not known" : dollars((plan?.cost.hourlyUsd ?? 0) * hours))),
    sides.some(isPriceUnknown) ? "" : signed((is - was) * hours, dollars),
  ];
  const unpriced = (next ?? old)?.cost.lines.filter(({ hourlyUsd }) => hourlyUsd === undefined) ?? [];
  return [
    ...table(["", "Before", "After", "Change"], [...cards, cost("an hour", 1), cost("a month", hoursPerMonth)]),
    ...(unpriced.length > 0
      ? [`Left out, for want of a price: ${unpriced.map(({ item }) => code(item)).join(", ")}.`]
      : []),
  ];
}

function graphTable(graphs: GraphChange[]): string[] {
  const cell = (graph: GraphChange["before"]) =>
    graph ? `${graph.engine.userPrograms ? "" : `${graph.settings.topology}, `}${code(graph.generation)}` : "none";
  return table(
    ["Graph", "Before", "After", "What happens"],
    graphs.map((each) => [code(each.name), cell(each.before), cell(each.after), outcomeOf(each)]),
  );
}

export function findingsMarkdown({ findings }: Plan): string[] {
  return findings.length > 0 ? ["#### Findings", fenced("text", findings.map(formatFinding).join("\n\n"))] : [];
}

/** The sections of a summary. Either side may be absent, for a stack that is new or deleted. */
export function comparison(old: Side, next: Side): string[] {
  const graphs = graphChanges(old, next);
  const settings = old && next ? settingChanges(old, next) : [];
  if (old && next && settings.length === 0 && graphs.every(({ kind }) => kind === "unchanged")) return ["No change."];
  const losses = lossesOf(old, next, graphs, code);
  const value = (text: string | undefined) => (text === undefined ? "not set" : code(text));
  const rows = settings.map(({ path, before, after }) => [code(path), value(before), value(after)]);
  const changed = graphs.filter(({ kind }) => kind !== "unchanged");
  const listed = graphs.length > mostGraphs ? changed : graphs;
  const others = graphs.length - listed.length;
  return [
    losses.length > 0 ? losses.map((loss) => `- ${loss}`).join("\n") : "Nothing will be down or lost.",
    ...foldedIfLong(table(["Setting", "Before", "After"], rows), rows.length, "changed setting"),
    ...foldedIfLong(graphTable(listed), listed.length, "changed graph"),
    ...(others > 0 ? [`${plural(others, "graph")} ${others > 1 ? "keep their" : "keeps its"} pods.`] : []),
    ...shareChanges(old, next, code),
    ...(old && next ? newClusters(old, next) : []),
    ...cardsAndCost(old, next),
    ...(changed.length > 0 && changed.length <= mostGraphs ? [fenced("mermaid", mermaid(changed))] : []),
  ];
}
