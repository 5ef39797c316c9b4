import { hoursPerMonth } from "../../plan/cost/index.ts";
import { type GraphChange, graphChanges } from "../../plan/diff/graphs.ts";
import { lossesOf } from "../../plan/diff/losses.ts";
import { changedSettings } from "../../plan/diff/settings.ts";
import { releaseEffects } from "../../plan/graphs/describe.ts";
import type { Plan } from "../../plan/stack/types.ts";
import { dollars, plural } from "../../plan/words.ts";
import { formatFinding } from "../../spec/finding.ts";
import { code, fenced } from "./escape.ts";
import { mermaid } from "./mermaid.ts";

type Side = Plan | undefined;

const table = (head: string[], rows: string[][]) =>
  rows.length > 0 ? [[head, head.map(() => "---"), ...rows].map((row) => `| ${row.join(" | ")} |`).join("\n")] : [];
const signed = (difference: number, format: (size: number) => string) =>
  Math.abs(difference) < 1e-9 ? "" : `**${difference > 0 ? "+" : "-"}${format(Math.abs(difference))}**`;

const isUnknown = (plan: Side) =>
  plan?.cost.hourlyUsd === 0 && plan.cost.lines.some(({ hourlyUsd }) => hourlyUsd === undefined);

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
    ...sides.map((plan) => (isUnknown(plan) ? "not known" : dollars((plan?.cost.hourlyUsd ?? 0) * hours))),
    sides.some(isUnknown) ? "" : signed((is - was) * hours, dollars),
  ];
  const unpriced = (next ?? old)?.cost.lines.filter(({ hourlyUsd }) => hourlyUsd === undefined) ?? [];
  return [
    ...table(["", "Before", "After", "Change"], [...cards, cost("an hour", 1), cost("a month", hoursPerMonth)]),
    ...(unpriced.length > 0
      ? [`Left out, for want of a price: ${unpriced.map(({ item }) => code(item)).join(", ")}.`]
      : []),
  ];
}

function outcome({ kind, effect, before, after }: GraphChange): string {
  if (effect) return `**New generation.** The release ${releaseEffects[effect]}.`;
  if (kind === "started") return "**New graph.**";
  if (kind === "stopped") return "**Stops.**";
  if (kind === "unchanged") return "Keeps its pods.";
  const grows = after?.workloads.some(({ name, replicas }) =>
    before?.workloads.some((each) => each.name === name && each.replicas < replicas),
  );
  return `Scaled within its generation.${grows ? " Added pods take traffic before the gate." : ""}`;
}

function graphTable(graphs: GraphChange[]): string[] {
  const cell = (graph: GraphChange["before"]) =>
    graph ? `${graph.engine.userPrograms ? "" : `${graph.settings.topology}, `}${code(graph.generation)}` : "none";
  return table(
    ["Graph", "Before", "After", "What happens"],
    graphs.map((each) => [code(each.name), cell(each.before), cell(each.after), outcome(each)]),
  );
}

/** etcd and NATS never change in place. */
function newClusters(old: Plan, next: Plan): string[] {
  const replaced = (["etcd", "nats"] as const).filter(
    (part) => old.needs[part] && next.needs[part] && old[`${part}Name`] !== next[`${part}Name`],
  );
  return replaced.map(
    (part) =>
      `A new ${part === "nats" ? "NATS" : part} starts beside the old one. Graphs move to it by a release, and the old one is then deleted.`,
  );
}

export function findingsMarkdown({ findings }: Plan): string[] {
  return findings.length > 0 ? ["#### Findings", fenced("text", findings.map(formatFinding).join("\n\n"))] : [];
}

/** The sections of a summary. Either side may be absent, for a stack that is new or deleted. */
export function comparison(old: Side, next: Side): string[] {
  const graphs = graphChanges(old, next);
  const settings =
    old && next ? changedSettings({ ...old.settings, extends: 0 }, { ...next.settings, extends: 0 }) : [];
  if (old && next && settings.length === 0 && graphs.every(({ kind }) => kind === "unchanged")) return ["No change."];
  const losses = lossesOf(old, next, graphs, code);
  const value = (text: string | undefined) => (text === undefined ? "not set" : code(text));
  const rows = settings.map(({ path, before, after }) => [code(path), value(before), value(after)]);
  return [
    losses.length > 0 ? losses.map((loss) => `- ${loss}`).join("\n") : "Nothing will be down or lost.",
    ...(graphs.length > 0 ? [fenced("mermaid", mermaid(graphs))] : []),
    ...graphTable(graphs),
    ...(old && next ? newClusters(old, next) : []),
    ...cardsAndCost(old, next),
    ...table(["Setting", "Before", "After"], rows).map(
      (text) => `<details><summary>${plural(rows.length, "changed setting")}</summary>\n\n${text}\n\n</details>`,
    ),
  ];
}
