// Pulumi's schema of the package, from which it generates an SDK in each language.
import { basename } from "node:path";
import { itemOf, type Node } from "../../plan/stack/json-schema.ts";
import { helpFor, namedTypes, takesOutput } from "./named-types.ts";

export const packageName = "tandem";

export const tokenOf = (component: string): string =>
  `${packageName}:${component === "Cluster" ? "eks" : "index"}:${component}`;

const anything = { $ref: "pulumi.json#/Any" };

/** `folder` is the package's own. */
export function packageSchema(version: string, folder: string): object {
  const { types, nameOf, components } = namedTypes();

  // Only a component's own arguments take components: in a type they would make Python's modules import in a circle.
  function typeOf(node: Node, isInput: boolean, takesParts = false): object {
    // A plain argument takes no Output in any language.
    const plain = isInput && !takesOutput(node) ? { plain: true } : {};
    const part = takesParts && node.part && { $ref: `#/resources/${tokenOf(node.part)}`, ...plain };
    const inner = (each: Node) =>
      typeOf(node.plain ? { ...each, plain: true } : each, isInput && !takesOutput(node), takesParts);
    const item = itemOf(node);
    if (part)
      return node.properties ? { oneOf: [typeOf({ ...node, part: undefined }, isInput), part], ...plain } : part;
    // Python's SDK cannot send a list where the type is a union.
    if (node.anyOf?.some(({ items }) => items)) return anything;
    if (node.anyOf) return { oneOf: node.anyOf.map((each) => inner({ ...each, plain: true })), ...plain };
    if (node.properties) return { $ref: `#/types/${tokenOf(nameOf(node))}`, ...plain };
    if (item) return { type: node.type, [node.items ? "items" : "additionalProperties"]: inner(item), ...plain };
    return node.type ? { type: node.type, ...plain } : anything;
  }

  const propertiesOf = ({ properties = {}, required = [] }: Node, isInput: boolean, takesParts = false) =>
    Object.fromEntries(
      Object.entries(properties).map(([key, node]) => {
        const description = helpFor(node, isInput && required.includes(key));
        return [
          key,
          { ...typeOf(node, isInput, takesParts), description, secret: description.startsWith("Secret") || undefined },
        ];
      }),
    );

  return {
    name: packageName,
    // An SDK asks for the tag of its schema's version. A clone that Pulumi made has no tag, so Pulumi must give it its commit's.
    version: /^resource-.+-v\d/.test(basename(folder)) ? undefined : version,
    description: "Disaggregated LLM serving on Intel Gaudi and XPU cards",
    license: "Apache-2.0",
    types: Object.fromEntries(
      [...types].map(([name, node]) => {
        const isInput = !name.endsWith("Outputs");
        return [
          tokenOf(name),
          { type: "object", properties: propertiesOf(node, isInput), required: isInput ? undefined : node.required },
        ];
      }),
    ),
    resources: Object.fromEntries(
      components.map(({ name, about, inputs, outputs }) => [
        tokenOf(name),
        {
          isComponent: true,
          description: about,
          inputProperties: propertiesOf(inputs, true, true),
          properties: propertiesOf(outputs, false),
          required: outputs.required,
        },
      ]),
    ),
    language: { python: { respectSchemaVersion: true }, nodejs: { respectSchemaVersion: true } },
  };
}
