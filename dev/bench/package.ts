import { cpSync, mkdtempSync, symlinkSync } from "node:fs";
import { join, resolve } from "node:path";
import { currentSandbox } from "../sandbox/state.ts";
import { run } from "../sandbox/tools/process.ts";

/** Builds the package, and returns a folder that has it as users do: compiled, with no source beside it. */
export async function installedPackage(): Promise<string> {
  const folder = mkdtempSync(join(currentSandbox(), "package-"));
  await run(["npm", "run", "build"]);
  for (const path of ["package.json", "PulumiPlugin.yaml", "cli/main.cjs", "cli/tandem.js", "dist"])
    cpSync(path, join(folder, path), { recursive: true });
  symlinkSync(resolve("node_modules"), join(folder, "node_modules"));
  return folder;
}
