import { knownModels } from "../../catalog/models/known.ts";
import { recurrentKeys, recurrentNames } from "../../catalog/vllm/model-types.ts";
import type { Tree } from "../../settings/merge.ts";
import type { ModelSource } from "../../settings/models.ts";
import { type Architecture, readArchitecture } from "./architecture.ts";
import { textConfigOf, Unsizable } from "./config.ts";
import { type Format, quantizationConfigOf, readFormat } from "./format.ts";

export interface Model {
  id: string;
  /** As messages call it. */
  name: string;
  /** Some layers keep a fixed state instead of a KV cache. Only said of a model that can be sized. */
  hybrid: boolean;
  /** The same, as far as any config or the model's name tells. */
  recurrent: boolean;
  config?: Tree;
  architecture?: Architecture;
  /** That of the checkpoint, where its config names one. */
  format?: Format;
  /** Why there is no architecture. Absent where there is no config at all. */
  unsizable?: string;
  source?: ModelSource;
}

// The Hub ignores case.
const catalog = new Map(Object.entries(knownModels).map(([id, config]) => [id.toLowerCase(), config]));

/** What is known of a model: from the stack's own files, or else from the catalog. */
export function describeModel(id: string | undefined, source: ModelSource | undefined): Model | undefined {
  if (!id) return undefined;
  const name = id.startsWith("/") ? "This model" : (id.split("/").findLast(Boolean) ?? id);
  const config = source?.config ?? catalog.get(id.toLowerCase());
  if (!config) return { id, name, hybrid: false, recurrent: recurrentNames.test(id), source };
  const stored = quantizationConfigOf(config);
  const format = stored && readFormat(stored, config.model_type);
  const recurrent = Object.keys(textConfigOf(config)).some((key) => recurrentKeys.test(key));
  const described = { id, name, hybrid: false, recurrent, config, format, source };
  try {
    const architecture = readArchitecture(config);
    const hybrid = architecture.layers.flat().some(({ state }) => state);
    if (format && !format.bytes && !source?.weightBytes)
      return {
        ...described,
        recurrent: hybrid,
        unsizable: `its ${format.method} quantization is of a kind that is not known`,
      };
    return { ...described, hybrid, recurrent: hybrid, architecture };
  } catch (error) {
    if (!(error instanceof Unsizable)) throw error;
    return { ...described, unsizable: error.message };
  }
}
