import { existsSync } from "node:fs";
import { devNull } from "node:os";
import { Command } from "commander";
import { ownProgramOf } from "../operations/stack-file.ts";
import { keepSupportTaints, taintsOf } from "../plan/diff/support-taints.ts";
import { planStack } from "../plan/index.ts";
import type { Plan } from "../plan/types/stack.ts";
import { hasErrors } from "../settings/finding.ts";
import { loadFile, type Spec } from "../settings/load.ts";
import { UserError } from "../settings/user-error.ts";
import { code } from "./diff/escape.ts";
import { comparisonSections, findingsMarkdown } from "./diff/markdown.ts";

/** Whether a plan holds all of the user's settings. Faulty settings are taken out before planning. */
function isComplete({ spec, graphs }: Plan): boolean {
  return !hasErrors(spec.findings) && graphs.length === Object.keys(spec.settings.graphs).length;
}

/** The new plan as `up` applies it to a stack that runs: support pods keep the tolerations that they have. */
function asApplied(before: Plan, after: Plan): Plan {
  const isRunning = before.namespace === after.namespace && before.graphs.some(({ parked }) => !parked);
  const deployedTaints = taintsOf(before.support.placement.tolerations);
  const spec = isRunning ? keepSupportTaints(after.spec, deployedTaints) : after.spec;
  return { ...planStack(spec), settings: after.settings };
}

function openingRemarks(before: Plan | undefined, after: Plan | undefined): string[] {
  const remarks: string[] = [];
  if (after && !after.ok) {
    remarks.push("**`up` will be refused, and nothing will change,** until the errors below are fixed.");
  }
  if (!before) remarks.push("The old file does not exist, so this is a new stack.");
  if (before && !isComplete(before)) {
    remarks.push(
      "The old file has errors, so what runs now is not known. Read `pulumi preview` for what will be down or lost.",
    );
  }
  if (!after) {
    remarks.push("The new file does not exist. The stack runs, and bills, until `pulumi destroy`, which does this:");
  }
  return remarks;
}

function changeSections(before: Plan | undefined, after: Plan | undefined): string[] {
  const latest = after ?? before;
  if (!latest || !isComplete(latest)) return [];
  if (!before) return comparisonSections(undefined, after);
  // What runs now is not known, so the first section, which would promise that nothing is lost, is left out.
  if (!isComplete(before)) return comparisonSections(undefined, after).slice(1);
  return comparisonSections(before, after && asApplied(before, after));
}

/** Markdown for a reviewer. A side that is absent makes the stack new, or deleted. */
export function summarize(oldSpec: Spec | undefined, newSpec: Spec | undefined): { markdown: string; ok: boolean } {
  // The files are two versions of one stack, whatever they are called.
  const stack = (newSpec ?? oldSpec)?.stack ?? "";
  const before = oldSpec && planStack({ ...oldSpec, stack });
  const after = newSpec && planStack({ ...newSpec, stack });
  const sections = [
    `### Stack ${code(stack)}`,
    ...openingRemarks(before, after),
    ...changeSections(before, after),
    ...(after ? findingsMarkdown(after) : []),
  ];
  return { markdown: `${sections.join("\n\n")}\n`, ok: after?.ok ?? true };
}

/** Git passes the null device for a file that one side lacks. */
const loadIfExists = (file: string) => (existsSync(file) && file !== devNull ? loadFile(file) : undefined);

export const command = new Command("diff")
  .description("print what a change does to capacity, availability and cost, as Markdown")
  .argument("<old>", "the stack file or Pulumi.<stack>.yaml as it was; one that does not exist means a new stack")
  .argument("<new>", "the same, as it will be")
  .action((oldFile: string, newFile: string) => {
    if (ownProgramOf(newFile))
      return console.log(
        "The project's own program declares this stack, so no file says what changes. `pulumi preview` prints the summary.",
      );
    const oldSpec = loadIfExists(oldFile);
    const newSpec = loadIfExists(newFile);
    if (!oldSpec && !newSpec) throw new UserError(`Neither ${oldFile} nor ${newFile} exists. Check the paths.`);
    const { markdown, ok } = summarize(oldSpec, newSpec);
    process.stdout.write(markdown);
    if (!ok) process.exitCode = 1;
  });
