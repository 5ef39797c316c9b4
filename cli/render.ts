import { Command } from "commander";
import { stringify } from "yaml";
import { planStack } from "../plan/index.ts";
import { formatFinding } from "../settings/finding.ts";
import { loadFile } from "../settings/load.ts";

export const command = new Command("render")
  .description("print the Kubernetes objects that up would apply, without secret values")
  .argument("<file>", "a stack file or a Pulumi.<stack>.yaml")
  .action(async (file: string) => {
    const plan = planStack(loadFile(file));
    for (const finding of plan.findings) console.error(formatFinding(finding));
    if (!plan.ok) {
      process.exitCode = 1;
      return;
    }
    const { renderObjects } = await import("../components/program/render.ts");
    // Pulumi takes a stack trace for each of its promises, which is a fifth of the time. One frame still places a fault.
    Error.stackTraceLimit = 1;
    // Kubernetes reads YAML 1.1, in which an unquoted `on` or `no` is not text.
    const options = { compat: "yaml-1.1", lineWidth: 0, aliasDuplicateObjects: false } as const;
    process.stdout.write((await renderObjects(plan)).map((object) => `---\n${stringify(object, options)}`).join(""));
  });
