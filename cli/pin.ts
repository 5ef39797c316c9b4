import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, relative } from "node:path";
import { Command } from "commander";
import { fetchPin } from "../operations/hub.ts";
import { describeModel } from "../plan/fit/index.ts";
import { GiB } from "../plan/model/block.ts";
import { printable } from "../settings/finding.ts";
import { pinFile, projectOf } from "../settings/models.ts";
import { UserError } from "../settings/user-error.ts";

/** Saves a model's pin under `folder`, and returns what to tell the user. */
export async function pinModel(
  model: string,
  revision: string,
  folder: string,
  env: NodeJS.ProcessEnv,
): Promise<string> {
  if (!/^\w[\w.-]*(\/\w[\w.-]*)?$/.test(model))
    throw new UserError("This is not a Hugging Face id. Write it as in Qwen/Qwen3-0.6B.");
  const pin = await fetchPin(model, revision, env);
  const file = pinFile(folder, model);
  try {
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, `${JSON.stringify(pin, null, 2)}\n`);
  } catch (error) {
    throw new UserError(
      `${file} cannot be written (${(error as NodeJS.ErrnoException).code}). Choose another folder with --dir.`,
    );
  }
  const unsizable = describeModel(model, pin)?.unsizable;
  return [
    `Pinned ${model} at ${pin.revision}.`,
    pin.weightBytes
      ? `Its weights are ${(pin.weightBytes / GiB).toFixed(2)} GiB.`
      : "The Hub gave no size for its weights.",
    ...(unsizable ? [`Tandem cannot size its cache, as ${unsizable}.`] : []),
    `Commit ${relative(".", file)}.`,
    "Graphs of this model now run that commit, and a new commit is a new generation.",
  ].join("\n");
}

export const command = new Command("pin")
  .description("save a model's config, weight size and commit from the Hub (reads HF_TOKEN and HF_ENDPOINT)")
  .argument("<model>", "a Hugging Face id")
  .option("--revision <revision>", "a branch, tag or commit", "main")
  .option("--dir <folder>", "the folder that holds models/ (default: the Pulumi project's, or this one)")
  .action(async (model: string, { revision, dir }: { revision: string; dir?: string }) => {
    console.log(printable(await pinModel(model, revision, dir ?? projectOf("."), process.env)));
  });
