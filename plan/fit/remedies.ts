// The smallest changes that make a model fit. Each is tried before it is named.
import type { RoleSettings } from "../../settings/graphs/role.ts";
import { hasRoutedExperts } from "../model/architecture.ts";
import { withArgs } from "../roles/user-args.ts";
import { type Card, utilizationOf } from "./card.ts";
import { fitModel, type Model } from "./index.ts";
import { tensorParallelSizes, undivided } from "./split.ts";

// A shorter context is of little use, so it is not offered.
const shortestUseful = 2048;

// Past the last of these, the driver's own memory can leave less free than vLLM asks for.
const usualShares = [0.9, 0.92, 0.95];

const roundLength = (tokens: number): number => Math.floor(tokens / 1024) * 1024;

export type Change = Pick<
  RoleSettings,
  "tensorParallel" | "quantization" | "maxModelLen" | "expertParallel" | "pipelineParallel" | "memoryUtilization"
>;

/** Changes that each work by themselves: a shorter length, more of the card, more cards, FP8, and only then several together. */
export function remedies(model: Model, card: Card, settings: RoleSettings, mayStage = false): Change[] {
  if (!model.architecture) return [];
  const tried = (change: Change): Change[] => {
    if (undivided(model, card, { ...settings, ...change })) return [];
    const fit = fitModel(model, card, { ...settings, ...change });
    if (fit && fit.longest >= fit.length) return [change];
    return fit && fit.longest >= shortestUseful ? [{ ...change, maxModelLen: roundLength(fit.longest) }] : [];
  };
  // Whole experts need not split, which allows further sizes.
  const routed = hasRoutedExperts(model.architecture);
  const wider = (base: Change) =>
    tensorParallelSizes(model, card, { ...settings, expertParallel: routed })
      .filter((cards) => cards > (settings.tensorParallel ?? 1))
      .flatMap((tensorParallel) => {
        const whole = undivided(model, card, { ...settings, tensorParallel }) && { expertParallel: true };
        return tried({ tensorParallel, ...whole, ...base });
      });
  const keepsFormat = model.format || withArgs(settings).quantization || settings.dtype === "float32";
  const fp8 = keepsFormat ? undefined : { quantization: "fp8" };
  // Stages are the last resort, as they work in turn.
  const staged = () =>
    [2, 4, 8]
      .filter((stages) => mayStage && stages > (settings.pipelineParallel ?? 1))
      .flatMap((pipelineParallel) => tried({ pipelineParallel }));
  const sliced = wider({});
  const spread = sliced.length > 0 ? sliced : staged();
  const quantized = fp8 ? [...tried(fp8), ...wider(fp8)][0] : undefined;
  const fewest = spread[0]?.tensorParallel ?? Infinity;
  // What Gaudi leaves free is what its warm-up works in.
  const fuller = usualShares
    .filter((share) => share > utilizationOf(card, settings) && (!card.gaudi || share <= utilizationOf(card, {})))
    .flatMap((memoryUtilization) => tried({ memoryUtilization }))
    .find(({ maxModelLen }) => !maxModelLen);
  const found = [
    ...tried({}),
    fuller,
    spread.find(({ maxModelLen }) => !maxModelLen),
    tried({}).length > 0 ? undefined : spread[0],
    (quantized?.tensorParallel ?? 1) < fewest ? quantized : undefined,
  ].filter((change) => change !== undefined);
  return [...new Set(found)].sort((a, b) => Object.keys(a).length - Object.keys(b).length);
}
