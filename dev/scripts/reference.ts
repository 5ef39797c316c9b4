// The manual's pages of settings and rules.
import { rules, stateRules } from "../../plan/rules/index.ts";
import { type Node, settingsSchema } from "../../plan/stack/json-schema.ts";
import { engineSettings } from "../../settings/graphs/role.ts";
import { roleNames } from "../../settings/graphs/topology.ts";

const origin = (source: string) => `<!-- Generated from ${source}. Change that, and run: npm run generate -->`;

const table = (head: string[], rows: string[][]) =>
  [head, head.map(() => "---"), ...rows]
    .map((row) => `| ${row.map((cell) => cell.replaceAll("|", "\\|")).join(" | ")} |`)
    .join("\n");

const kinds: Record<string, string> = { string: "text", integer: "whole number", boolean: "true or false" };

function kindOf({ type = "any", anyOf, items, enum: choices }: Node): string {
  if (choices) return choices.map((each) => `\`${String(each)}\``).join(", ");
  if (anyOf) return [...new Set(anyOf.map(kindOf))].join(", or ");
  if (items) return "list";
  return type === "object" ? "map" : (kinds[String(type)] ?? String(type));
}

/** A row for each setting, and for those inside it unless it `ends` there. */
function rowsOf({ properties = {}, required = [] }: Node, ends: (key: string) => boolean, prefix = ""): string[][] {
  return Object.entries(properties).flatMap(([key, node]) => {
    const plain = node.default !== undefined && JSON.stringify(node.default).replace(/"|^(\[\]|\{\})$/g, "");
    const needed = required.includes(key) && node.default === undefined && !node.properties;
    const row = [
      `\`${prefix}${key}\``,
      kindOf(node),
      needed ? "required" : plain ? `\`${plain}\`` : "",
      node.description ?? "",
    ];
    const [inner, step] = node.additionalProperties
      ? [node.additionalProperties, ".NAME."]
      : node.items
        ? [node.items, "[]."]
        : [node, "."];
    return [row, ...(ends(prefix + key) ? [] : rowsOf(inner, ends, prefix + key + step))];
  });
}

const entryOf = (node: Node | undefined): Node => node?.additionalProperties || {};
const keeping = (node: Node, keep: (key: string) => boolean): Node => ({
  ...node,
  properties: Object.fromEntries(Object.entries(node.properties ?? {}).filter(([key]) => keep(key))),
});

export function settingsPage(): string {
  const stack = settingsSchema();
  const graph = entryOf(stack.properties?.graphs);
  const section = (title: string, lead: string, node: Node | undefined, ends: readonly string[] = []) =>
    `## ${title}\n\n${lead}\n\n${table(
      ["Setting", "Value", "Default", "Meaning"],
      rowsOf(node ?? {}, (key) => ends.includes(key)),
    )}`;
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

${table(
  ["Id", "What it finds", "Can be waived"],
  rows.sort(([a = ""], [b = ""]) => (a < b ? -1 : 1)),
)}
`;
}
