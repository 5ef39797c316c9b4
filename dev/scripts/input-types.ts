// The components' arguments as TypeScript, so that an editor shows each one's meaning and default.
import { helpFor, namedTypes, takesOutput } from "../../components/package/named-types.ts";
import { itemOf, type Node } from "../../plan/stack/json-schema.ts";

export function inputTypes(): string {
  const { types, nameOf, components } = namedTypes();

  function plainType(node: Node, isInput: boolean): string {
    const item = itemOf(node);
    const inner = (each: Node) => typeOf(each, isInput && !node.plain);
    if (node.enum) return node.enum.map((each) => JSON.stringify(each)).join(" | ");
    if (node.anyOf)
      return [...new Set(node.anyOf.map((each) => typeOf(each, isInput && node.secret === true)))].join(" | ");
    if (node.properties) return nameOf(node);
    if (item && node.passedOn) return "Record<string, Input<string>>";
    if (item) return node.items ? `Array<${inner(item)}>` : `Record<string, ${inner(item)}>`;
    return node.type === "integer" ? "number" : String(node.type ?? "unknown");
  }

  function typeOf(node: Node, isInput: boolean): string {
    if (node.part === "Cluster") return "NodeSource";
    const type = plainType(node, isInput);
    if (node.part) return `${type} | Part<"${node.part}">`;
    return isInput && takesOutput(node)
      ? `Input<${type}${node.passedOn && !itemOf(node) ? " | undefined" : ""}>`
      : type;
  }

  const declared = new Map<string, string[]>();
  function declare(name: string, { properties = {}, required = [] }: Node, about?: string): string {
    const isInput = !name.endsWith("Outputs");
    // An input's type requires nothing, as settings may be laid over one another.
    const members = Object.entries(properties).map(([key, node]) => {
      const help = helpFor({ ...node, enum: undefined }, isInput && required.includes(key));
      return `${help && `  /** ${help} */\n`}  ${key}${isInput || !required.includes(key) ? "?" : ""}: ${typeOf(node, isInput)};\n`;
    });
    const [base, inherited = []] =
      [...declared]
        .filter(([, its]) => its.length > 5 && its.every((each) => members.includes(each)))
        .sort(([, a], [, b]) => b.length - a.length)[0] ?? [];
    declared.set(name, members);
    const own = members.filter((each) => !inherited.includes(each)).join("");
    return `${about ? `/** ${about} */\n` : ""}export interface ${name}${base ? ` extends ${base}` : ""} {\n${own}}\n`;
  }

  return [
    `// Generated from settings/. Change that, and run: npm run generate
import type { Input } from "@pulumi/pulumi";
import type { NodeSource } from "../pools/node-source.ts";
import type { Part } from "./part.ts";\n`,
    ...[...types].map(([name, node]) => declare(name, node)),
    ...components.map(({ name, about, inputs }) => declare(`${name}Inputs`, inputs, about)),
  ].join("\n");
}
