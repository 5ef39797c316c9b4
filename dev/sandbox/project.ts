import { copyFileSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parse, stringify } from "yaml";
import { currentSandbox } from "./state.ts";
import { checkout } from "./tools/cache.ts";

/** What the stack `dev` is shipped with. The checkout's own Pulumi.dev.yaml is the user's, and may hold anything. */
export const devGraphs = (): unknown =>
  (parse(readFileSync(join(checkout, "stacks/mocker.yaml"), "utf8")) as { graphs: unknown }).graphs;

export interface ProjectOptions {
  /** The text of Pulumi.<stack>.yaml. By default `dev` runs `devGraphs`, and any other stack has no file. */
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
  copyFileSync(join(checkout, "Pulumi.yaml"), join(project, "Pulumi.yaml"));
  const text = config ?? (stack === "dev" ? stringify({ config: { "tandem:graphs": devGraphs() } }) : undefined);
  if (text !== undefined) writeFileSync(join(project, `Pulumi.${stack}.yaml`), text);
  return project;
}
