import { Command, Option } from "commander";
import { join } from "node:path";
import { demoConfig, engines, stack, type Engine } from "./demo/config.ts";
import { createProject } from "./project.ts";
import { exec, finish, start } from "./sandbox.ts";
import { stateDirectory } from "./state.ts";
import { main } from "./tools/process.ts";

const { keep, engine } = new Command("demo")
  .description("Deploy the dev stack on a local cluster, ask it a question, and remove it all.")
  .option("--keep", "leave it running", false)
  .addOption(new Option("--engine <engine>", "vllm is the real engine, on CPU").choices(engines).default("mocker"))
  .parse()
  .opts<{ keep: boolean; engine: Engine }>();

const name = keep ? "demo" : `demo-${process.pid}`;

await main(async () => {
  await start(name, { tethered: !keep, networkPolicy: false, keda: false, vllm: engine === "vllm" });
  const project = createProject(stack, { config: demoConfig(engine), parent: stateDirectory(name) });
  const tour = [process.execPath, join(import.meta.dirname, "demo/tour.ts"), engine, keep ? "keep" : "destroy"];
  const code = await exec(name, tour, project);

  if (!keep) return finish(name, code);
  console.log(`\nThe sandbox is still running. Stop it with:\n  npm run sandbox -- stop --name ${name}`);
  return code;
});
