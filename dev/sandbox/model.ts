import { join } from "node:path";
import { cachedTool } from "./tools/cache.ts";
import { runOnline } from "./tools/process.ts";

/** The model that the sandbox's Hub mirror always serves. */
export const model = { id: "HuggingFaceTB/SmolLM2-135M-Instruct", commit: "12fd25f77366fa6b3b4b768ec3050bf629380bac" };

/** It serves these too in a sandbox with real vLLM. */
export const embedder = { id: "intfloat/e5-small-v2", commit: "ffb93f3bd4047442299a41ebb6fa998a38507c52" };
export const reranker = {
  id: "cross-encoder/ms-marco-MiniLM-L6-v2",
  commit: "233902d25c440f23af6f7d6e94d2946bac0bee0a",
};

export interface HubModel {
  id: string;
  commit: string;
  folder: string;
}

const tokenizerFiles = [
  "config.json",
  "generation_config.json",
  "merges.txt",
  "special_tokens_map.json",
  "tokenizer.json",
  "tokenizer_config.json",
  "vocab.json",
];

const weightsFile = "model.safetensors";
const bertFiles = [
  "config.json",
  "special_tokens_map.json",
  "tokenizer.json",
  "tokenizer_config.json",
  "vocab.txt",
  weightsFile,
];
// These tell vLLM how to make one vector of a text's tokens.
const poolingFiles = ["modules.json", "sentence_bert_config.json", "1_Pooling/config.json"];

const download = `
import sys, huggingface_hub
model, commit, folder, *files = sys.argv[1:]
for file in files:
    huggingface_hub.hf_hub_download(model, file, revision=commit, local_dir=folder)`;

/** Downloads the mirror's models once, with the huggingface_hub of `venv`. */
export function hubModels(venv: string, { weights }: { weights: boolean }): Promise<HubModel[]> {
  const fetched = async (name: string, source: typeof model, files: string[]) => ({
    ...source,
    folder: await cachedTool(name, [source, files], (folder) =>
      runOnline([join(venv, "bin/python3"), "-c", download, source.id, source.commit, folder, ...files]),
    ),
  });
  return Promise.all(
    weights
      ? [
          fetched("model", model, [...tokenizerFiles, weightsFile]),
          fetched("embedder", embedder, [...bertFiles, ...poolingFiles]),
          fetched("reranker", reranker, bertFiles),
        ]
      : [fetched("tokenizer", model, tokenizerFiles)],
  );
}
