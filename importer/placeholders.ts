// Manifests that are templates, with `${NAME}` or `<name>` where a value belongs.
import type { z } from "zod";
import { isTree } from "../settings/merge.ts";
import type { Note } from "./notes.ts";

export const isPlaceholder = (value: unknown): boolean =>
  typeof value === "string" && /^(\$\{?\w+\}?|<[\w -]+>)$/.test(value);

export const fillIn = "The manifest is a template. Fill it in first, as envsubst does.";

/** A copy without the placeholders that stand where the schema wants a number, a map or a list. */
export function withoutPlaceholders(manifest: unknown, schema: z.ZodType, note: Note): unknown {
  const copy = structuredClone(manifest);
  for (const { path } of schema.safeParse(copy).error?.issues ?? []) {
    const holder = path
      .slice(0, -1)
      .reduce((each, key) => (each as Record<PropertyKey, unknown> | undefined)?.[key], copy);
    const key = String(path.at(-1));
    if (!isTree(holder) || !isPlaceholder(holder[key])) continue;
    delete holder[key];
    note(`Left out ${path.join(".")}: it is a placeholder.`);
  }
  return copy;
}
