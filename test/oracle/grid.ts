// Public models, in the formats and with the settings that people try.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { describeModel } from "../../plan/fit/index.ts";
import type { Tree } from "../../settings/merge.ts";
import { parseModelConfig } from "../../settings/models.ts";
import { formatFor, formats } from "./formats.ts";

export interface Published {
  model: string;
  file: string;
  config: Tree;
}

export interface Point extends Published {
  /** Absent where the model is as published. */
  format?: string;
  changes: Tree;
  settings: Tree;
  /** Absent for cards that hold any model. */
  cardGiB?: number;
}

export function configsIn(folder: string): Published[] {
  return (existsSync(folder) ? readdirSync(folder) : [])
    .filter((name) => name.endsWith(".json") && !name.includes("hf_quant_config"))
    .sort()
    .map((name) => ({
      model: name.replace(/(_config)?\.json$/, "").replace("--", "/"),
      file: join(folder, name),
      config: parseModelConfig(readFileSync(join(folder, name), "utf8")) ?? {},
    }));
}

// Further copies of a shape that the grid has. MiMo needs code of its own, and this Llama 4 lacks its encoder's config.
const leftOut = /NVFP4|GLM-5\.\d|Ultra|M2\.7|Thinking|R1|r1|MiMo|Llama-4/;
const kept = /(Qwen3\.6-27B|Qwen3-235B-A22B|Gemma-4-31B-IT)-NVFP4/;

/** The models of these folders whose layers the plan can count. */
export const modelsIn = (...folders: string[]): Published[] =>
  folders
    .flatMap(configsIn)
    .filter(({ model }) => !leftOut.test(model) || kept.test(model))
    .filter(({ config }) => describeModel("a/b", { config: { ...config, quantization_config: null } })?.architecture);

/** The first value as often as `weight` of the others. */
export const mostly = <Value>(weight: number, usual: Value, ...others: Value[]) =>
  fc.constantFrom(...Array.from({ length: weight }, () => usual), ...others);

const settings = fc.record({
  tensorParallel: fc.constantFrom(1, 1, 2, 2, 2, 4, 4, 4, 8, 8, 8, 16, 3, 6),
  pipelineParallel: mostly(10, 1, 2, 3),
  dataParallel: mostly(6, 1, 2, 3),
  dtype: mostly<string | undefined>(9, undefined, "bfloat16", "float16", "float16", "float32"),
  quantization: mostly<string | undefined>(
    36,
    undefined,
    "fp8",
    "fp8",
    "fp8",
    "awq",
    "gptq_marlin",
    "fp8_per_block",
    "int4",
  ),
});

export const seedFor = (model: string, seed: number): number =>
  [...model].reduce((hash, letter) => (Math.imul(hash, 31) + letter.charCodeAt(0)) | 0, seed);

/** `count` points for each model. A model's points do not depend on the other models, and a larger count only adds. */
export async function gridOf(models: Published[], count: number, seed: number): Promise<Point[]> {
  const points = models.map(async ({ model, file, config }) => {
    const text = JSON.stringify(config);
    const point = fc.record({
      settings,
      format: text.includes("quantization_config")
        ? fc.constant(undefined)
        : mostly<string | undefined>(6, undefined, ...Object.keys(formats)),
      expertParallel: /experts":\d/.test(text) ? fc.boolean() : mostly(20, false, true),
    });
    return (await fc.sample(point, { seed: seedFor(model, seed), numRuns: count, unbiased: true })).map(
      ({ format, ...drawn }) => {
        const changes = format ? { quantization_config: formatFor(config, format) } : {};
        const settings = { ...drawn.settings, expertParallel: drawn.expertParallel };
        return { model, file, format, changes, config: { ...config, ...changes }, settings };
      },
    );
  });
  return (await Promise.all(points)).flat();
}
