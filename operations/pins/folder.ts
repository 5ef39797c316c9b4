// Reads a model that the pods have under `mounts`, from where this machine has the same files.
import { existsSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { largestConfig, type Pin } from "../../settings/models.ts";
import { readTextFile } from "../../settings/text-file.ts";
import { UserError } from "../../settings/user-error.ts";
import { requireConfig, weightBytesOf } from "./files.ts";

export function readFolderPin(model: string, folder: string): Pin {
  const file = join(folder, "config.json");
  if (!existsSync(file))
    throw new UserError(`This machine has no ${file}. Mount the share here, and name the model's folder with --from.`);
  const config = requireConfig(model, readTextFile(file, largestConfig));
  const sizeOf = (name: string) => statSync(join(folder, name), { throwIfNoEntry: false })?.size;
  const weightBytes = weightBytesOf(readdirSync(folder).map((name) => [name, sizeOf(name)])) || undefined;
  return { version: 1, model, weightBytes, config };
}
