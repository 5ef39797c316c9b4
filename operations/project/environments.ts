// The stacks that the workflows preview and deploy, found from a project's files alone.
import { execFileSync } from "node:child_process";
import { existsSync, readdirSync } from "node:fs";
import { relative, sep } from "node:path";
import { formatFinding } from "../../settings/finding.ts";
import { pulumiStackOf, readPulumiFile } from "../../settings/layer.ts";
import { withBases } from "../../settings/load.ts";
import { isTree } from "../../settings/merge.ts";
import { UserError } from "../../settings/user-error.ts";
import { flag } from "../../settings/values.ts";
import { readYamlFile } from "../../settings/yaml-file.ts";

/** `deploy.yml` has a job for each. */
export const stages = ["1", "2", "3"] as const;

export interface Environment {
  name: string;
  file: string;
  /** `removed` where a change deletes its file. */
  stage: (typeof stages)[number] | "removed";
}

/** The stack whose config each pull request's test stack copies. */
export const testTemplate = "pr";
const isTestStack = (name: string) => new RegExp(`^${testTemplate}(-\\d+)?$`).test(name);
const stageKey = "ci:stage";
const stagingName = /(^|[._-])stag(e|ing)($|[\d._-])/i;
const productionName = /(^|[._-])prod(uction)?($|[\d._-])/i;

export const isStackName = (name: string): boolean => /^[\w.-]{1,100}$/.test(name);

/** A stack is deployed from the GitHub environment of its name, and these two run a pull request's code. */
export const isOpenToPullRequests = (name: string): boolean => /^(preview|test)$/i.test(name);

export function stageByName(name: string): "2" | "3" | undefined {
  if (stagingName.test(name)) return "2";
  return productionName.test(name) ? "3" : undefined;
}

function stageOf(name: string, file: string): Environment["stage"] | undefined {
  const { value, findings } = readYamlFile(file, ({ value }) => value);
  if (value === undefined && findings[0]) throw new UserError(`${file} cannot be read.\n${formatFinding(findings[0])}`);
  const written = isTree(value) && isTree(value.config) ? value.config[stageKey] : undefined;
  if (written === "none") return undefined;
  if (written !== undefined) {
    const stage = stages.find((each) => each === written || Number(each) === written);
    if (!stage) throw new UserError(`${file}: ${stageKey} names no stage. Write ${stages.join(", ")} or none.`);
    return stage;
  }
  const { values = {}, hasEnvironment } = readPulumiFile(file);
  // `reap` would destroy a stack with a ttl, and the next merge would bring it back.
  if (values.ttl) return undefined;
  // An ESC environment may hold `protect`, and production must never deploy unasked.
  const mayBeProduction = flag.safeParse(values.protect).data || values.provenBy || hasEnvironment;
  return stageByName(name) ?? (mayBeProduction ? "3" : "1");
}

const configFiles = () => readdirSync(".").filter(pulumiStackOf).sort();

/** The environments of the project in the working folder, in the order of their deployment. */
export function findEnvironments(): Environment[] {
  if (!["Pulumi.yaml", "Pulumi.yml"].some((file) => existsSync(file)))
    throw new UserError("This folder has no Pulumi.yaml. Run this in the project's folder.");
  const found = configFiles().flatMap((file): Environment[] => {
    const name = pulumiStackOf(file) ?? "";
    const stage = isTestStack(name) ? undefined : stageOf(name, file);
    if (!stage) return [];
    const remedy = `Rename it, or set ${stageKey}: none in it.`;
    if (!isStackName(name)) throw new UserError(`Pulumi would refuse the stack's name in ${file}. ${remedy}`);
    if (isOpenToPullRequests(name))
      throw new UserError(`${file} would be deployed with the credentials that pull requests get. ${remedy}`);
    return [{ name, file, stage }];
  });
  return found.sort((a, b) => Number(a.stage) - Number(b.stage));
}

function changedFiles(commit: string): string[] {
  const diff = ["diff", "--name-only", "--no-renames", "--relative", "-z", "--end-of-options", commit, "--"];
  try {
    return execFileSync("git", diff, { encoding: "utf8", stdio: "pipe", maxBuffer: Infinity }).split("\0").slice(0, -1);
  } catch {
    throw new UserError(`git cannot compare this folder with ${commit}. Name a commit that this clone has.`);
  }
}

const sourcesOf = (file: string) =>
  withBases(readPulumiFile(file)).map((layer) => relative(".", layer.file).replaceAll(sep, "/"));

/**
 * The environments that the changes since a commit may alter. A file of settings alters the stacks that read it. Any
 * other file, such as the lock file, may alter all.
 */
export function affectedSince(commit: string): Environment[] {
  const environments = findEnvironments();
  const changed = changedFiles(commit).filter((file) => !/^\.github\/|^\.gitignore$|\.md$/.test(file));
  const removed = changed.filter((file) => !file.includes("/") && pulumiStackOf(file) && !existsSync(file));
  const settingsFiles = new Set([...removed, ...configFiles().flatMap(sourcesOf)]);
  const altersAll = changed.some((file) => !settingsFiles.has(file));
  const altered = environments.filter(
    ({ file }) => altersAll || sourcesOf(file).some((source) => changed.includes(source)),
  );
  const removedEnvironments = removed
    .map((file): Environment => ({ name: pulumiStackOf(file) ?? "", file, stage: "removed" }))
    .filter(({ name }) => isStackName(name) && !isTestStack(name));
  return [...altered, ...removedEnvironments];
}
