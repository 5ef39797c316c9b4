import { Command, Option } from "commander";
import { checkRequirements } from "./requirements.ts";
import { runInSandbox, finish, start, stop } from "./sandbox.ts";
import { setUpToolchain } from "./toolchain.ts";
import { main } from "./tools/process.ts";

interface Named {
  name: string;
  vllm?: boolean;
  keda?: boolean;
  secondNode?: boolean;
}

async function runOnce({ name, ...features }: Named, command: string[]): Promise<number> {
  await start(name, { tethered: true, ...features });
  return finish(name, await runInSandbox(name, command));
}

const program = new Command("sandbox").description("A local Kubernetes cluster and Pulumi, with no Docker.");
const command = (usage: string, description: string, name = "default") =>
  program.command(usage).description(description).option("--name <name>", "which sandbox", name);

const withVllm = new Option("--vllm", "add an image with real vLLM for CPU, and the model's weights");
const withoutKeda = new Option("--no-keda", "leave out KEDA's images, which take some 10 minutes to build");
const withSecondNode = new Option("--second-node", "add a second node, which starts cordoned");

command("setup", "download and build the tools")
  .addOption(withoutKeda)
  .action(({ keda }: Named) =>
    main(async () => {
      await checkRequirements();
      await setUpToolchain({ keda });
    }),
  );
command("start", "start a sandbox and leave it running")
  .addOption(withVllm)
  .addOption(withoutKeda)
  .addOption(withSecondNode)
  .action(({ name, ...features }: Named) => main(() => start(name, features)));
command("stop", "stop a sandbox and remove its files").action(({ name }: Named) => main(() => stop(name)));
command("exec <command...>", "run a command in a sandbox").action((words: string[], { name }: Named) =>
  main(() => {
    // Ctrl-C reaches the command too, which decides what it means.
    process.on("SIGINT", () => {});
    return runInSandbox(name, words);
  }),
);
command("run <command...>", "start a sandbox, run a command in it, and stop it", `run-${process.pid}`)
  .addOption(withVllm)
  .addOption(withoutKeda)
  .addOption(withSecondNode)
  .action((words: string[], options: Named) => main(() => runOnce(options, words)));

await program.parseAsync();
