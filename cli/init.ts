import { Command } from "commander";
import { initialise, type InitOptions } from "../operations/project/scaffold.ts";
import { placeholder } from "../settings/placeholders.ts";

export const command = new Command("init")
  .description("write a Pulumi project into the current folder, or add an environment to it")
  .argument("[file]", "a stack file of your own, or the name of one that Tandem ships (default: stack.yaml, or mocker)")
  .option("--stack <name>", "the Pulumi stack to write a config for (default: dev)")
  .option("--name <project>", "the name of a new project (default: the folder's)")
  .option("--github", "also write the workflows that preview, deploy and clean up")
  .action((chosen: string | undefined, options: InitOptions) => {
    const { written, added, warnings } = initialise({ ...options, chosen });
    console.log(written.length > 0 ? `Wrote ${written.join(", ")}.` : "The workflows are up to date.");
    if (added) {
      const { settings, config, stack } = added;
      console.log(
        `Edit ${settings}, and replace any ${placeholder} in ${config}. Then:\n  npx tandem plan ${config}\n  pulumi stack init ${stack}\n  pulumi up`,
      );
    }
    if (options.github) console.log("To set up GitHub, follow node_modules/pulumi-tandem/docs/pull-requests.md.");
    for (const warning of warnings) console.error(`warning: ${warning}`);
  });
