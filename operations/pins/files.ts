// What a pin says of a model, wherever its files are.
import * as z from "zod";
import type { Tree } from "../../settings/merge.ts";
import { parseModelConfig } from "../../settings/models.ts";
import { UserError } from "../../settings/user-error.ts";

// A model can hold its weights in several formats. vLLM takes the first of these that it finds.
const formats = [/^model[^/]*\.safetensors$/, /^[^/]+\.safetensors$/, /^pytorch_model[^/]*\.bin$/];

/** The size of the checkpoint among a model's files; 0 where one of its sizes is not known. */
export function weightBytesOf(files: [name: string, bytes: number | null | undefined][]): number {
  const sizesOf = (format: RegExp) => files.filter(([name]) => format.test(name)).map(([, bytes]) => bytes ?? 0);
  const sizes = formats.map(sizesOf).find(({ length }) => length > 0) ?? [];
  return sizes.includes(0) ? 0 : sizes.reduce((sum, bytes) => sum + bytes, 0);
}

export function requireConfig(model: string, text: string | undefined): Tree {
  if (text === undefined) throw new UserError(`${model} holds no config.json. Pin a model in Transformers' format.`);
  const config = z.record(z.string(), z.unknown()).safeParse(parseModelConfig(text)).data;
  if (!config) throw new UserError(`The config.json of ${model} is not a JSON object. Copy it there again.`);
  return config;
}

/** Why a request had no answer. The error's own message can quote a credential. */
export function causeOf(error: unknown): string {
  const { name, code, cause } = error as { name: string; code?: string; cause?: { code?: string } };
  return cause?.code ?? code ?? name;
}
