// One source of settings: a stack file, or the `tandem:` keys of a Pulumi stack.
import { existsSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { type Finding, refusal } from "./finding.ts";
import { isTree, type Tree } from "./merge.ts";
import { howToSetSecret, isEncrypted, secretsNotAMap } from "./secrets.ts";
import { stackSchema } from "./stack/schema.ts";
import { readYamlFile, type YamlFile } from "./yaml-file.ts";

export interface Layer {
  file: string;
  /** Absent where the file could not be read. */
  values?: Tree;
  lines: Map<string, number>;
  /** The entries of `tandem:secrets`. Absent for a stack file, which cannot know them. */
  secretNames?: string[];
  /** The paths of values that Pulumi itself keeps secret. */
  secretPaths?: string[];
  /** It names an ESC environment, from which Pulumi takes more config. */
  hasEnvironment?: boolean;
  findings: Finding[];
}

const versionKeys = new Set(["dynamo", "gaudiSoftware", "version"]);
const kubernetesKeys = new Set(["pod", "readinessProbe", "livenessProbe"]);
const textKeys = new Set([
  "env",
  "args",
  "command",
  "revision",
  "servedName",
  "selector",
  "labels",
  "annotations",
  "tags",
  "nodes",
  "context",
  "expect",
]);

/** Whether a path passes through one of these settings. A graph's or a pool's name is no setting, whatever it resembles. */
function isInside(keys: string[], settings: Set<string>): boolean {
  const hasUsersName = keys[0] === "graphs" || keys[0] === "pools";
  const settingKeys = hasUsersName ? keys.toSpliced(1, 1) : keys;
  return settingKeys.some((key) => settings.has(key));
}

// At these paths, Kubernetes' own syntax takes text and refuses a number.
const kubernetesText = /\.((args|command)\.\d+|env\.\d+\.value|nodeSelector\..+)$/;

/** The name of the Pulumi stack whose config this file is. */
export const pulumiStackOf = (file: string): string | undefined => /^Pulumi\.(.+)\.ya?ml$/i.exec(basename(file))?.[1];

/** The names that a Pulumi stack's config file may have. */
export const pulumiFilesOf = (stack: string): string[] => [`Pulumi.${stack}.yaml`, `Pulumi.${stack}.yml`];

function asLayer(file: string, { value, lines, findings }: YamlFile): Layer {
  if (value !== undefined && !isTree(value)) {
    const message = "This file is not a map of settings. Start it with a key such as graphs:.";
    findings.push(refusal("type", "", message, { file, line: 1 }));
  }
  return { file, values: isTree(value) ? value : undefined, lines, findings };
}

export function readStackFile(file: string): Layer {
  // The schema reads numbers from text, so text loses nothing, and 1.10 stays 1.10.
  const yaml = readYamlFile(file, ({ keys, value, typed }) => {
    if (isInside(keys, kubernetesKeys)) return kubernetesText.test(keys.join(".")) ? typed : value;
    const isVersion = versionKeys.has(keys.at(-1) ?? "");
    const losesCharacters = String(value) !== typed;
    return isVersion || losesCharacters ? typed : value;
  });
  return asLayer(file, yaml);
}

/** Pulumi takes a map or a list as JSON in a string too, and hands every one to a program in that form. */
export function decodeConfig(value: unknown): unknown {
  try {
    return typeof value === "string" && /^[[{]/.test(value) ? JSON.parse(value) : value;
  } catch {
    return value;
  }
}

export interface Project {
  file: string;
  name?: string;
  main?: string;
  /** The values that it gives every stack, by their keys. */
  config: Tree;
}

/** The Pulumi project in a folder, if there is one. */
export function readProject(folder: string): Project | undefined {
  const file = ["Pulumi.yaml", "Pulumi.yml"].map((name) => join(folder, name)).find((path) => existsSync(path));
  if (!file) return undefined;
  const { value } = readYamlFile(file, ({ keys, value, typed }) => (keys[0] === "config" ? value : typed));
  const { name, main, config } = isTree(value) ? value : ({} as Tree);
  const text = (each: unknown) => (typeof each === "string" ? each : undefined);
  // A map there declares a key, and holds its value under one of these two names.
  const entries = Object.entries(isTree(config) ? config : {})
    .map(([key, given]) => [key, isTree(given) ? (given.value ?? given.default) : given])
    .filter(([, given]) => given !== undefined);
  return { file, name: text(name), main: text(main), config: Object.fromEntries(entries) as Tree };
}

const isSetting = (key: string) => key === "secrets" || Object.hasOwn(stackSchema.shape, key);

/**
 * Pulumi gives a key with no prefix to the project. Unless that is named tandem, such a setting would go unread, and
 * an `up` would delete what it declares.
 */
export function unprefixedSetting(key: string, project: string): Finding[] {
  const bare = key.startsWith(`${project}:`) ? key.slice(project.length + 1) : key;
  if (project === "tandem" || !isSetting(bare)) return [];
  const message = `Pulumi gives this key to the project ${project}, and Tandem would not see it. Write tandem:${bare}.`;
  return [refusal("unknown-key", bare, message)];
}

/**
 * The setting that a key of Pulumi's config stands for. A setting that lacks its prefix is refused, and yet it is read,
 * because `protect` must stop `reap` however it is written.
 */
function settingNameOf(configKey: string, project: string): string | undefined {
  if (configKey.includes(":")) return /^tandem:([^:]+)$/.exec(configKey)?.[1];
  return project === "tandem" || isSetting(configKey) ? configKey : undefined;
}

/** The lines of a Pulumi stack's file by the paths of settings: `config.tandem:graphs.chat` becomes `graphs.chat`. */
function settingLines(fileLines: Map<string, number>): Map<string, number> {
  const lines = new Map<string, number>();
  for (const [path, line] of fileLines) {
    const settingPath = /^config\.(?:tandem:)?([^:.]+(\..*)?)$/.exec(path)?.[1];
    if (settingPath) lines.set(settingPath, line);
  }
  return lines;
}

const configOf = ({ values }: Layer): Tree => (isTree(values?.config) ? values.config : {});

/** Refuses settings that Pulumi would never hand to Tandem: those outside `config`, and those with no prefix. */
function misplacedSettings(wholeFile: Layer, project: string): Finding[] {
  const { file, lines, values = {} } = wholeFile;
  const findings: Finding[] = [];
  for (const key of Object.keys(values)) {
    if (!key.startsWith("tandem:") && key !== "graphs") continue;
    const message = "Pulumi reads settings only under config:. Move this there.";
    findings.push(refusal("unknown-key", key, message, { file, line: lines.get(key) }));
  }
  for (const key of Object.keys(configOf(wholeFile))) {
    const line = lines.get(`config.${key}`);
    findings.push(...unprefixedSetting(key, project).map((finding) => ({ ...finding, file, line })));
  }
  return findings;
}

function readSecretNames(secrets: unknown): { names?: string[]; findings: Finding[] } {
  // A whole map that was encrypted as one value hides its names.
  if (isEncrypted(secrets)) return { findings: [] };
  if (!isTree(secrets)) return { names: [], findings: secrets ? [refusal("type", "secrets", secretsNotAMap)] : [] };
  const names = Object.keys(secrets);
  const findings = names
    .filter((name) => !isEncrypted(secrets[name]))
    .map((name) =>
      refusal("plain-secret", `secrets.${name}`, `This secret is not encrypted. Run: ${howToSetSecret(name)}`),
    );
  return { names, findings };
}

export function readPulumiFile(file: string): Layer {
  const { name: project = "tandem", config: ofProject } = readProject(dirname(file)) ?? {};
  const unquotedTexts: Finding[] = [];
  const yaml = readYamlFile(file, ({ keys: [section, configKey = "", ...innerKeys], value, typed }) => {
    const setting = section === "config" ? settingNameOf(configKey, project) : undefined;
    if (!setting || String(value) === typed) return value;
    const keys = [setting, ...innerKeys];
    if (isInside(keys, textKeys)) {
      unquotedTexts.push(refusal("type", keys.join("."), `Pulumi reads ${typed} as ${value}. Quote it: "${typed}".`));
    }
    return value;
  });
  const wholeFile = asLayer(file, yaml);

  const settingEntries = [...Object.entries(ofProject ?? {}), ...Object.entries(configOf(wholeFile))].flatMap(
    ([key, value]) => {
      const setting = settingNameOf(key, project);
      return setting ? [[setting, decodeConfig(value)]] : [];
    },
  );
  const { secrets, ...values }: Tree = Object.fromEntries(settingEntries);
  const { names: secretNames, findings: secretFindings } = readSecretNames(secrets);

  const lines = settingLines(wholeFile.lines);
  const located = (finding: Finding) => ({ ...finding, file, line: lines.get(finding.path) });
  const findings = [
    ...wholeFile.findings.map((finding) => ({ ...finding, path: finding.path.replace(/^config\.(tandem:)?/, "") })),
    ...unquotedTexts.map(located),
    ...misplacedSettings(wholeFile, project),
    ...secretFindings.map(located),
  ];
  return {
    file,
    values: wholeFile.values && values,
    lines,
    findings,
    secretNames,
    hasEnvironment: Boolean(wholeFile.values?.environment),
  };
}
