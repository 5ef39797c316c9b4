// Reads the tables of catalog/vllm/registry.ts: what each release of vLLM knows of a model.
import {
  architecturesAdded,
  architecturesDropped,
  attentionBackends,
  configTypesAdded,
  transcribers,
} from "../../catalog/vllm/registry.ts";
import type { Tree } from "../../settings/merge.ts";

const wordsOf = (text: string) => text.trim().split(/\s+/);

const releaseWith = (table: Record<string, string>, name: string) =>
  Object.entries(table).find(([, text]) => wordsOf(text).includes(name))?.[0];

/** The classes that a config names for its model. vLLM takes the first that it has. */
export const architecturesOf = ({ architectures }: Tree): string[] =>
  [architectures].flat().filter((name) => typeof name === "string");

/** The first release with an architecture. Nothing for one that the oldest release has too, or that none has. */
export const firstReleaseWith = (architecture: string): string | undefined =>
  releaseWith(architecturesAdded, architecture);

/** The last release with an architecture, where vLLM has dropped it. */
export const lastReleaseWith = (architecture: string): string | undefined =>
  releaseWith(architecturesDropped, architecture);

/** The first release that reads a config of this type without the model's own code. Nothing where none does. */
export const firstReleaseReading = (modelType: string): string | undefined => releaseWith(configTypesAdded, modelType);

export const onlyTranscribes = (architecture: string): boolean => wordsOf(transcribers).includes(architecture);

export const attentionBackendNames = (): string[] => wordsOf(attentionBackends);
