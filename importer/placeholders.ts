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
    let parent = copy;
    for (const step of path.slice(0, -1)) parent = (parent as Record<PropertyKey, unknown> | undefined)?.[step];
    const key = String(path.at(-1));
    if (!isTree(parent) || !isPlaceholder(parent[key])) continue;
    delete parent[key];
    note(`Left out ${path.join(".")}: it is a placeholder.`);
  }
  return copy;
}
