import { existsSync, realpathSync } from "node:fs";
import { join, relative } from "node:path";
import * as pulumi from "@pulumi/pulumi";
import { refusal } from "../../settings/finding.ts";
import { decodeConfig, type Layer, pulumiFilesOf, readPulumiFile, unprefixedSetting } from "../../settings/layer.ts";
import { loadLayer, type Spec } from "../../settings/load.ts";
import { isTree, type Tree } from "../../settings/merge.ts";
import { isEncrypted, secretsNotAMap } from "../../settings/secrets.ts";
import { allConfig, projectFolder, secretConfigKeys } from "../sdk/run.ts";

const prefix = "tandem:";

/** The engine has decrypted `secure:` values and emptied nulls. Both must be seen for what they were. */
function restore(value: unknown, written: unknown): unknown {
  if (isEncrypted(written)) return written;
  if (written === null && (value === "" || value === undefined)) return null;
  if (Array.isArray(value) && Array.isArray(written)) return value.map((item, index) => restore(item, written[index]));
  if (!isTree(value) || !isTree(written)) return value;
  return Object.fromEntries(
    Object.keys({ ...written, ...value }).map((key) => [key, restore(value[key], written[key])]),
  );
}

/** Reads the `tandem:` config. Values are the engine's; the stack's file gives their lines, and what was typed. */
export function readConfig(): { spec: Spec; secrets: pulumi.Output<Record<string, string>> } {
  const stack = pulumi.getStack();
  const root = realpathSync(projectFolder());
  const names = pulumiFilesOf(stack).map((name) => relative(".", join(root, name)));
  const file = names.find((name) => existsSync(name));
  const written: Layer = file ? readPulumiFile(file) : { file: "", lines: new Map(), findings: [] };

  const entries = Object.entries(allConfig()).filter(([key]) => key.startsWith(prefix));
  const { secrets: given, ...values }: Tree = Object.fromEntries(
    entries.map(([key, text]) => [key.slice(prefix.length), decodeConfig(text)]),
  );
  // Config from an environment or the command line has no file, but the engine says which keys hold a secret.
  const secretKeys = secretConfigKeys();
  for (const key of Object.keys(values)) {
    if (secretKeys.includes(prefix + key) && !JSON.stringify(written.values?.[key] ?? "").includes('"secure"'))
      values[key] = { secure: "" };
  }
  const unprefixed = Object.keys(allConfig())
    .flatMap((key) => unprefixedSetting(key, pulumi.getProject()))
    .filter(({ message }) => !written.findings.some((each) => each.message === message));
  const findings = [...written.findings, ...unprefixed];
  const usable = given === undefined || isTree(given);
  if (!usable) findings.push(refusal("type", "secrets", secretsNotAMap));
  const layer = {
    ...written,
    findings,
    values: restore(values, written.values) as Tree,
    secretNames: Object.keys(isTree(given) ? given : {}),
  };
  const secrets = usable ? new pulumi.Config("tandem").getSecretObject<Record<string, string>>("secrets") : undefined;
  return { spec: loadLayer(layer, stack), secrets: secrets ?? pulumi.secret<Record<string, string>>({}) };
}
