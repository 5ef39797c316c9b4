import { Command } from "commander";
import { affectedSince, findEnvironments, stages } from "../operations/project/environments.ts";

export const command = new Command("environments")
  .description("list the stacks that the workflows deploy, in order: name, stage and file")
  .option("--since <commit>", "only those that the changes since this commit may alter")
  .option("--json", "print their names: all, and those of each stage")
  .action(({ since, json }: { since?: string; json?: boolean }) => {
    const found = since === undefined ? findEnvironments() : affectedSince(since);
    const byStage = stages.map((each) => found.filter(({ stage }) => stage === each).map(({ name }) => name));
    if (json) console.log(JSON.stringify({ all: byStage.flat(), stages: byStage }));
    else for (const { name, stage, file } of found) console.log([name, stage, file].join("\t"));
  });
