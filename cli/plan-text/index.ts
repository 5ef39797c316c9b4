import { estimateOf, type RequestLoad } from "../../plan/suggest/estimate.ts";
import type { GraphPlan } from "../../plan/types/graphs.ts";
import type { Plan } from "../../plan/types/stack.ts";
import { plural } from "../../plan/words.ts";
import { type Finding, headline, printable } from "../../settings/finding.ts";
import { estimateText } from "../estimate.ts";
import { graphLines } from "./graph.ts";
import { type Paint, painter, wrap } from "./layout.ts";
import { costLines, endpointLines, poolLines, scalingLines, stackLines } from "./stack.ts";

function findingLines(finding: Finding, paint: Paint): string[] {
  const { level, message } = finding;
  // A file's name is never cut, so that an editor can follow it.
  const [first = "", ...rest] = headline(finding).match(/^.{1,80}(?=\s|$)|\S.{0,75}(?=\s|$)|\S+/g) ?? [];
  const head = paint(["bold", level === "error" ? "red" : "yellow"], level) + first.slice(level.length);
  return [head, ...rest.map((line) => `    ${line}`), ...wrap(printable(message), "  ")];
}

function summaryLine({ ok, findings }: Plan, paint: Paint): string {
  const errorCount = findings.filter(({ level }) => level === "error").length;
  const warningCount = findings.length - errorCount;
  const warnings = warningCount > 0 ? `, ${plural(warningCount, "warning")}` : "";
  if (ok) return paint(["bold", "green"], `✓ No errors${warnings}.`);
  return paint(["bold", "red"], `✗ ${plural(errorCount, "error")}${warnings}.`);
}

function planSections(plan: Plan, paint: Paint, load?: RequestLoad): string[][] {
  const isNothingPlanned = !plan.ok && plan.graphs.length === 0 && plan.pools.length === 0;
  if (isNothingPlanned) return [];
  const estimateLines = (graph: GraphPlan) =>
    load ? ["", ...wrap(estimateText(graph, load, estimateOf(graph, plan.cost, load)), "  ")] : [];
  return [
    stackLines(plan, paint),
    plan.spec.omissions
      ? [
          paint(["bold"], "Rehearsal"),
          ...["Every engine is the mocker.", ...plan.spec.omissions].flatMap((text) => wrap(text, "  ")),
        ]
      : [],
    ...plan.graphs.map((graph) => [...graphLines(graph, paint), ...estimateLines(graph)]),
    endpointLines(plan, paint),
    scalingLines(plan, paint),
    poolLines(plan, paint),
    costLines(plan, paint),
  ];
}

/** The plan for people, in 80 columns. Findings come last, where the eye rests when the output has scrolled. */
export function formatPlan(plan: Plan, useColour: boolean, load?: RequestLoad): string {
  const paint = painter(useColour);
  const sections = [
    ...planSections(plan, paint, load),
    ...plan.findings.map((finding) => findingLines(finding, paint)),
    [summaryLine(plan, paint)],
  ];
  return sections
    .filter((lines) => lines.length > 0)
    .map((lines) => lines.join("\n"))
    .join("\n\n");
}
