import { execFileSync } from "node:child_process";
import { existsSync, rmSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import type { V1Node } from "@kubernetes/client-node";
import { Command, InvalidArgumentError } from "commander";
import { parseDocument } from "yaml";
import { planFile } from "../operations/find-stacks.ts";
import { diagnosticsIn } from "../operations/process.ts";
import { shippedStackFile } from "../operations/project/scaffold.ts";
import { trialConfig, trialFolder, trialStack, writeProject } from "../operations/trial/project.ts";
import { redact } from "../operations/trial/redact.ts";
import { runTrial, type Trial, type TrialStep } from "../operations/trial/run.ts";
import { version } from "../operations/version.ts";
import { elapsed } from "../plan/words.ts";
import { printable } from "../settings/finding.ts";
import { loadFile } from "../settings/load.ts";
import { isTree, type Tree } from "../settings/merge.ts";
import { UserError } from "../settings/user-error.ts";
import { markdownTable } from "./table.ts";

interface Options {
  node?: string[];
  context?: string;
  set: Setting[];
  report: string;
}

type Setting = [keys: string[], value: unknown];

function addSetting(typed: string, settings: Setting[]): Setting[] {
  const [, path, value = ""] = /^([^=]+)=(.+)$/s.exec(typed) ?? [];
  const document = parseDocument(value);
  if (path && document.errors.length === 0) return [...settings, [path.split("."), document.toJS()]];
  throw new InvalidArgumentError("Write a setting's path and its value in YAML, as in pools.xpu.groups=[991].");
}

function settingsFor(name: string, { node, context, set }: Options): Tree {
  const file = shippedStackFile(name);
  const { pools, cluster } = loadFile(file).settings;
  if (cluster.eks)
    throw new UserError(`${name} makes a cluster on AWS. Try a stack for a node of yours, such as gaudi-1p1d.`);
  const withNodes = Object.keys(pools).filter((pool) => Array.isArray(pools[pool]?.nodes));
  if (withNodes.length > 0 && !node) throw new UserError(`${name} needs a node with cards. Name it with --node.`);
  const placed = Object.fromEntries(withNodes.map((pool) => [pool, { nodes: node }]));
  const settings: Tree = { extends: resolve(file), cluster: { context }, pools: placed };
  // Not by `overlay`: a null must reach the file, where it removes the shipped setting.
  for (const [keys, value] of set) {
    let holder = settings;
    for (const key of keys.slice(0, -1)) holder = holder[key] = isTree(holder[key]) ? holder[key] : {};
    holder[keys.at(-1) ?? ""] = value;
  }
  return settings;
}

function nodeRow({ metadata, status }: V1Node): string[] {
  const {
    kubeletVersion = "",
    containerRuntimeVersion = "",
    osImage = "",
    kernelVersion = "",
  } = status?.nodeInfo ?? {};
  const { cpu = "", memory = "" } = status?.capacity ?? {};
  return [metadata?.name ?? "", kubeletVersion, containerRuntimeVersion, osImage, kernelVersion, cpu, memory];
}

/** Indented text is code, and unlike a fence nothing in it can end that. */
const stepSection = ({ title, log }: TrialStep) =>
  `### ${title}\n\n${printable(diagnosticsIn(log).trim().slice(-12_000)).replace(/^/gm, "    ")}`;

function reportOf(name: string, { steps, nodes, privateNames }: Trial, used: string[] | undefined): string {
  const pulumi = execFileSync("pulumi", ["version"], { encoding: "utf8", stdio: "pipe" }).trim();
  const results = steps.map(({ title, passed, seconds }) => [
    title,
    passed ? "passed" : "**failed**",
    elapsed(seconds),
  ]);
  const shownNodes = nodes.filter(({ metadata }) => used?.includes(metadata?.name ?? "") ?? true).slice(0, 10);
  const sections = [
    `## Trial of ${name}`,
    `Tandem ${version}, Pulumi ${pulumi}, Node ${process.version}, on ${new Date().toISOString().slice(0, 10)}.`,
    markdownTable(["Node", "Kubernetes", "Runtime", "System", "Kernel", "Cores", "Memory"], shownNodes.map(nodeRow)),
    markdownTable(["Step", "Result", "Time"], results),
    ...steps.map(stepSection),
  ];
  return `${redact(sections.join("\n\n"), privateNames)}\n`;
}

export const command = new Command("try")
  .description("try a shipped stack on your node: deploy it, check it, measure it, remove it, and write a report")
  .argument("<stack>", "such as gaudi-qwen-14b, gaudi-1p1d, xpu-2p2d or mocker")
  .option("--node <name...>", "the nodes with the cards")
  .option("--context <name>", "the kubeconfig context (default: the current one)")
  .option(
    "--set <path=value>",
    "change a setting, as in pools.gaudi.accelerator=gaudi2; may be repeated",
    addSetting,
    [],
  )
  .option("--report <file>", "where to write the report", "tandem-report.md")
  .action(async (name: string, options: Options) => {
    const config = join(trialFolder, trialConfig);
    const isResumed = existsSync(config);
    if (!isResumed && existsSync(trialFolder))
      throw new UserError(`${trialFolder} is in the way. Move it, or run this in another folder.`);
    writeProject(settingsFor(name, options));
    let trial: Trial;
    try {
      trial = await runTrial(planFile(config));
    } catch (error) {
      // What refuses here has made nothing in the cluster.
      if (error instanceof UserError && !isResumed) rmSync(trialFolder, { recursive: true });
      throw error;
    }
    writeFileSync(options.report, reportOf(name, trial, options.node));
    console.log(`\nWrote ${options.report}. Read it, and attach it to an issue.`);
    if (!trial.isRemoved)
      console.error(
        `The stack is not removed. In ${trialFolder}, run: PULUMI_CONFIG_PASSPHRASE= tandem reap --yes --now ${trialStack}`,
      );
    if (trial.steps.some(({ passed }) => !passed)) process.exitCode = 1;
  });
