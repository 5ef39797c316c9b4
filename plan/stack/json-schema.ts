import * as z from "zod";
import { stackSchema } from "../../settings/stack/schema.ts";
import { engineFor, engineNames } from "../engines/index.ts";

/** The part of JSON Schema that the settings use. */
export interface Node {
  type?: string | string[];
  description?: string;
  default?: unknown;
  enum?: unknown[];
  pattern?: string;
  /** Text that YAML may read as a number or a boolean. */
  scalar?: boolean;
  engineName?: boolean;
  title?: string;
  minItems?: number;
  /** What stands for an Output here while it is unknown. */
  standIn?: unknown;
  /** It takes no Output, although its kind of value does. */
  plain?: boolean;
  /** It names a secret, and an Output here is the secret itself. */
  secret?: boolean;
  /** It takes any Output, as the plan never reads it. */
  passedOn?: boolean;
  /** The component that may stand here. */
  part?: string;
  anyOf?: Node[];
  items?: Node;
  properties?: Record<string, Node>;
  propertyNames?: Node;
  required?: string[];
  additionalProperties?: Node | false;
}

/** `settings/` cannot know the engines, so it only marks the place where their names belong. */
function withEngineNames(_key: string, node: Node | null): Node | null {
  if (!node?.engineName) return node;
  return { default: engineFor.default.name, description: node.description, type: "string", enum: engineNames };
}

/** The JSON Schema of settings after validation, which is the side that has the defaults. */
export function settingsSchema(schema: z.ZodType = stackSchema): Node {
  const json = JSON.stringify(z.toJSONSchema(schema, { target: "draft-7" }));
  return JSON.parse(json, withEngineNames) as Node;
}

/** The node of a map's values, or of a list's items. */
export const itemOf = ({ items, additionalProperties }: Node): Node | undefined =>
  items ?? (additionalProperties || undefined);

/** What the plan takes for an Output that is not known yet; nothing where no Output may stand. */
export function standInOf(node: Node): unknown {
  if (node.plain) return undefined;
  if (node.standIn !== undefined) return node.standIn;
  const item = itemOf(node);
  const itemStandIn = item && standInOf(item);
  if (itemStandIn === undefined) return undefined;
  return node.items ? Array(node.minItems ?? 0).fill(itemStandIn) : {};
}
