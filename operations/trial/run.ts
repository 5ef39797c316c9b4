// Tries a stack from its first `up` to its end, with the commands that a user would run.
import { existsSync, rmSync } from "node:fs";
import { hostname, homedir } from "node:os";
import { join, resolve } from "node:path";
import type { V1Node } from "@kubernetes/client-node";
import type { Plan } from "../../plan/types/stack.ts";
import { runLogged } from "../process.ts";
import { connectTo } from "../running-stack.ts";
import { trialConfig, trialEnv, trialFolder, trialStack } from "./project.ts";

export interface TrialStep {
  title: string;
  passed: boolean;
  seconds: number;
  log: string;
}

export interface Trial {
  steps: TrialStep[];
  nodes: V1Node[];
  /** What must not be published, and what stands for each. */
  privateNames: Map<string, string>;
  isRemoved: boolean;
}

async function lookAtSite({ settings }: Plan): Promise<Pick<Trial, "nodes" | "privateNames">> {
  const { config, read } = await connectTo(settings.cluster.context);
  const { items: nodes = [] } = JSON.parse((await read("/api/v1/nodes")) ?? "{}") as { items?: V1Node[] };
  const { server = "" } = config.getCurrentCluster() ?? {};
  const privateNames = new Map([
    [resolve("."), "."],
    [homedir(), "~"],
    [hostname(), "HOST"],
    [URL.parse(server)?.hostname ?? "", "HOST"],
    [settings.cluster.context ?? "", "CONTEXT"],
  ]);
  for (const [index, { metadata, status }] of nodes.entries()) {
    const names = [metadata?.name ?? "", ...(status?.addresses ?? []).map(({ address }) => address)];
    const shortNames = names.filter((each) => /[a-z]/i.test(each)).map((each) => each.split(".")[0] ?? "");
    for (const each of [...names, ...shortNames]) privateNames.set(each, `NODE-${index + 1}`);
  }
  return { nodes, privateNames };
}

export async function runTrial(plan: Plan): Promise<Trial> {
  const site = await lookAtSite(plan);
  const steps: TrialStep[] = [];
  // Ctrl-C reaches the command that runs, and the trial goes on to remove what it has made.
  let isInterrupted = false;
  process.on("SIGINT", () => (isInterrupted = true));

  async function step(title: string, command: string[]): Promise<boolean> {
    console.error(`\n=== ${title}`);
    const began = Date.now();
    const { passed, log } = await runLogged(command, { cwd: trialFolder, env: trialEnv });
    steps.push({ title, passed, log, seconds: (Date.now() - began) / 1000 });
    return passed && !isInterrupted;
  }
  const pulumi = (...args: string[]) => [
    "pulumi",
    ...args,
    `--stack=${trialStack}`,
    "--non-interactive",
    "--color=never",
  ];
  const tandem = (...args: string[]) => [process.execPath, process.argv[1] ?? "", ...args];

  await step("plan", tandem("plan", trialConfig));
  const isReady = await step("pulumi stack select", pulumi("stack", "select", "--create"));
  const isUp = isReady && (await step("pulumi up, with the gate", pulumi("up", "--yes", "--skip-preview")));
  if (isReady && !isInterrupted) await step("check", tandem("check", trialConfig));
  for (const { name, gate } of isUp ? plan.graphs : []) {
    for (const concurrency of gate?.kind === "model" ? ["1", "8"] : []) {
      const command = tandem("bench", trialConfig, `--graph=${name}`, `--concurrency=${concurrency}`);
      if (!isInterrupted) await step(`bench of ${name}, ${concurrency} at once`, command);
    }
  }
  if (isReady && !isInterrupted && steps.some(({ passed }) => !passed))
    await step("logs", tandem("logs", trialConfig, "--tail=40"));

  if (isReady) await step("teardown", tandem("reap", "--yes", `--now=${trialStack}`));
  const isRemoved = isReady ? steps.at(-1)?.passed === true : !existsSync(join(trialFolder, ".pulumi/stacks"));
  if (isRemoved) rmSync(trialFolder, { recursive: true });
  return { ...site, steps, isRemoved };
}
