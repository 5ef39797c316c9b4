// Every map of settings in the components' arguments, with a name. TypeScript and Pulumi's schema both need one.
import { itemOf, type Node, settingsSchema, standInOf } from "../../plan/stack/json-schema.ts";
import { components } from "../../settings/components.ts";

export const takesOutput = (node: Node): boolean =>
  Boolean(node.secret ?? node.passedOn) || standInOf(node) !== undefined;

/** A setting's meaning, with its default and its choices. */
export function helpFor(node: Node, required: boolean): string {
  const defaultText = JSON.stringify(node.default)?.replace(/^(\[\]|\{\})$/, "");
  return [
    node.description,
    node.enum && `One of: ${node.enum.join(", ")}.`,
    node.secret && "An Output here is the secret itself.",
    defaultText && !node.properties && `Default: \`${defaultText}\`.`,
    required && node.default === undefined && !node.properties && "Required.",
  ]
    .filter(Boolean)
    .join(" ");
}

const capitalized = (key: string) => key.replace(/^./, (first) => first.toUpperCase());
const roles = /^(encode|prefill|decode|worker)$/;

export interface NamedTypes {
  /** Each type comes after the types of its fields. */
  types: Map<string, Node>;
  nameOf(node: Node): string;
  components: { name: string; about: string; inputs: Node; outputs: Node }[];
}

export function namedTypes(): NamedTypes {
  const types = new Map<string, Node>();
  const names = new Map<string, string>();
  const shapeOf = ({ properties }: Node) => JSON.stringify(properties);
  function visit(node: Node, key: string, holder: string): void {
    for (const each of node.anyOf ?? []) visit(each, node.secret ? "secretKey" : key, holder);
    const item = itemOf(node);
    if (item) visit(item, key === "schedule" ? "period" : key.replace(/s$/, ""), holder);
    if (!node.properties || names.has(shapeOf(node))) return;
    for (const [name, inner] of Object.entries(node.properties)) visit(inner, roles.test(name) ? "role" : name, key);
    const name = node.title ?? `${key === "existing" ? `Existing${capitalized(holder)}` : capitalized(key)}Settings`;
    if (types.has(name)) throw new Error(`Two maps of settings would be ${name}. Give one a title in the schema.`);
    names.set(shapeOf(node), name);
    types.set(name, node);
  }
  const all = Object.entries(components).map(([name, { about, inputs, outputs }]) => ({
    name,
    about,
    inputs: settingsSchema(inputs),
    outputs: settingsSchema(outputs),
  }));
  for (const { properties = {} } of all.flatMap(({ inputs, outputs }) => [inputs, outputs]))
    for (const [name, node] of Object.entries(properties)) visit(node, roles.test(name) ? "role" : name, "");
  return { types, nameOf: (node) => names.get(shapeOf(node)) ?? "", components: all };
}
