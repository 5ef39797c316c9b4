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
/** The second key under `graphs` and `pools` is the user's own name, whatever setting it resembles. */
const within = ([top = "", ...rest]: string[], names: Set<string>) =>
  [top, ...rest.slice(top === "graphs" || top === "pools" ? 1 : 0)].some((key) => names.has(key));
// Where Kubernetes' own syntax takes text, and refuses a number.
const kubernetesText = /\.((args|command)\.\d+|env\.\d+\.value|nodeSelector\..+)$/;

/** The name of the Pulumi stack whose config this file is. */
export const pulumiStackOf = (file: string): string | undefined => /^Pulumi\.(.+)\.ya?ml$/i.exec(basename(file))?.[1];

/** The names that a Pulumi stack's config file may have. */
export const pulumiFilesOf = (stack: string): string[] => [`Pulumi.${stack}.yaml`, `Pulumi.${stack}.yml`];

function asLayer(file: string, { value, lines, findings }: YamlFile): Layer {
  if (value !== undefined && !isTree(value)) {
    findings.push(
      refusal("type", "", "This file is not a map of settings. Start it with a key such as graphs:.", {
        file,
        line: 1,
      }),
    );
  }
  return { file, values: isTree(value) ? value : undefined, lines, findings };
}

export function readStackFile(file: string): Layer {
  // The schema reads numbers from text, so text loses nothing, and 1.10 stays 1.10.
  const yaml = readYamlFile(file, ({ keys, value, typed }) => {
    if (within(keys, kubernetesKeys)) return kubernetesText.test(keys.join(".")) ? typed : value;
    return String(value) === typed && !versionKeys.has(keys.at(-1) ?? "") ? value : typed;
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

/** The Pulumi project in a folder, if there is one. */
export function readProject(folder: string): { file: string; name?: string; main?: string } | undefined {
  const file = ["Pulumi.yaml", "Pulumi.yml"].map((name) => join(folder, name)).find((path) => existsSync(path));
  if (!file) return undefined;
  const { value } = readYamlFile(file, ({ typed }) => typed);
  const text = (key: string) => (isTree(value) && typeof value[key] === "string" ? value[key] : undefined);
  return { file, name: text("name"), main: text("main") };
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

export function readPulumiFile(file: string): Layer {
  const project = readProject(dirname(file))?.name ?? "tandem";
  // A setting that lacks its prefix is refused below, and still read: `protect` must stop reap however it is written.
  const ownKey = (key: string) =>
    /^tandem:([^:]+)$/.exec(key)?.[1] ??
    (!key.includes(":") && (project === "tandem" || isSetting(key)) ? key : undefined);
  const altered: [path: string, message: string][] = [];
  const layer = asLayer(
    file,
    readYamlFile(file, ({ keys: [section, top = "", ...rest], value, typed }) => {
      const keys = [ownKey(top) ?? "", ...rest];
      if (section === "config" && keys[0] && String(value) !== typed && within(keys, textKeys)) {
        altered.push([keys.join("."), `Pulumi reads ${typed} as ${value}. Quote it: "${typed}".`]);
      }
      return value;
    }),
  );
  const lines = new Map(
    [...layer.lines].flatMap(([path, line]) => {
      const own = /^config\.(?:tandem:)?([^:.]+(\..*)?)$/.exec(path)?.[1];
      return own ? [[own, line] as const] : [];
    }),
  );
  const refuse = (rule: string, path: string, message: string) =>
    layer.findings.push(refusal(rule, path, message, { file, line: lines.get(path) }));
  for (const finding of layer.findings) finding.path = finding.path.replace(/^config\.(tandem:)?/, "");
  for (const [path, message] of altered) refuse("type", path, message);
  for (const key of Object.keys(layer.values ?? {}).filter((each) => each.startsWith("tandem:") || each === "graphs")) {
    layer.findings.push(
      refusal("unknown-key", key, "Pulumi reads settings only under config:. Move this there.", {
        file,
        line: layer.lines.get(key),
      }),
    );
  }

  const config = Object.entries(isTree(layer.values?.config) ? layer.values.config : {});
  for (const [key] of config) {
    const line = layer.lines.get(`config.${key}`);
    layer.findings.push(...unprefixedSetting(key, project).map((each) => ({ ...each, file, line })));
  }
  const { secrets, ...values }: Tree = Object.fromEntries(
    config.flatMap(([key, value]) => (ownKey(key) ? [[ownKey(key), decodeConfig(value)]] : [])),
  );
  // A whole map that was encrypted as one value hides its names.
  const opaque = isEncrypted(secrets);
  if (secrets && !isTree(secrets)) refuse("type", "secrets", secretsNotAMap);
  const entries = Object.entries(isTree(secrets) && !opaque ? secrets : {});
  for (const [name] of entries.filter(([, value]) => !isEncrypted(value))) {
    refuse("plain-secret", `secrets.${name}`, `This secret is not encrypted. Run: ${howToSetSecret(name)}`);
  }
  return {
    ...layer,
    lines,
    values: layer.values && values,
    secretNames: opaque ? undefined : entries.map(([name]) => name),
  };
}
