// Kubernetes objects, from files that people wrote or that `kubectl get -o yaml` printed.
import { LineCounter, parseAllDocuments } from "yaml";
import * as z from "zod";
import { isTree } from "../settings/merge.ts";
import { UserError } from "../settings/user-error.ts";
import { withoutExcerpt } from "../settings/yaml-file.ts";
import type { Note } from "./notes.ts";
import { fillIn } from "./placeholders.ts";

const manifestSchema = z.looseObject({
  kind: z.string(),
  metadata: z.looseObject({ name: z.coerce.string().optional(), namespace: z.coerce.string().optional() }).prefault({}),
});
export type Manifest = z.output<typeof manifestSchema>;

/** Kubernetes reads null as absent. */
const withoutNulls = (value: unknown): unknown =>
  JSON.parse(JSON.stringify(value), (_, each: unknown) => each ?? undefined);

/** kubectl prints several objects as one List. */
function objectsIn(document: unknown): unknown[] {
  if (document === undefined) return [];
  return isTree(document) && Array.isArray(document.items) ? document.items.flatMap(objectsIn) : [document];
}

const remedies: [sign: RegExp, remedy: string][] = [
  [/\{\{[- .]/, "If this is a Helm template, render it first."],
  [/^ *\$\{\w+\}$/m, fillIn],
];

export function readManifests(text: string, file: string, note: Note): Manifest[] {
  const lineCounter = new LineCounter();
  const documents = parseAllDocuments(text, { lineCounter, merge: true, prettyErrors: false, logLevel: "silent" });
  const remedy = remedies.find(([sign]) => sign.test(text))?.[1] ?? "Check the YAML there.";
  return documents.flatMap((document) => {
    const place = (offset: number) => `${file}:${lineCounter.linePos(offset).line}`;
    for (const error of document.errors) {
      const where = place(error.pos[0]);
      if (error.code === "DUPLICATE_KEY") note(`${where} repeats a key, whose last value counts.`);
      else throw new UserError(`${where}: ${withoutExcerpt(error)}. ${remedy}`);
    }
    const start = place(document.contents?.range[0] ?? 0);
    let value: unknown;
    try {
      value = withoutNulls(document.toJS());
    } catch {
      throw new UserError(`${start}: This document's aliases cannot be expanded. Write their values out.`);
    }
    return objectsIn(value).flatMap((each) => {
      const manifest = manifestSchema.safeParse(each).data;
      if (!manifest) note(`${start} is left out: it is not a Kubernetes object.`);
      return manifest ?? [];
    });
  });
}
