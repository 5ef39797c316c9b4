// Folders outside the checkout that have Tandem as a dependency.
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after } from "node:test";
import { sdkVersion } from "../../dev/sandbox/pulumi.ts";
import { runOnline } from "../../dev/sandbox/tools/process.ts";

export const root = mkdtempSync(join(tmpdir(), "tandem-package-"));
after(() => rmSync(root, { recursive: true }));

export function emptyProject(name, type = undefined) {
  const cwd = join(root, name);
  mkdirSync(cwd);
  // The sandbox has the providers of these versions, and cannot download others.
  const overrides = Object.fromEntries(["kubernetes", "random"].map((each) => [`@pulumi/${each}`, sdkVersion(each)]));
  writeFileSync(join(cwd, "package.json"), JSON.stringify({ private: true, type, overrides }));
  return cwd;
}

export async function install(name, type, ...packages) {
  const cwd = emptyProject(name, type);
  await runOnline(["npm", "install", "--prefer-offline", "--no-audit", "--no-fund", ...packages], { cwd });
  return cwd;
}
