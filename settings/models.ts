// What a stack's own files say about its models: a `modelConfig`, or a file that `tandem pin` wrote.
import { existsSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import * as z from "zod";
import { type Finding, refusal } from "./finding.ts";
import { isTree, type Tree } from "./merge.ts";
import type { Settings } from "./stack/schema.ts";
import { FileError, readTextFile } from "./text-file.ts";
import { type ModelFiles, placeOf, withoutScheme } from "./weights.ts";

export interface ModelSource {
  config?: Tree;
  /** The exact size of the checkpoint. */
  weightBytes?: number;
  revision?: string;
  /** For a model in an S3 store, and for one in an image. */
  files?: ModelFiles;
  imageDigest?: string;
  /** The model that its card on the Hub says it was made from. */
  baseModel?: string;
  /** The graph's `swapModels` that are pinned, by id. */
  swapped?: Map<string, ModelSource>;
}

// A mixed-precision checkpoint names the format of every matrix, which takes several MiB.
export const largestConfig = 32 * 2 ** 20;

const pinSchema = z.object({
  version: z.literal(1),
  model: z.string(),
  revision: z
    .string()
    .regex(/^[0-9a-f]{40}$/)
    .optional(),
  files: z.record(z.string(), z.tuple([z.number(), z.string()])).optional(),
  imageDigest: z
    .string()
    .regex(/^sha256:[0-9a-f]{64}$/)
    .optional(),
  weightBytes: z.number().positive().optional(),
  baseModel: z.string().optional(),
  config: z.record(z.string(), z.unknown()),
});
export type Pin = z.output<typeof pinSchema>;

export function pinFile(folder: string, model: string): string {
  const place = placeOf(model);
  if (place === "hub") return join(folder, "models", `${model}.json`);
  // The name must be one that every file system takes, and no id on the Hub starts with @.
  return join(folder, "models", `@${place}`, `${encodeURIComponent(withoutScheme(model))}.json`);
}

/** The Pulumi project that a folder belongs to; or the folder itself, outside any. */
export function projectOf(folder: string): string {
  for (let above = resolve(folder); ; above = dirname(above)) {
    if (existsSync(join(above, "Pulumi.yaml"))) return above;
    if (above === dirname(above)) return folder;
  }
}

/** Python writes Infinity and NaN into configs, and JSON has neither. */
export function parseModelConfig(text: string): Tree | undefined {
  try {
    const value: unknown = JSON.parse(text.replace(/([:,[]\s*)(?:-?Infinity|NaN)(?=\s*[,\]}])/g, "$1null"));
    return isTree(value) ? value : undefined;
  } catch {
    return undefined;
  }
}

function readPin(file: string, model: string): Pin {
  const saved = parseModelConfig(readTextFile(file, largestConfig));
  const pin = pinSchema.safeParse(saved).data;
  if (pin && (pin.revision || placeOf(model) !== "hub")) return pin;
  throw new FileError(
    Number(saved?.version) > 1
      ? `${file} was written by a newer Tandem. Update Tandem, or run: tandem pin ${model}`
      : `${file} is not a pinned model. Remove it, or run: tandem pin ${model}`,
  );
}

interface Files {
  /** The folders of the stack's files, topmost first. */
  folders: string[];
  readNamed(path: string, named: string, largestBytes: number): string | undefined;
  findings: Finding[];
}

export function loadModels(settings: Settings, { folders, readNamed, findings }: Files): Map<string, ModelSource> {
  const places = folders.flatMap((folder) => [folder, projectOf(folder)]);

  function pinned(path: string, model: string | undefined): ModelSource {
    if (!model) return {};
    const file = places.map((folder) => pinFile(folder, model)).find(existsSync);
    try {
      return file ? readPin(file, model) : {};
    } catch (error) {
      if (!(error instanceof FileError)) throw error;
      findings.push(refusal("file", path, error.message));
      return {};
    }
  }

  function named(path: string, file: string | undefined): Tree | undefined {
    const text = file === undefined ? undefined : readNamed(path, file, largestConfig);
    const config = text === undefined ? undefined : parseModelConfig(text);
    if (text !== undefined && !config)
      findings.push(refusal("file", path, `${file} is not a JSON object. Name the model's config.json.`));
    return config;
  }

  return new Map(
    Object.entries(settings.graphs).map(([name, { model, modelConfig, swapModels }]) => {
      const path = `graphs.${name}`;
      const pin = pinned(`${path}.model`, model);
      const config = named(`${path}.modelConfig`, modelConfig);
      const swapped = new Map(
        Object.entries(swapModels).map(([alias, id]) => [id, pinned(`${path}.swapModels.${alias}`, id)]),
      );
      return [name, { ...pin, ...(config && { config, weightBytes: undefined }), swapped }];
    }),
  );
}
