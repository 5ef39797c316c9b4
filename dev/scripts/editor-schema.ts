import { type Node, settingsSchema } from "../../plan/stack/json-schema.ts";

/** A file that extends another may leave anything out, and `null` removes what that one sets. */
function asTyped({ required, scalar, standIn, plain, secret, part, ...node }: Node, removable: boolean): Node {
  const { type, pattern, anyOf, items, properties, additionalProperties, propertyNames } = node;
  const takesDigits = pattern !== undefined && new RegExp(pattern, "u").test("4");
  const others = [
    ...(scalar || takesDigits ? ["number"] : []),
    ...(scalar ? ["boolean"] : []),
    ...(removable ? ["null"] : []),
  ];
  return {
    ...node,
    ...(type && others.length > 0 && { type: [type, others].flat() }),
    ...(node.enum && removable && { enum: [...node.enum, null] }),
    ...(anyOf && { anyOf: anyOf.map((each) => asTyped(each, removable)) }),
    ...(items && { items: asTyped(items, false) }),
    ...(propertyNames && {
      propertyNames: { type: "string", pattern: propertyNames.pattern, enum: propertyNames.enum },
    }),
    ...(properties && {
      properties: Object.fromEntries(Object.entries(properties).map(([key, each]) => [key, asTyped(each, true)])),
    }),
    ...(additionalProperties && { additionalProperties: asTyped(additionalProperties, true) }),
  };
}

export const editorSchema = (): object => ({ title: "Tandem stack file", ...asTyped(settingsSchema(), false) });
