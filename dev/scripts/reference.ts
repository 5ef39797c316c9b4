// The manual's pages of settings and rules.
import { markdownTable } from "../../cli/table.ts";
import { rules, stateRules } from "../../plan/rules/index.ts";
import { type Node, settingsSchema } from "../../plan/stack/json-schema.ts";
import { engineSettings } from "../../settings/graphs/role.ts";
import { roleNames } from "../../settings/graphs/topology.ts";

const origin = (source: string) => `<!-- Generated from ${source}. Change that, and run: npm run generate -->`;

const kinds: Record<string, string> = { string: "text", integer: "whole number", boolean: "true or false" };

function kindOf({ type = "any", anyOf, items, enum: choices }: Node): string {
  if (choices) return choices.map((each) => `\`${String(each)}\``).join(", ");
  if (anyOf) return [...new Set(anyOf.map(kindOf))].join(", or ");
  if (items) return "list";
  return type === "object" ? "map" : (kinds[String(type)] ?? String(type));
}

function defaultCell(node: Node, isRequired: boolean): string {
  if (node.default === undefined) return isRequired && !node.properties ? "required" : "";
  const text = JSON.stringify(node.default).replaceAll('"', "");
  return ["", "[]", "{}"].includes(text) ? "" : `\`${text}\``;
}

/** The schema of what a setting holds, and what stands between the two in a path. */
function contentOf(node: Node): { content: Node; separator: string } {
  if (node.additionalProperties) return { content: node.additionalProperties, separator: ".NAME." };
  if (node.items) return { content: node.items, separator: "[]." };
  return { content: node, separator: "." };
}

/** A row for each setting and for those inside it. The settings at the paths in `leaves` have sections of their own. */
function rowsOf({ properties = {}, required = [] }: Node, leaves: readonly string[], prefix = ""): string[][] {
  return Object.entries(properties).flatMap(([key, node]) => {
    const path = prefix + key;
    const row = [`\`${path}\``, kindOf(node), defaultCell(node, required.includes(key)), node.description ?? ""];
    if (leaves.includes(path)) return [row];
    const { content, separator } = contentOf(node);
    return [row, ...rowsOf(content, leaves, path + separator)];
  });
}

function section(title: string, introduction: string, node: Node = {}, leaves: readonly string[] = []): string {
  const table = markdownTable(["Setting", "Value", "Default", "Meaning"], rowsOf(node, leaves));
  return `## ${title}\n\n${introduction}\n\n${table}`;
}

const entryOf = (node: Node | undefined): Node => node?.additionalProperties || {};
const keeping = (node: Node, keep: (key: string) => boolean): Node => ({
  ...node,
  properties: Object.fromEntries(Object.entries(node.properties ?? {}).filter(([key]) => keep(key))),
});

export function settingsPage(): string {
  const stack = settingsSchema();
  const graph = entryOf(stack.properties?.graphs);
  const sections = [
    section("Stack", "At the top of the file.", stack, ["pools", "graphs", "cluster.eks"]),
    section("Pool", "Under `pools.NAME`.", entryOf(stack.properties?.pools)),
    section(
      "Graph",
      "Under `graphs.NAME`.",
      keeping(graph, (key) => !(key in engineSettings)),
      [...roleNames, "components"],
    ),
    section(
      "Engine",
      `Under \`graphs.NAME\` for every role, or under one of ${roleNames.map((role) => `\`${role}\``).join(", ")} there.`,
      graph.properties?.worker,
    ),
    section(
      "Component",
      "Under `graphs.NAME.components.NAME`, with `engine: custom`.",
      entryOf(graph.properties?.components),
    ),
    section("EKS", "Under `cluster.eks`.", stack.properties?.cluster?.properties?.eks),
  ];
  return `# Settings

${origin("settings/")}

A stack file holds these keys. In \`Pulumi.STACK.yaml\` each top-level key goes under \`config:\` with \`tandem:\` before it, as
in \`tandem:graphs\`. Over a file that \`extends\` names, maps merge, lists and scalars replace, and \`null\` removes.

An editor with the YAML language server completes and checks a stack file that starts with this line, where the path
leads to the package's \`stack.schema.json\`:

\`\`\`text
# yaml-language-server: $schema=../stack.schema.json
\`\`\`

${sections.join("\n\n")}
`;
}

export function rulesPage(): string {
  const rows = [
    ...rules.map(({ id, about, firm }) => [`\`${id}\``, about, firm ? "no" : "yes"]),
    ...Object.entries(stateRules).map(([id, about]) => [`\`${id}\``, `${about} Only Pulumi can check it.`, "yes"]),
  ];
  return `# Rules

${origin("the rules that plan/rules/index.ts lists")}

\`tandem plan\` and \`pulumi preview\` apply these rules. An error stops the preview, and a warning does not. To waive a rule
for the whole stack, list its id in \`allow\`. A finding whose id is not here, such as \`syntax\`, \`type\` or \`unknown-key\`,
cannot be waived.

${markdownTable(
  ["Id", "What it finds", "Can be waived"],
  rows.sort(([a = ""], [b = ""]) => (a < b ? -1 : 1)),
)}
`;
}
