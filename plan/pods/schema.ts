// Holds Kubernetes' own syntax, as a user wrote it, to Kubernetes' own schema.
import { podSchema } from "../../catalog/pod-schema.ts";
import { isTree } from "../../settings/merge.ts";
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

const fieldsOf = (type: string) =>
  (podSchema[type] ?? "").split(" ").map((field) => {
    const [name = "", kind = ""] = field.split(":");
    return { name: name.replace("!", ""), required: name.endsWith("!"), type: kind };
  });

/** What the API server would refuse or drop in a value of a type, such as `PodSpec`. Values are never echoed. */
export function* schemaFaults(value: unknown, type: string, keys: string[] = []): Iterable<SchemaFault> {
  const wants = (what: string) => ({ keys, message: `Kubernetes would refuse this. Write ${what}.` });
  const [accepts, wanted = ""] = scalars[type] ?? [];
  if (value === undefined || value === null) return;
  if (accepts) {
    if (!accepts(value)) yield wants(wanted);
  } else if (type.endsWith("|")) {
    const choices = type.split("|");
    if (!isText(value) || !choices.includes(value))
      yield { keys, message: `Kubernetes has no such choice. ${suggestion(String(value), choices.slice(0, -1))}` };
  } else if (type.startsWith("[") || type.startsWith("{")) {
    const list = type.startsWith("[");
    if (!(list ? Array.isArray(value) : isTree(value))) return yield wants(list ? "a list" : "a map");
    for (const [key, each] of Object.entries(value)) yield* schemaFaults(each, type.slice(1), [...keys, key]);
  } else if (type in podSchema) {
    if (!isTree(value)) return yield wants("a map");
    const fields = fieldsOf(type);
    for (const [key, each] of Object.entries(value)) {
      const field = fields.find(({ name }) => name === key);
      const remedy = () =>
        suggestion(
          key,
          fields.map(({ name }) => name),
        );
      if (field) yield* schemaFaults(each, field.type, [...keys, key]);
      else yield { keys: [...keys, key], message: `Kubernetes' ${type} has no field ${key}. ${remedy()}` };
    }
    for (const { name } of fields.filter(({ name, required }) => required && (value[name] ?? null) === null))
      yield { keys, message: `Kubernetes' ${type} needs ${name}. Add it.`, missing: true };
  }
}
