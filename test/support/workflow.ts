// Runs a repository's GitHub workflows. Of the actions that they use, only checkout, artifacts and its own do anything.
import { copyFileSync, cpSync, existsSync, mkdirSync, mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { runInNewContext } from "node:vm";
import { parse } from "yaml";
import { attempt, succeed } from "./live-stack.ts";

const read = (...path: string[]) => parse(readFileSync(join(...path), "utf8"));
export const workflow = (repository: string, name: string) => read(repository, ".github/workflows", name);

const functions = { cancelled: () => false, contains: (list, item) => list.includes(item), fromJSON: JSON.parse };

/** Our workflows keep to expressions that mean the same in JavaScript, once a missing property is harmless. */
function evaluate(expression: string, context: object): unknown {
  const source = expression
    .replace(/^\$\{\{|\}\}$/g, "")
    .replace(/([\w.]+)\.\*\.(\w+)/g, "Object.values($1).map((each) => each.$2)")
    .replaceAll(".", "?.");
  return runInNewContext(source, { ...context, ...functions });
}

const filled = (values: object = {}, context: object): Record<string, string> =>
  Object.fromEntries(
    Object.entries(values).map(([key, text]) => [
      key,
      String(text).replace(/\$\{\{.*?\}\}/g, (expression) => String(evaluate(expression, context) ?? "")),
    ]),
  );

/** After a failure or a skip, only a condition that asks about the run's status is even looked at. */
export const starts = (step: { if?: string }, context: object, succeededSoFar = true): boolean =>
  Boolean((succeededSoFar || step.if?.includes("cancelled()")) && evaluate(step.if ?? "true", context));

export interface Run {
  /** `github` and `vars`. */
  context: object;
  /** What each job clones, at its HEAD. */
  repository: string;
  /** Where the run's jobs and artifacts go. */
  folder: string;
  env: Record<string, string>;
  /** The secrets of a GitHub environment, as a job enters it. */
  enter(environment: string): object;
}

const pairsIn = (file: string) =>
  Object.fromEntries([...readFileSync(file, "utf8").matchAll(/^(\w+)=(.*)$/gm)].map((line) => line.slice(1)));

async function runJob(job, shared: object, run: Run, given: object) {
  const temp = mkdtempSync(join(run.folder, "job-"));
  const [cwd, artifacts] = [join(temp, "work"), join(run.folder, "artifacts")];
  const names = ["GITHUB_ENV", "GITHUB_PATH", "GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY"];
  const files = Object.fromEntries(names.map((name) => [name, join(temp, name)]));
  for (const each of [cwd, artifacts]) mkdirSync(each, { recursive: true });
  for (const each of Object.values(files)) writeFileSync(each, "");
  const secrets = job.environment ? run.enter(filled({ name: job.environment }, given).name) : {};
  const whole = { ...given, secrets, runner: { temp }, steps: {} };
  const result = { ok: true, output: "" };

  async function runSteps(steps, context: object) {
    for (const step of steps) {
      if (!starts(step, context, result.ok)) continue;
      const inputs = filled(step.with, context);
      if (step.uses?.startsWith("./"))
        await runSteps(read(cwd, step.uses, "action.yml").runs.steps, { ...context, inputs });
      if (step.uses?.startsWith("actions/checkout@"))
        await succeed([
          "git",
          "clone",
          `--depth=${Number(inputs["fetch-depth"] ?? 1) || 1000}`,
          `file://${run.repository}`,
          cwd,
        ]);
      if (step.uses?.startsWith("actions/download-artifact@")) cpSync(artifacts, inputs.path, { recursive: true });
      if (step.uses?.startsWith("actions/upload-artifact@") && existsSync(inputs.path))
        copyFileSync(inputs.path, join(artifacts, basename(inputs.path)));
      if (!step.run) continue;
      const env = {
        ...run.env,
        ...files,
        RUNNER_TEMP: temp,
        PATH: readFileSync(files.GITHUB_PATH, "utf8").replaceAll("\n", ":") + run.env.PATH,
        ...pairsIn(files.GITHUB_ENV),
        ...filled({ ...shared, ...step.env }, context),
      };
      const { code, output } = await attempt(["bash", "-eo", "pipefail", "-c", step.run], { cwd, env });
      if (step.id) whole.steps[step.id] = { outputs: pairsIn(files.GITHUB_OUTPUT) };
      result.output += output;
      result.ok &&= code === 0;
    }
  }
  await runSteps(job.steps, whole);
  return { ...result, outputs: filled(job.outputs, whole), page: readFileSync(files.GITHUB_STEP_SUMMARY, "utf8") };
}

/** Runs every job whose turn comes. `results` has `JOB` or `JOB STACK` for each, in order, and whether it passed. */
export async function runWorkflow(file: string, run: Run) {
  const { jobs, env } = workflow(run.repository, file);
  const done = {};
  const report = { results: [], output: "", page: "" };
  for (const [name, job] of Object.entries(jobs)) {
    const needs = Object.fromEntries([job.needs ?? []].flat().map((each) => [each, done[each]]));
    const context = { ...run.context, needs };
    const runs = starts(
      job,
      context,
      Object.values(needs).every(({ result }) => result === "success"),
    );
    done[name] = { result: runs ? "success" : "skipped", outputs: {} };
    if (!runs) continue;
    for (const stack of job.strategy ? evaluate(job.strategy.matrix.stack, context) : [undefined]) {
      const { ok, output, outputs, page } = await runJob(job, env, run, { ...context, matrix: { stack } });
      done[name] = { result: ok ? done[name].result : "failure", outputs };
      report.results.push([name, stack, !ok && "failed"].filter(Boolean).join(" "));
      report.output += output;
      report.page += page;
    }
  }
  return report;
}
