import { knownModels } from "../../catalog/models/known.ts";
import type { ModelSource } from "../../spec/models.ts";
import { type Architecture, readArchitecture } from "./architecture.ts";
import { Unsizable } from "./config.ts";
import { type Quantization, readQuantization } from "./quantization.ts";
import { weightBytes } from "./weights.ts";

export interface Model {
  id: string;
  /** As messages call it. */
  name: string;
  /** Some layers keep a fixed state instead of a KV cache. */
  hybrid: boolean;
  architecture?: Architecture;
  /** That of the checkpoint. */
  quantization?: Quantization;
  /** The checkpoint's exact size over the computed one. */
  correction: number;
  /** Why there is no architecture. Absent where there is no config at all. */
  unsizable?: string;
  source?: ModelSource;
}

// The Hub ignores case.
const catalog = new Map(Object.entries(knownModels).map(([id, config]) => [id.toLowerCase(), config]));

function size(architecture: Architecture, exactBytes: number | undefined): Pick<Model, "quantization" | "correction"> {
  const settings = architecture.quantizationConfig;
  const quantization = settings && readQuantization(settings);
  const ratio = exactBytes && exactBytes / weightBytes(architecture, { cards: 1, numberBytes: 2, quantization });
  if (settings && !quantization && !ratio)
    throw new Unsizable(`its ${String(settings.quant_method)} quantization is of a kind that is not known`);
  return { quantization, correction: !ratio || (ratio > 1 && architecture.surplus) ? 1 : ratio };
}

/** What is known of a model: from the stack's own files, or else from the catalog. */
export function describeModel(id: string | undefined, source: ModelSource | undefined): Model | undefined {
  if (!id) return undefined;
  const unknown: Model = {
    id,
    name: id.startsWith("/") ? "This model" : (id.split("/").at(-1) ?? id),
    hybrid: false,
    correction: 1,
    source,
  };
  const config = source?.config ?? catalog.get(id.toLowerCase());
  if (!config) return unknown;
  try {
    const architecture = readArchitecture(config);
    const hybrid = architecture.layers.flat().some(({ state }) => state);
    return { ...unknown, hybrid, architecture, ...size(architecture, source?.weightBytes) };
  } catch (error) {
    if (!(error instanceof Unsizable)) throw error;
    return { ...unknown, unsizable: error.message };
  }
}
