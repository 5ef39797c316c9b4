import { realpathSync } from "node:fs";
import { basename, dirname, extname, isAbsolute, join } from "node:path";
import { type Finding, type Position, refusal } from "./finding.ts";
import { type Layer, pulumiStackOf, readPulumiFile, readStackFile } from "./layer.ts";
import { overlay, type Tree } from "./merge.ts";
import { loadModels, type ModelSource } from "./models.ts";
import { placeholdersIn } from "./placeholders.ts";
import { removeSecrets } from "./secrets.ts";
import type { Settings } from "./stack/schema.ts";
import { FileError, readTextFile } from "./text-file.ts";
import { validate } from "./validate.ts";

/** Everything that the planner needs, with all files read. */
export interface Spec {
  stack: string;
  /** The name of a component that is used alone. It may share its namespace, so this starts the names of what it makes. */
  owner?: string;
  /** With faulty values left out, where there are findings. */
  settings: Settings;
  /** What is on disk about each graph's model, by graph name. */
  models: Map<string, ModelSource>;
  /** The text of each `caFile`, by the setting that it is under. */
  authorities: Partial<Record<"httpProxy" | "s3", string>>;
  /** The entries of `tandem:secrets`, where they can be known. */
  secretNames?: string[];
  /** By entry, a version of each secret that `secretEnv` names. Only a deployment knows the values that these stand for. */
  secretVersions?: Record<string, string>;
  /** By graph, where the plan is read from a deployment's record, which knows better than a new plan would. */
  generations?: Record<string, string>;
  /** Present once a rehearsal's settings have taken the place of the real ones: what it leaves out, in sentences. */
  omissions?: string[];
  /** Pulumi adds config from an ESC environment, which a command cannot see. */
  hasUnseenConfig?: boolean;
  findings: Finding[];
  /** False where a file could not be read, so that the settings are not the user's. */
  complete: boolean;
  /** Where the value at a dotted path was written; or its nearest holder, where it was not. */
  locate(path: string): Position | undefined;
}

const beside = (file: string, path: string) =>
  isAbsolute(path) ? path : join(dirname(file), path.replaceAll("\\", "/"));
const readLayer = (file: string) => (pulumiStackOf(file) ? readPulumiFile(file) : readStackFile(file));
const notInherited = { protect: null, ttl: null };

/** A layer and all that it extends, topmost first. */
export function withBases(top: Layer): Layer[] {
  const layers = [top];
  const readFiles = new Set<string>();
  let layer = top;
  while (typeof layer.values?.extends === "string") {
    const base = readLayer(beside(layer.file, layer.values.extends));
    const place = { file: layer.file, line: layer.lines.get("extends") };
    // A file that cannot be opened is the fault of the line that names it.
    base.findings = base.findings.map((each) => (each.rule === "file" ? { ...each, path: "extends", ...place } : each));
    if (!base.values) return [...layers, base];

    const refuseBase = (rule: string, message: string): Layer[] => [
      ...layers,
      { ...base, values: undefined, findings: [refusal(rule, "extends", message, place)] },
    ];
    if (base.findings.length === 0 && Object.keys(base.values).length === 0) {
      const message = `${base.file} has no settings, so an up would remove all that it declared. Restore the file, or remove extends.`;
      return refuseBase("file", message);
    }
    const realPath = realpathSync(base.file);
    if (readFiles.has(realPath)) {
      const chain = layers.map(({ file }) => file).join(" > ");
      return refuseBase("extends-cycle", `These files extend each other: ${chain}. Remove one extends.`);
    }
    readFiles.add(realPath);
    layers.push(base);
    layer = base;
  }
  return layers;
}

export function loadLayer(top: Layer, stack: string): Spec {
  const layers = withBases(top);
  const locate = (path: string): Position | undefined => {
    const layer = layers.find(({ lines }) => lines.has(path));
    if (layer) return { file: layer.file, line: layer.lines.get(path) };
    if (path.includes(".")) return locate(path.slice(0, path.lastIndexOf(".")));
    return top.file ? { file: top.file, line: top.values && 1 } : undefined;
  };
  const complete = layers.every(({ values }) => values);
  const findings = layers.flatMap(({ file, lines, values = {}, findings: own, secretPaths }) => [
    ...own,
    ...removeSecrets(values, secretPaths).map((each) => ({
      ...each,
      ...(file && { file, line: lines.get(each.path) }),
    })),
  ]);
  const merged = layers.reduceRight<unknown>(
    (under, { values = {} }) => overlay(overlay(under, notInherited), values),
    {},
  );
  const { settings, findings: invalid } = validate(merged);
  const unfilled = placeholdersIn(merged);
  const isOfPlaceholder = ({ path }: Finding) => unfilled.some((each) => `${each.path}.`.startsWith(`${path}.`));
  findings.push(...unfilled, ...invalid.filter((each) => !isOfPlaceholder(each)));

  /** Reads the file that the setting at `path` names, relative to the file that holds the setting. */
  const readNamed = (path: string, named: string, largestBytes?: number): string | undefined => {
    try {
      return readTextFile(beside(layers.find(({ lines }) => lines.has(path))?.file ?? top.file, named), largestBytes);
    } catch (error) {
      if (!(error instanceof FileError)) throw error;
      findings.push(refusal("file", path, error.message));
      return undefined;
    }
  };
  const authorities: Spec["authorities"] = {};
  for (const key of ["httpProxy", "s3"] as const) {
    const file = settings[key]?.caFile;
    if (file) authorities[key] = readNamed(`${key}.caFile`, file);
  }
  const models = loadModels(settings, { folders: layers.map(({ file }) => dirname(file)), readNamed, findings });
  return { stack, settings, models, authorities, secretNames: top.secretNames, findings, complete, locate };
}

/** Reads a stack file or a `Pulumi.<stack>.yaml`. */
export function loadFile(file: string): Spec {
  const top = readLayer(file);
  const spec = loadLayer(top, pulumiStackOf(file) ?? basename(file, extname(file)));
  return { ...spec, hasUnseenConfig: top.hasEnvironment };
}

/** Takes settings from a program. Paths in them are relative to the working folder. */
export const loadValues = (values: object, stack: string, secretNames?: string[], secretPaths?: string[]): Spec =>
  loadLayer(
    { file: "", values: structuredClone(values) as Tree, lines: new Map(), secretNames, secretPaths, findings: [] },
    stack,
  );
