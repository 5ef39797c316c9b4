// Holds Kubernetes' own syntax, as a user wrote it, to Kubernetes' own schema.
import { podSchema } from "../../catalog/pod-schema.ts";
import { isTree, type Tree } from "../../settings/merge.ts";
import { suggestion } from "../../settings/nearest.ts";

export interface SchemaFault {
  keys: string[];
  message: string;
  /** A required field is absent, which is no fault in a patch: the pod may have it. */
  missing?: boolean;
}

const isText = (value: unknown) => typeof value === "string";
const quantity = /^[+-]?(\d+\.?\d*|\.\d+)([numkMGTPE]|[KMGTPE]i|[eE][+-]?\d+)?$/;

const scalars: Record<string, [accepts: (value: unknown) => boolean, wanted: string]> = {
  string: [isText, "text, in quotes if it looks like a number or a switch"],
  integer: [Number.isInteger, "a whole number, without quotes"],
  boolean: [(value) => typeof value === "boolean", "true or false, without quotes"],
  IntOrString: [(value) => isText(value) || Number.isInteger(value), "a whole number or a name"],
  Quantity: [
    (value) => (isText(value) || typeof value === "number") && quantity.test(String(value).trim()),
    "a quantity, as in 2, 500m or 8Gi",
  ],
};

/** Reads a row of the catalog, such as `name!:string value:string`, in which `!` marks a required field. */
function fieldsOf(type: string) {
  return (podSchema[type] ?? "").split(" ").map((field) => {
    const [name = "", fieldType = ""] = field.split(":");
    return { name: name.replace("!", ""), required: name.endsWith("!"), type: fieldType };
  });
}

const wrongType = (keys: string[], wanted: string): SchemaFault => ({
  keys,
  message: `Kubernetes would refuse this. Write ${wanted}.`,
});

function* objectFaults(value: Tree, type: string, keys: string[]): Iterable<SchemaFault> {
  const fields = fieldsOf(type);
  const fieldNames = fields.map(({ name }) => name);
  for (const [key, child] of Object.entries(value)) {
    const field = fields.find(({ name }) => name === key);
    if (field) yield* schemaFaults(child, field.type, [...keys, key]);
    else
      yield {
        keys: [...keys, key],
        message: `Kubernetes' ${type} has no field ${key}. ${suggestion(key, fieldNames)}`,
      };
  }
  for (const { name, required } of fields) {
    const isAbsent = value[name] === undefined || value[name] === null;
    if (required && isAbsent) yield { keys, message: `Kubernetes' ${type} needs ${name}. Add it.`, missing: true };
  }
}

function* itemFaults(collection: object, itemType: string, keys: string[]): Iterable<SchemaFault> {
  for (const [key, item] of Object.entries(collection)) yield* schemaFaults(item, itemType, [...keys, key]);
}

/** Kubernetes reads an empty text as the default choice. */
function* choiceFaults(value: unknown, choices: string[], keys: string[]): Iterable<SchemaFault> {
  if (isText(value) && (value === "" || choices.includes(value))) return;
  yield { keys, message: `Kubernetes has no such choice. ${suggestion(String(value), choices)}` };
}

/**
 * What the API server would refuse or drop in a value. Values are never echoed. A type is spelled as in the catalog:
 * `PodSpec`, `[Container` for a list, `{string` for a map, and `Always|Never|` for a choice.
 */
export function schemaFaults(value: unknown, type: string, keys: string[] = []): Iterable<SchemaFault> {
  if (value === undefined || value === null) return [];
  const scalar = scalars[type];
  if (scalar) {
    const [accepts, wanted] = scalar;
    return accepts(value) ? [] : [wrongType(keys, wanted)];
  }
  if (type.endsWith("|")) return choiceFaults(value, type.split("|").slice(0, -1), keys);
  if (type.startsWith("["))
    return Array.isArray(value) ? itemFaults(value, type.slice(1), keys) : [wrongType(keys, "a list")];
  if (type.startsWith("{")) return isTree(value) ? itemFaults(value, type.slice(1), keys) : [wrongType(keys, "a map")];
  if (!(type in podSchema)) return [];
  return isTree(value) ? objectFaults(value, type, keys) : [wrongType(keys, "a map")];
}
