import { existsSync } from "node:fs";
import { devNull } from "node:os";
import { Command } from "commander";
import { keepSupportTaints, taintsOf } from "../plan/diff/support-taints.ts";
import { planStack } from "../plan/index.ts";
import type { Plan } from "../plan/types/stack.ts";
import { hasErrors } from "../settings/finding.ts";
import { loadFile, type Spec } from "../settings/load.ts";
import { UserError } from "../settings/user-error.ts";
import { code } from "./diff/escape.ts";
import { comparison, findingsMarkdown } from "./diff/markdown.ts";

/** Whether a plan is of the user's settings, rather than of what was left once the faulty ones were taken out. */
const isWhole = (spec: Spec, plan: Plan) =>
  !hasErrors(spec.findings) && plan.graphs.length === Object.keys(spec.settings.graphs).length;

/** The new plan as `up` applies it to a stack that runs: support pods keep the tolerations that they have. */
function asApplied(old: Plan, next: Plan): Plan {
  const runs = old.namespace === next.namespace && old.graphs.some(({ parked }) => !parked);
  const kept = runs ? keepSupportTaints(next.spec, taintsOf(old.support.placement.tolerations)) : next.spec;
  return { ...planStack(kept), settings: next.settings };
}

/** Markdown for a reviewer. A side that is absent makes the stack new, or deleted. */
export function summarize(oldSpec: Spec | undefined, newSpec: Spec | undefined): { markdown: string; ok: boolean } {
  // They are two versions of one stack, whatever their files are called.
  const stack = (newSpec ?? oldSpec)?.stack ?? "";
  const [old, next] = [oldSpec, newSpec].map((spec) => spec && planStack({ ...spec, stack }));
  const oldWhole = oldSpec && old && isWhole(oldSpec, old);
  const comparable = newSpec && next ? isWhole(newSpec, next) : oldWhole;
  const ok = next?.ok ?? true;
  const remarks = [
    !ok && "**`up` will be refused, and nothing will change,** until the errors below are fixed.",
    !old && "The old file does not exist, so this is a new stack.",
    old &&
      !oldWhole &&
      "The old file has errors, so what runs now is not known. Read `pulumi preview` for what will be down or lost.",
    !next && "The new file does not exist. The stack runs, and bills, until `pulumi destroy`, which does this:",
  ];
  const changes = comparable
    ? oldWhole
      ? comparison(old, next && asApplied(old, next))
      : comparison(undefined, next)
    : [];
  const sections = [
    `### Stack ${code(stack)}`,
    ...remarks.filter(Boolean),
    // With no old side to compare, the first section would promise that nothing is lost.
    ...changes.slice(old && !oldWhole ? 1 : 0),
    ...(next ? findingsMarkdown(next) : []),
  ];
  return { markdown: `${sections.join("\n\n")}\n`, ok };
}

export const command = new Command("diff")
  .description("print what a change does to capacity, availability and cost, as Markdown")
  .argument("<old>", "the stack file or Pulumi.<stack>.yaml as it was; one that does not exist means a new stack")
  .argument("<new>", "the same, as it will be")
  .action((...files: [string, string]) => {
    const [old, next] = files
      .slice(0, 2)
      .map((file) => (existsSync(file) && file !== devNull ? loadFile(file) : undefined));
    if (!old && !next) throw new UserError(`Neither ${files[0]} nor ${files[1]} exists. Check the paths.`);
    const { markdown, ok } = summarize(old, next);
    process.stdout.write(markdown);
    if (!ok) process.exitCode = 1;
  });
