import { Command, Option } from "commander";
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { demoConfig, demoEngines, stack, type DemoEngine } from "./demo/config.ts";
import { timed } from "./demo/steps.ts";
import { createProject } from "./project.ts";
import { installedPulumi } from "./pulumi.ts";
import { runInSandbox, finish, start } from "./sandbox.ts";
import { stateDirectory } from "./state.ts";
import { toolsRoot } from "./tools/cache.ts";
import { main } from "./tools/process.ts";

const { keep, engine } = new Command("demo")
  .description("Deploy the dev stack on a local cluster, ask it a question, and remove it all.")
  .option("--keep", "leave it running", false)
  .addOption(new Option("--engine <engine>", "vllm is the real engine, on CPU").choices(demoEngines).default("mocker"))
  .parse()
  .opts<{ keep: boolean; engine: DemoEngine }>();

const name = keep ? "demo" : `demo-${process.pid}`;

const hasTool = (tool: string) =>
  existsSync(toolsRoot) &&
  readdirSync(toolsRoot).some((each) => each.startsWith(tool) && existsSync(join(toolsRoot, each, ".complete")));

function warnOfFirstRun(): void {
  if (!installedPulumi() && !hasTool("pulumi-resource-kubernetes-"))
    console.log(`The first run takes 8 to 18 minutes on two cores, mostly to compile Pulumi and its Kubernetes provider.
To skip that, press Ctrl-C, install Pulumi (https://www.pulumi.com/docs/install/), and run this again.
Later runs take about a minute.\n`);
  else if (!hasTool("etcd-"))
    console.log("The first run downloads and builds the cluster's programs, for some minutes.\n");
}

await main(async () => {
  warnOfFirstRun();
  await timed("Started a local Kubernetes cluster", () =>
    start(name, { tethered: !keep, networkPolicy: false, keda: false, haproxy: false, vllm: engine === "vllm" }),
  );
  const project = createProject(stack, { config: demoConfig(engine), parent: stateDirectory(name) });
  const tour = [process.execPath, join(import.meta.dirname, "demo/tour.ts"), engine, keep ? "keep" : "destroy"];
  const code = await runInSandbox(name, tour, project);

  if (!keep) return finish(name, code);
  console.log(`\nThe sandbox is still running. Stop it with:\n  npm run sandbox -- stop --name ${name}`);
  return code;
});
