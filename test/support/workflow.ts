// Runs the commands of a GitHub workflow's job. Of the actions that it uses, only artifacts and our own do anything.
import assert from "node:assert/strict";
import { copyFileSync, cpSync, existsSync, mkdirSync, mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { runInNewContext } from "node:vm";
import { parse } from "yaml";
import { checkout } from "../../dev/sandbox/tools/cache.ts";
import { attempt } from "./live-stack.ts";

const read = (path: string) => parse(readFileSync(join(checkout, path), "utf8"));
export const workflow = (name: string) => read(`.github/workflows/${name}`);

/** Our workflows keep to expressions that mean the same in JavaScript, once a missing property is harmless. */
function evaluate(expression: string, context: object): unknown {
  const source = expression
    .replace(/^\$\{\{|\}\}$/g, "")
    .replace(/\.\*\.(\w+)/g, ".map((each) => each.$1)")
    .replaceAll(".", "?.");
  return runInNewContext(source, { ...context, cancelled: () => false, contains: (list, item) => list.includes(item) });
}

const filled = (values: object = {}, context: object): Record<string, string> =>
  Object.fromEntries(
    Object.entries(values).map(([key, text]) => [
      key,
      String(text).replace(/\$\{\{.*?\}\}/g, (expression) => String(evaluate(expression, context) ?? "")),
    ]),
  );

export const starts = (step: { if?: string }, context: object): boolean =>
  Boolean(evaluate(step.if ?? "true", context));

export interface Run {
  /** `github`, `vars` and `secrets`. */
  context: object;
  /** What each job gets a copy of, as its checkout. */
  repository: string;
  /** Where the run's jobs and artifacts go. */
  folder: string;
  env?: Record<string, string>;
}

export async function runJob(file: string, name: string, run: Run) {
  const { jobs, env: shared } = workflow(file);
  assert.ok(starts(jobs[name], run.context), `${name} would be skipped`);
  const temp = mkdtempSync(join(run.folder, `${name}-`));
  const [cwd, artifacts] = [join(temp, "work"), join(run.folder, "artifacts")];
  const files = { GITHUB_ENV: join(temp, "env"), GITHUB_STEP_SUMMARY: join(temp, "page") };
  for (const each of [cwd, artifacts]) mkdirSync(each, { recursive: true });
  for (const each of Object.values(files)) writeFileSync(each, "");
  const result = { ok: true, output: "" };

  async function runSteps(steps, context: object) {
    for (const step of steps) {
      if (!starts(step, context) || !(result.ok || step.if?.includes("cancelled()"))) continue;
      const inputs = filled(step.with, context);
      if (step.uses?.startsWith("./"))
        await runSteps(read(`${step.uses}/action.yml`).runs.steps, { ...context, inputs });
      if (step.uses?.startsWith("actions/checkout@")) cpSync(run.repository, cwd, { recursive: true });
      if (step.uses?.startsWith("actions/download-artifact@")) cpSync(artifacts, inputs.path, { recursive: true });
      if (step.uses?.startsWith("actions/upload-artifact@") && existsSync(inputs.path))
        copyFileSync(inputs.path, join(artifacts, basename(inputs.path)));
      // The checkout links to packages that are installed.
      if (!step.run || step.run.startsWith("npm ci")) continue;
      const set = [...readFileSync(files.GITHUB_ENV, "utf8").matchAll(/^(\w+)=(.*)$/gm)].map((line) => line.slice(1));
      const env = {
        ...run.env,
        ...files,
        RUNNER_TEMP: temp,
        ...Object.fromEntries(set),
        ...filled({ ...shared, ...step.env }, context),
      };
      const { code, output } = await attempt(["bash", "-eo", "pipefail", "-c", step.run], { cwd, env });
      result.output += output;
      result.ok &&= code === 0;
    }
  }
  await runSteps(jobs[name].steps, { ...run.context, runner: { temp } });
  return { ...result, page: readFileSync(files.GITHUB_STEP_SUMMARY, "utf8") };
}
