import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, relative } from "node:path";
import { Command } from "commander";
import { readFolderPin } from "../operations/pins/folder.ts";
import { fetchPin } from "../operations/pins/hub.ts";
import { findStackFile } from "../operations/stack-file.ts";
import { describeModel } from "../plan/fit/index.ts";
import { GiB } from "../plan/model/block.ts";
import { printable } from "../settings/finding.ts";
import { loadFile } from "../settings/load.ts";
import { type Pin, pinFile, projectOf } from "../settings/models.ts";
import { UserError } from "../settings/user-error.ts";
import { type ModelPlace, modelSchema, placeOf } from "../settings/weights.ts";

/** Where the files of a model that is not on the Hub are found. */
interface Whereabouts {
  stack?: string;
  from?: string;
}

async function readPin(model: string, revision: string, env: NodeJS.ProcessEnv, where: Whereabouts): Promise<Pin> {
  switch (placeOf(model)) {
    case "hub":
      return fetchPin(model, revision, env);
    case "folder":
      return readFolderPin(model, where.from ?? model);
    case "oci":
      return (await import("../operations/pins/oci.ts")).fetchImagePin(model);
    case "s3": {
      const file = where.stack ?? findStackFile();
      const stack = file === undefined ? undefined : loadFile(file);
      const fault = stack?.findings.find(({ path }) => !stack.complete || /^s3(\.|$)/.test(path));
      if (fault) throw new UserError(`${file} does not say where the store is. ${fault.message}`);
      return (await import("../operations/pins/s3.ts")).fetchStorePin(model, stack);
    }
  }
}

const consequences: Record<ModelPlace, string> = {
  hub: "Graphs of this model now run that commit, and a new commit is a new generation.",
  s3: "Graphs of this model now run these files. Pin it again to release others.",
  oci: "Graphs of this model now run that digest. Pin it again to release another.",
  folder: "The plan now checks that it fits.",
};

/** Saves a model's pin under `folder`, and returns what to tell the user. */
export async function pinModel(
  typed: string,
  revision: string,
  folder: string,
  env: NodeJS.ProcessEnv,
  where: Whereabouts = {},
): Promise<string> {
  const { data: model, error: fault } = modelSchema.safeParse(typed);
  if (model === undefined || /\/\.+$/.test(model))
    throw new UserError(`This names no model. ${fault?.issues[0]?.message ?? ""}`);
  const pin = await readPin(model, revision, env, where);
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
  const version = pin.revision ?? pin.imageDigest;
  return [
    `Pinned ${model}${version ? ` at ${version}` : ""}.`,
    pin.weightBytes
      ? `Its weights are ${(pin.weightBytes / GiB).toFixed(2)} GiB.`
      : "No size was found for its weights, so the plan works it out from the config.",
    ...(unsizable ? [`Tandem cannot size its cache, as ${unsizable}.`] : []),
    `Commit ${relative(".", file)}.`,
    consequences[placeOf(model)],
  ].join("\n");
}

export const command = new Command("pin")
  .description("save a model's config, weight size and version (reads HF_TOKEN and HF_ENDPOINT, or AWS' variables)")
  .argument("<model>", "as the graph's model names it")
  .option("--revision <revision>", "on the Hub: a branch, tag or commit", "main")
  .option("--stack <file>", "for s3://: the file whose s3 names the store (default: the selected stack's)")
  .option("--from <folder>", "for a path under mounts: where this machine has the same files")
  .option("--dir <folder>", "the folder that holds models/ (default: the Pulumi project's, or this one)")
  .action(async (model: string, { revision, dir, ...where }: Whereabouts & { revision: string; dir?: string }) => {
    console.log(printable(await pinModel(model, revision, dir ?? projectOf("."), process.env, where)));
  });
