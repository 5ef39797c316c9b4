import type { GraphChange } from "../../plan/diff/graphs.ts";
import { type Stage, stagesOf } from "../../plan/graphs/describe.ts";
import { mermaidLabel } from "./escape.ts";

// Outlines only, which read on GitHub's light and dark pages alike.
const classes = [
  "classDef added stroke:#2da44e,stroke-width:3px",
  "classDef changed stroke:#d4a72c,stroke-width:3px",
  "classDef removed stroke:#cf222e,stroke-width:3px,stroke-dasharray:5",
];

function node(id: string, before: Stage | undefined, after: Stage | undefined): string {
  const [was, is] = [before?.details.join(" "), after?.details.join(" ")];
  const name = (after ?? before)?.name ?? "";
  if (is === undefined) return `${id}[${mermaidLabel(name, `removed, was ${was}`)}]:::removed`;
  if (was === undefined) return `${id}[${mermaidLabel(name, `new, ${is}`)}]:::added`;
  return was === is ? `${id}[${mermaidLabel(name, is)}]` : `${id}[${mermaidLabel(name, `${was} → ${is}`)}]:::changed`;
}

function subgraph({ name, before, after }: GraphChange, id: string): string[] {
  const [was = [], is = []] = [before, after].map((graph) => (graph ? stagesOf(graph) : []));
  const names = [...new Set([...is, ...was].map((stage) => stage.name))];
  const idOf = (stage: string) => `${id}s${names.indexOf(stage)}`;
  const named = (stages: Stage[], stage: string) => stages.find((each) => each.name === stage);
  const path = after ? is : was;
  const edges = path.flatMap(({ name: stage, receives }, index) => {
    const from = path[index - 1];
    return from && receives ? [`${idOf(from.name)} ${receives === "KV" ? "== KV ==>" : "-->"} ${idOf(stage)}`] : [];
  });
  const title = [name, (after ?? before)?.settings.model ?? []].flat().join(" - ");
  const body = [
    "direction LR",
    ...names.map((stage) => node(idOf(stage), named(was, stage), named(is, stage))),
    ...edges,
  ];
  return [`subgraph ${id}[${mermaidLabel(title)}]`, ...body.map((line) => `  ${line}`), "end"];
}

/** The graphs after the change, with what differs marked. Ids are numbers, so that no name can be a keyword. */
export const mermaid = (graphs: GraphChange[]): string =>
  [
    "flowchart LR",
    ...[...graphs.flatMap((graph, index) => subgraph(graph, `g${index}`)), ...classes].map((line) => `  ${line}`),
  ].join("\n");
