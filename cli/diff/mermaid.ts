import type { GraphChange } from "../../plan/diff/graphs.ts";
import { type Stage, stagesOf } from "../../plan/graphs/describe.ts";
import { mermaidLabel } from "./escape.ts";

// Outlines only, which read on GitHub's light and dark pages alike.
const classes = [
  "classDef added stroke:#2da44e,stroke-width:3px",
  "classDef changed stroke:#d4a72c,stroke-width:3px",
  "classDef removed stroke:#cf222e,stroke-width:3px,stroke-dasharray:5",
];

const indent = (line: string) => `  ${line}`;

function stageNode(id: string, before: Stage | undefined, after: Stage | undefined): string {
  const name = (after ?? before)?.name ?? "";
  const box = (text: string) => `${id}[${mermaidLabel(name, text)}]`;
  const oldDetails = before?.details.join(" ");
  const newDetails = after?.details.join(" ");
  if (newDetails === undefined) return `${box(`removed, was ${oldDetails}`)}:::removed`;
  if (oldDetails === undefined) return `${box(`new, ${newDetails}`)}:::added`;
  if (oldDetails !== newDetails) return `${box(`${oldDetails} → ${newDetails}`)}:::changed`;
  return box(newDetails);
}

function subgraph({ name, before, after }: GraphChange, id: string): string[] {
  const oldStages = before ? stagesOf(before) : [];
  const newStages = after ? stagesOf(after) : [];
  const stageNames = [...new Set([...newStages, ...oldStages].map((stage) => stage.name))];
  const idOf = (stageName: string) => `${id}s${stageNames.indexOf(stageName)}`;

  const nodes = stageNames.map((stageName) => {
    const hasName = (stage: Stage) => stage.name === stageName;
    return stageNode(idOf(stageName), oldStages.find(hasName), newStages.find(hasName));
  });
  const requestPath = after ? newStages : oldStages;
  const edges = requestPath.flatMap((stage, index) => {
    const previous = requestPath[index - 1];
    if (!previous || !stage.receives) return [];
    const arrow = stage.receives === "KV" ? "== KV ==>" : "-->";
    return [`${idOf(previous.name)} ${arrow} ${idOf(stage.name)}`];
  });
  const model = (after ?? before)?.settings.model;
  const title = model ? `${name} - ${model}` : name;
  return [`subgraph ${id}[${mermaidLabel(title)}]`, ...["direction LR", ...nodes, ...edges].map(indent), "end"];
}

/** Draws the graphs after the change, and marks what differs. Ids are numbers, so that no name can be a keyword. */
export function mermaid(graphs: GraphChange[]): string {
  const subgraphs = graphs.flatMap((graph, index) => subgraph(graph, `g${index}`));
  return ["flowchart LR", ...[...subgraphs, ...classes].map(indent)].join("\n");
}
