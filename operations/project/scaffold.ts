// The files that `tandem init` writes: a project, one more environment of it, and its workflows.
import { appendFileSync, existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { createRequire, findPackageJSON } from "node:module";
import { basename, dirname, join, relative, resolve, sep } from "node:path";
import { pathToFileURL } from "node:url";
import { stringify } from "yaml";
import { pulumiFilesOf, pulumiStackOf, readProject, readPulumiFile } from "../../settings/layer.ts";
import { loadFile } from "../../settings/load.ts";
import { suggestion } from "../../settings/nearest.ts";
import { UserError } from "../../settings/user-error.ts";
import { runsTandem } from "../stack-file.ts";
import { environmentFile } from "./environment-file.ts";
import { isOpenToPullRequests, isStackName, stageByName, testTemplate } from "./environments.ts";

export interface InitOptions {
  /** A stack file of the user's, or the name of one that Tandem ships. */
  chosen?: string;
  stack?: string;
  name?: string;
  github?: boolean;
}

export interface Initialised {
  written: string[];
  /** The environment that was added, if one was. */
  added?: { stack: string; config: string; settings: string };
  /** What would stop the workflows. */
  warnings: string[];
}

type Files = Record<string, string>;

const packageName = "pulumi-tandem";
const ownManifest = createRequire(import.meta.url).resolve(`${packageName}/package.json`);
const shippedFolder = join(dirname(ownManifest), "stacks");
const shipped = () => readdirSync(shippedFolder).map((file) => basename(file, ".yaml"));
const firstSettings = "stack.yaml";
// The first with --skip-plugin-pre-install, which the workflows pass.
const oldestPulumi = ">=3.238.0";

const textOf = (file: string) => (existsSync(file) ? readFileSync(file, "utf8") : "");
const manifestOf = (file: string) =>
  JSON.parse(textOf(file) || "{}") as { type?: string; files?: string[] } & Record<string, Files | undefined>;

export function shippedStackFile(name: string, refusal = `Tandem ships no stack ${name}.`): string {
  if (!shipped().includes(name)) throw new UserError(`${refusal} ${suggestion(name, shipped())}`);
  return join(shippedFolder, `${name}.yaml`);
}

/** The path for `tandem:extends`, and the file to write there. A user's own file stays where it is. */
function settingsFor(chosen: string, copy: string): { source: string; path: string; text?: string } {
  const inPackage = resolve(chosen).startsWith(shippedFolder);
  if (existsSync(chosen) && !inPackage && /\.ya?ml$/.test(chosen))
    return { source: chosen, path: relative(".", chosen).replaceAll(sep, "/") };
  const source = shippedStackFile(
    basename(chosen, ".yaml"),
    `${chosen} is neither a file nor a stack that Tandem ships.`,
  );
  const text = readFileSync(source, "utf8");
  return { source, path: copy, text: text.replace("$schema=../", `$schema=node_modules/${packageName}/`) };
}

/**
 * Pulumi loads a program by its package's `type`, and takes a plain ES module in a CommonJS package for a program with
 * no resources. Each of these fails under the other type, rather than emptying the stack.
 */
function entryPoint(): [file: string, text: string] {
  const manifest = findPackageJSON(".", pathToFileURL("index.js"));
  const program = `(await import("${packageName}/program")).default`;
  return manifest?.endsWith("package.json") && manifestOf(manifest).type === "module"
    ? ["index.mjs", `export default ${program};\n`]
    : ["index.cjs", `module.exports = async () => ${program}();\n`];
}

/** A backend keeps stacks apart by their project's name, so each team's must have its own. */
function nameOfFolder(): string {
  const name = basename(resolve("."))
    .replace(/[^\w.-]+/g, "-")
    .replace(/^[.-]+|-+$/g, "")
    .slice(0, 100);
  if (!name) throw new UserError("This folder's name makes no name for a Pulumi project. Give one with --name.");
  // The project's name is also a namespace of config keys, and these are taken.
  return /^(pulumi|aws|kubernetes|random|ci)$/.test(name) ? `${name}-tandem` : name;
}

function projectFiles(name = nameOfFolder()): Files {
  const [main, program] = entryPoint();
  const runtime = { name: "nodejs", options: { typescript: false } };
  return { "Pulumi.yaml": stringify({ name, runtime, main, requiredPulumiVersion: oldestPulumi }), [main]: program };
}

/** The very files that Tandem's own repository runs. One that is here already, unchanged, is left out. */
function workflowFiles(): Files {
  const paths = manifestOf(ownManifest).files?.filter((path) => path.startsWith(".github/")) ?? [];
  const files = paths.map((path) => [path, readFileSync(join(dirname(ownManifest), path), "utf8")] as const);
  const template = `Pulumi.${testTemplate}.yaml`;
  const config = {
    "tandem:extends": `node_modules/${packageName}/stacks/mocker.yaml`,
    "tandem:rehearse": true,
    "tandem:ttl": "8h",
  };
  const comment =
    "# Each pull request with the label test-stack gets a copy of this file, as the stack pr-NUMBER.\n# The copy extends the environment that the pull request affects.\n";
  return {
    ...Object.fromEntries(files.filter(([path, text]) => textOf(path) !== text)),
    ...(!existsSync(template) && { [template]: comment + stringify({ config }) }),
  };
}

function requireRepositoryRoot(): void {
  for (let folder = resolve("."); folder !== dirname(folder); folder = dirname(folder)) {
    if (!existsSync(join(folder, ".git"))) continue;
    if (folder === resolve(".")) return;
    throw new UserError(`GitHub reads workflows only at the top of a repository. Run init --github in ${folder}.`);
  }
}

/** The workflows run `npm ci` in a fresh clone. */
function* installWarnings(): Iterable<string> {
  const { dependencies, devDependencies } = manifestOf("package.json");
  if (!existsSync("package-lock.json")) yield "The workflows need package-lock.json. Run npm install, and commit it.";
  const installedFrom = { ...devDependencies, ...dependencies }[packageName] ?? "";
  if (/^git(hub)?[+:]/.test(installedFrom) && !textOf(".npmrc").includes("allow-git"))
    yield "npm 12 refuses a git URL. Commit an .npmrc with allow-git=root, or install the tarball.";
  if (/^(git\+)?file:(\.\.|\/)/.test(installedFrom))
    yield "Tandem is installed from outside this repository, where GitHub cannot reach it. Copy its tarball here, install that, and commit it.";
}

function ignorePackages(): string[] {
  const text = textOf(".gitignore");
  if (/^(\*\*)?\/?node_modules\/?\s*$/m.test(text)) return [];
  appendFileSync(".gitignore", `${/[^\n]$/.test(text) ? "\n" : ""}node_modules/\n`);
  return [".gitignore"];
}

function checkNames({ stack, name, github }: InitOptions, existing: string | undefined): void {
  for (const [option, value] of Object.entries({ stack, name })) {
    if (value !== undefined && !isStackName(value))
      throw new UserError(
        `Pulumi would refuse this ${option === "stack" ? "stack" : "project"} name. Give --${option} letters, digits, dots, dashes and underscores.`,
      );
  }
  if (existing && name !== undefined && name !== existing)
    throw new UserError(`This project is named ${existing}, and a new name would lose its stacks. Leave out --name.`);
  const hasWorkflows = github || existsSync(".github/workflows/test-stack.yml");
  if (stack && hasWorkflows && (stack === testTemplate || isOpenToPullRequests(stack)))
    throw new UserError(`The workflows keep the name ${stack} for pull requests. Give --stack another.`);
}

/** The name of the project in the working folder, if that runs Tandem's program. */
function existingProject(): string | undefined {
  const project = readProject(".");
  if (!project) return undefined;
  if (runsTandem(project)) return project.name;
  throw new UserError(
    `Nothing was written, as this folder already has ${project.file}, of another program. Run init in another folder.`,
  );
}

/** Writes what the working folder lacks, or nothing if that would overwrite a file. */
export function initialise(options: InitOptions): Initialised {
  const { chosen, stack = "dev", github } = options;
  const existing = existingProject();
  checkNames(options, existing);
  if (github) requireRepositoryRoot();

  const onlyWorkflows = existing && github && chosen === undefined && options.stack === undefined;
  const hasSettings = existing && existsSync(firstSettings);
  const { source, path, text } = settingsFor(
    chosen ?? (hasSettings ? firstSettings : "mocker"),
    hasSettings ? `stack.${stack}.yaml` : firstSettings,
  );
  const config = pulumiFilesOf(stack).find((file) => existsSync(file)) ?? `Pulumi.${stack}.yaml`;
  const others = readdirSync(".").filter((file) => pulumiStackOf(file));
  const configText = environmentFile({
    stack,
    base: path,
    spec: loadFile(source),
    isShared: others.some((file) => readPulumiFile(file).values?.extends === path),
    isExample: text !== undefined,
    staging: others.map((file) => pulumiStackOf(file) ?? "").find((name) => stageByName(name) === "2") ?? "staging",
  });
  const environment = { [config]: configText, ...(text && { [path]: text }) };
  const files: Files = {
    ...(!existing && projectFiles(options.name)),
    ...(!onlyWorkflows && environment),
    ...(github && workflowFiles()),
  };

  const taken = Object.keys(files).filter((file) => existsSync(file));
  if (taken.length > 0) {
    const remedy = taken.includes(config)
      ? "To add an environment, give --stack a new name."
      : "Move them away, and run init again.";
    throw new UserError(`Nothing was written, as this folder already has ${taken.join(", ")}. ${remedy}`);
  }
  try {
    createRequire(resolve("index.js")).resolve(`${packageName}/package.json`);
  } catch {
    throw new UserError(
      "The project would not find Tandem from this folder. Install it here first: npm install PATH_TO_TARBALL",
    );
  }
  for (const [file, content] of Object.entries(files)) {
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, content);
  }
  return {
    written: [...Object.keys(files), ...ignorePackages()],
    added: onlyWorkflows ? undefined : { stack, config, settings: path },
    warnings: github ? [...installWarnings()] : [],
  };
}
