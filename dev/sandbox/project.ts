import { copyFileSync, existsSync, mkdirSync, mkdtempSync, readdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { currentSandbox } from "./state.ts";
import { checkout } from "./tools/cache.ts";

export interface ProjectOptions {
  /** The text of Pulumi.<stack>.yaml. By default, that of the checkout's file, if it has one. */
  config?: string;
  /** Where to make the project. By default, in the state folder of the sandbox that this process runs in. */
  parent?: string;
}

/**
 * Makes a Pulumi project that runs the checkout's program, and returns its folder. Pulumi writes to a stack's config
 * file, so the project has its own, and links to everything else.
 */
export function createProject(stack: string, { config, parent = currentSandbox() }: ProjectOptions = {}): string {
  mkdirSync(join(parent, "projects"), { recursive: true });
  const project = mkdtempSync(join(parent, "projects", `${stack}-`));
  for (const entry of readdirSync(checkout).filter((name) => !/^(\.|Pulumi\.)/.test(name))) {
    symlinkSync(join(checkout, entry), join(project, entry));
  }
  const configFile = `Pulumi.${stack}.yaml`;
  for (const file of ["Pulumi.yaml", configFile].filter((name) => existsSync(join(checkout, name)))) {
    copyFileSync(join(checkout, file), join(project, file));
  }
  if (config !== undefined) writeFileSync(join(project, configFile), config);
  return project;
}
