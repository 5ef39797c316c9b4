// The Pulumi project of a trial. It has its own state, so that it needs no login, and outlasts a trial that is killed.
import { existsSync, mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { findPackageJSON } from "node:module";
import { extname, join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { stringify } from "yaml";
import type { Tree } from "../../settings/merge.ts";

export const trialStack = "try";
export const trialFolder = "tandem-try";
export const trialConfig = `Pulumi.${trialStack}.yaml`;

/** The state lasts for one trial, in a folder that only its user can read. */
export const trialEnv = {
  PULUMI_BACKEND_URL: pathToFileURL(resolve(trialFolder)).href,
  PULUMI_CONFIG_PASSPHRASE: "",
};

export function writeProject(settings: Tree): void {
  const program = new URL(`../../index${extname(import.meta.url)}`, import.meta.url);
  const runtime = { name: "nodejs", options: { typescript: false } };
  const files = {
    "Pulumi.yaml": stringify({
      name: "tandem",
      runtime,
      main: "index.mjs",
      backend: { url: trialEnv.PULUMI_BACKEND_URL },
    }),
    "package.json": JSON.stringify({ type: "module", dependencies: { "@pulumi/pulumi": "*" } }),
    "index.mjs": `export default (await import(${JSON.stringify(program.href)})).default;\n`,
    "stack.yaml": stringify(settings),
    ...(!existsSync(join(trialFolder, trialConfig)) && {
      [trialConfig]: stringify({ config: { "tandem:extends": "stack.yaml", "tandem:ttl": "6h" } }),
    }),
  };
  mkdirSync(trialFolder, { recursive: true, mode: 0o700 });
  for (const [name, text] of Object.entries(files)) writeFileSync(join(trialFolder, name), text);
  // Pulumi looks for its SDK, and for the providers' versions, from the project's folder.
  const packages = resolve(findPackageJSON("@pulumi/pulumi", import.meta.url) ?? "", "../../..");
  if (!existsSync(join(trialFolder, "node_modules")))
    symlinkSync(packages, join(trialFolder, "node_modules"), "junction");
}
