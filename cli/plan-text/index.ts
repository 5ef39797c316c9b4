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

function verdict({ ok, findings }: Plan, paint: Paint): string {
  const errors = findings.filter(({ level }) => level === "error").length;
  const warnings = findings.length > errors ? `, ${plural(findings.length - errors, "warning")}` : "";
  return paint(
    ["bold", ok ? "green" : "red"],
    ok ? `✓ No errors${warnings}.` : `✗ ${plural(errors, "error")}${warnings}.`,
  );
}

/** The plan for people, in 80 columns. Findings come last, where the eye rests when the output has scrolled. */
export function formatPlan(plan: Plan, colour: boolean, load?: RequestLoad): string {
  const paint = painter(colour);
  const estimate = (graph: GraphPlan) =>
    load ? ["", ...wrap(estimateText(graph, load, estimateOf(graph, plan.cost, load)), "  ")] : [];
  const planned = plan.ok || plan.graphs.length + plan.pools.length > 0;
  const sections = [
    ...(planned
      ? [
          stackLines(plan, paint),
          ...plan.graphs.map((graph) => [...graphLines(graph, paint), ...estimate(graph)]),
          endpointLines(plan, paint),
          scalingLines(plan, paint),
          poolLines(plan, paint),
          costLines(plan, paint),
        ]
      : []),
    ...plan.findings.map((finding) => findingLines(finding, paint)),
    [verdict(plan, paint)],
  ];
  return sections
    .filter(({ length }) => length > 0)
    .map((lines) => lines.join("\n"))
    .join("\n\n");
}
