import { existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { Command } from "commander";
import { openBackend } from "../operations/reap/backend.ts";
import { awsCli } from "../operations/reap/leftovers.ts";
import { connectWithKubeconfig } from "../operations/reap/namespaces.ts";
import { reap } from "../operations/reap/reaper.ts";
import { printable } from "../settings/finding.ts";
import { readStackFile } from "../settings/layer.ts";
import { UserError } from "../settings/user-error.ts";

function projectName(): string {
  const file = ["Pulumi.yaml", "Pulumi.yml"].find((name) => existsSync(name));
  const name = file && readStackFile(file).values?.name;
  if (typeof name !== "string")
    throw new UserError(
      "This folder has no Pulumi.yaml with a name. Run reap in the project whose stacks it should see.",
    );
  return name;
}

export const command = new Command("reap")
  .description("list this project's stacks that have outlived their ttl")
  .option("--yes", "destroy them, and remove their namespaces where nothing else is in them", false)
  .option("--now <stack>", "take only this stack, whatever its ttl")
  .action(async ({ yes, now }: { yes: boolean; now?: string }) => {
    const project = projectName();
    if (now === "") throw new UserError("--now needs the name of a stack.");
    const troubled = await reap({
      backend: await openBackend(process.cwd()),
      aws: awsCli,
      connect: connectWithKubeconfig,
      now: Date.now,
      wait: (seconds) => sleep(seconds * 1000),
      say: (line) => console.log(printable(line)),
      project,
      yes,
      named: now,
    });
    if (!yes) console.log("Nothing was destroyed. Add --yes to destroy what has expired.");
    if (troubled.length > 0) throw new UserError(`These stacks may still bill: ${troubled.join(", ")}.`);
  });
