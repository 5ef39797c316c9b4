import { Command, Option } from "commander";
import { affectedSince, type Environment, findEnvironments, stages } from "../operations/project/environments.ts";

interface Choice {
  since?: string;
  behind?: boolean;
}

async function find({ since, behind }: Choice): Promise<Environment[]> {
  if (behind) return (await import("../operations/project/behind.ts")).environmentsBehind();
  return since === undefined ? findEnvironments() : affectedSince(since);
}

export const command = new Command("environments")
  .description("list the stacks that the workflows deploy, in order: name, stage and file")
  .option("--since <commit>", "only those that the changes since this commit may alter")
  .addOption(
    new Option("--behind", "only those that the changes since their last good up may alter; it asks Pulumi").conflicts(
      "since",
    ),
  )
  .option("--json", "print their names: all, and those of each stage")
  .action(async ({ json, ...choice }: Choice & { json?: boolean }) => {
    const found = await find(choice);
    const byStage = stages.map((each) => found.filter(({ stage }) => stage === each).map(({ name }) => name));
    if (json) console.log(JSON.stringify({ all: byStage.flat(), stages: byStage }));
    else for (const { name, stage, file } of found) console.log([name, stage, file].join("\t"));
  });
