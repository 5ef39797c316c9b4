import { z } from "zod";
import { stackSchema } from "../../spec/stack/schema.ts";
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
  anyOf?: Node[];
  items?: Node;
  properties?: Record<string, Node>;
  required?: string[];
  additionalProperties?: Node | false;
}

/** Settings after validation, which is the side that has the defaults. The planner adds the names of its engines. */
export const settingsSchema = (schema: z.ZodType = stackSchema): Node =>
  JSON.parse(JSON.stringify(z.toJSONSchema(schema, { target: "draft-7" })), (_, node: Node | null) =>
    node?.engineName
      ? { default: engineFor.default.name, description: node.description, type: "string", enum: engineNames }
      : node,
  ) as Node;
