import { Command } from "commander";
import type { z } from "zod";
import { acceleratorNames } from "../catalog/accelerators.ts";
import { readManifests } from "../importer/manifests.ts";
import { Notes } from "../importer/notes.ts";
import { importStack, isDeployment, type Options } from "../importer/stack.ts";
import { plural } from "../plan/words.ts";
import { formatFinding, printable } from "../settings/finding.ts";
import { readTextFile, readTextStream } from "../settings/text-file.ts";
import { UserError } from "../settings/user-error.ts";
import * as v from "../settings/values.ts";
import { stackYaml } from "./stack-yaml.ts";

export interface Outcome {
  /** The stack file. Empty where every deployment was refused. */
  yaml: string;
  /** For standard error. */
  remarks: string[];
  /** Every deployment was imported, and the stack plans. */
  ok: boolean;
}

const standardInput = "standard input";
const isStandardInput = (file: string) => file === "-" || file === "/dev/stdin";
const nameOf = (file: string) => (isStandardInput(file) ? standardInput : file);

/** `piped` is the text of the file `-`. */
export function importFiles(files: string[], options: Options = {}, piped = ""): Outcome {
  const notes = new Notes();
  const manifests = [...new Set(files)].flatMap((file) =>
    readManifests(isStandardInput(file) ? piped : readTextFile(file), nameOf(file), notes.about("")),
  );
  if (!manifests.some(isDeployment)) {
    throw new UserError(
      `There is no DynamoGraphDeployment in ${files.map(nameOf).join(" or ")}. For those that run: kubectl get dynamographdeployments -o yaml`,
    );
  }
  const { settings, plan, refusals } = importStack(manifests, options, notes);
  const errors = refusals.map((text) => printable(`error: ${text}`));
  if (!settings || !plan) return { yaml: "", remarks: errors, ok: false };
  const faults = plan.findings.filter(({ level }) => level === "error");
  const warnings = plan.findings.length - faults.length;
  const next =
    warnings > 0 ? [`note: Save the stack, and run tandem plan on it: it has ${plural(warnings, "warning")}.`] : [];
  const comments = [
    ...plan.pools.map(({ name, settings: { selector } }) => [
      `pools.${name}.nodes`,
      selector ? "How many match." : "Your nodes' names.",
    ]),
    ...plan.graphs
      .filter(({ settings: { image } }) => image !== options.image && image?.startsWith("registry.example.com/"))
      .map(({ path }) => [`${path}.image`, "A placeholder."]),
  ];
  return {
    yaml: stackYaml(settings, Object.fromEntries(comments)),
    remarks: [
      ...notes.list().map((text) => printable(`note: ${text}`)),
      ...next,
      ...faults.map(formatFinding),
      ...errors,
    ],
    ok: plan.ok && refusals.length === 0,
  };
}

function readStandardInput(): Promise<string> {
  if (process.stdin.isTTY) console.error("Paste the manifests, and end them with Ctrl-D.");
  return readTextStream(process.stdin, standardInput);
}

const checked = (option: string, schema: z.ZodType) => (text: string) => {
  const { data, error } = schema.safeParse(text);
  if (error) throw new UserError(`${option}: ${error.issues[0]?.message}`);
  return data;
};

export const command = new Command("import")
  .description("print the stack file for DynamoGraphDeployments, and on standard error what is not carried over")
  .argument("<files...>", "manifests, or the output of kubectl get -o yaml; - is standard input")
  .option(
    "--accelerator <card>",
    "the cards to run on, such as gaudi3 or b60",
    checked("--accelerator", v.choice(acceleratorNames)),
  )
  .option("--image <image>", "the image to run instead of the manifest's", checked("--image", v.image))
  .action(async (files: string[], options: Options) => {
    const piped = files.some(isStandardInput) ? await readStandardInput() : "";
    const { yaml, remarks, ok } = importFiles(files, options, piped);
    process.stdout.write(yaml);
    for (const remark of remarks) console.error(remark);
    if (!ok) process.exitCode = 1;
  });
