import { join } from "node:path";
import { cachedTool } from "./tools/cache.ts";
import { runOnline } from "./tools/process.ts";

/** The one model that the sandbox's Hub mirror serves. */
export const model = { id: "HuggingFaceTB/SmolLM2-135M-Instruct", commit: "12fd25f77366fa6b3b4b768ec3050bf629380bac" };

const tokenizerFiles = [
  "config.json",
  "generation_config.json",
  "merges.txt",
  "special_tokens_map.json",
  "tokenizer.json",
  "tokenizer_config.json",
  "vocab.json",
];

const download = `
import sys, huggingface_hub
model, commit, folder, *files = sys.argv[1:]
for file in files:
    huggingface_hub.hf_hub_download(model, file, revision=commit, local_dir=folder)`;

/** Downloads the model once, with the huggingface_hub of `venv`, and returns its folder. */
export function modelFiles(venv: string, { weights }: { weights: boolean }): Promise<string> {
  const files = weights ? [...tokenizerFiles, "model.safetensors"] : tokenizerFiles;
  return cachedTool(weights ? "model" : "tokenizer", [model, files], (folder) =>
    runOnline([join(venv, "bin/python3"), "-c", download, model.id, model.commit, folder, ...files]),
  );
}
