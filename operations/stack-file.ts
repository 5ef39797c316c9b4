import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { type Project, pulumiStackOf, readProject, readPulumiFile } from "../settings/layer.ts";
import { UserError } from "../settings/user-error.ts";

function selectedStack(): string | undefined {
  try {
    const name = execFileSync("pulumi", ["stack", "--show-name", "--non-interactive"], {
      encoding: "utf8",
      stdio: "pipe",
      timeout: 30_000,
    });
    return name.trim().split("/").at(-1);
  } catch {
    return undefined;
  }
}

const stackFiles = () => readdirSync(".").filter((name) => pulumiStackOf(name));

/** The working folder's only stack, or the one that Pulumi has selected. */
export function findStackFile(): string | undefined {
  const files = stackFiles();
  if (files.length < 2) return files[0];
  const selected = selectedStack();
  return files.find((file) => pulumiStackOf(file) === selected);
}

export function requireStackFile(given: string | undefined): string {
  const file = given ?? findStackFile();
  if (file !== undefined) return file;
  const files = stackFiles();
  throw new UserError(
    files.length > 0
      ? `Which stack? Run pulumi stack select, or name one of: ${files.join(", ")}.`
      : "This folder has no Pulumi.<stack>.yaml. Run the command in the stack's project, or name its file.",
  );
}

/** Whether a project runs the program that reads a stack's settings: as `tandem init` writes it, or in a checkout. */
export function runsTandem({ file, main }: Project): boolean {
  const program = join(dirname(file), main ?? "");
  if (!/\.[cm]?[jt]s$/.test(program) || !existsSync(program)) return false;
  return /pulumi-tandem\/program|components\/program\/deploy/.test(readFileSync(program, "utf8"));
}

/** The project of a stack's config file, if the file has no settings and the project's own program declares the stack. */
export function ownProgramOf(file: string): Project | undefined {
  const project = pulumiStackOf(file) ? readProject(dirname(file)) : undefined;
  if (!project || runsTandem(project)) return undefined;
  const { extends: base, graphs } = (existsSync(file) && readPulumiFile(file).values) || {};
  return (base ?? graphs) ? undefined : project;
}

/** `PROJECT/STACK` of a config file's stack, or of the selected one, where a program of the user's own declares it. */
export function stackOfOwnProgram(given: string | undefined): string | undefined {
  const project = readProject(given ? dirname(given) : ".");
  if (!project || runsTandem(project)) return undefined;
  const name = given ? pulumiStackOf(given) : (selectedStack() ?? pulumiStackOf(requireStackFile(undefined)));
  return name && ownProgramOf(given ?? `Pulumi.${name}.yaml`) && `${project.name}/${name}`;
}
