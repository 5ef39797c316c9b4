// Kubernetes objects, from files that people wrote or that `kubectl get -o yaml` printed.
import { LineCounter, parseAllDocuments } from "yaml";
import * as z from "zod";
import { isTree } from "../settings/merge.ts";
import { UserError } from "../settings/user-error.ts";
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

const unlisted = (value: unknown): unknown[] =>
  isTree(value) && Array.isArray(value.items) ? value.items.flatMap(unlisted) : [value];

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
    for (const { code, message, pos } of document.errors) {
      if (code === "DUPLICATE_KEY") note(`${place(pos[0])} repeats a key, whose last value counts.`);
      // The parser's message can quote the line, and the line can hold a secret.
      else throw new UserError(`${place(pos[0])}: ${message.split(/: |\n/)[0]}. ${remedy}`);
    }
    const start = place(document.contents?.range[0] ?? 0);
    let value: unknown;
    try {
      value = withoutNulls(document.toJS());
    } catch {
      throw new UserError(`${start}: This document's aliases cannot be expanded. Write their values out.`);
    }
    return (value === undefined ? [] : unlisted(value)).flatMap((each) => {
      const manifest = manifestSchema.safeParse(each).data;
      if (!manifest) note(`${start} is left out: it is not a Kubernetes object.`);
      return manifest ?? [];
    });
  });
}
