import { vllmSince } from "../../catalog/vllm/releases.ts";
import type { RoleSettings } from "../../settings/graphs/role.ts";
import { switchIn } from "../args/read.ts";
import type { Architecture } from "../model/architecture.ts";
import type { Format } from "../model/format.ts";
import type { Model } from "../model/index.ts";
import type { Quantization } from "../model/quantization.ts";
import { copiesSharedExperts, layoutOf } from "../roles/layout.ts";
import { withArgs } from "../roles/user-args.ts";
import { isAmong, vllmOf } from "../roles/vllm-release.ts";
import type { GraphShape, RolePlan } from "../types/graphs.ts";
import type { PoolPlan } from "../types/pools.ts";
import { type Card, platformOf } from "./card.ts";
import { cacheTypeOf, loadingOf, methodNamed, widens } from "./loading.ts";
import { type Fit, fitStages } from "./stages.ts";
import { weightBytes } from "./weights.ts";

export { describeModel, type Model } from "../model/index.ts";
export type { Fit } from "./stages.ts";

/** Only Gaudi and XPU cards have a formula. */
export const cardOf = ({ accelerator: { family }, memoryGiB }: PoolPlan, vllm?: string): Card | undefined =>
  family === "gaudi" || family === "xpu" ? { gaudi: family === "gaudi", memoryGiB, vllm } : undefined;

/** A role's card, with the vLLM that drives it. */
export function cardOfRole(graph: GraphShape, role: RolePlan): Card | undefined {
  const card = cardOf(role.pool, vllmOf(graph, role)?.version);
  return card && { ...card, underDynamo: graph.dynamo !== undefined };
}

const quantizationOf = (format: Format | undefined): Quantization | undefined =>
  format?.bytes
    ? {
        method: format.scheme ?? format.method,
        bytes: format.bytes,
        expertBytes: format.expertBytes,
        covers: format.covers,
      }
    : undefined;

/** A pinned size over the computed one, leaving out what the checkpoint may hold and vLLM does not load. */
function correctionOf(architecture: Architecture, stored: Format | undefined, exact: number | undefined): number {
  if (!exact) return 1;
  const computed = weightBytes(architecture, { cards: 1, numberBytes: 2, quantization: quantizationOf(stored) });
  return Math.min(exact, Math.max(computed, exact - architecture.surplus)) / computed;
}

/** A checkpoint's experts take more on a card than in its files, where vLLM allocates a needless gate or copies scales. */
function asAllocated(format: Format, { ungated }: Architecture, { vllm }: Card, expertCards: number): Format {
  const { method, bytes = 0, scaleBytes = 0, reordered, expertBytes = () => bytes } = format;
  const addsGate =
    ungated && /^(fp8$|(auto_)?(awq|gptq))/.test(method) && isAmong(vllm, { until: vllmSince.gatelessExperts });
  // Where inputs are reordered, every card keeps all the scales of the last of an expert's three matrices.
  const copiedScales = reordered && method.includes("gptq") ? (scaleBytes * (expertCards - 1)) / 3 : 0;
  if (!addsGate && !copiedScales) return format;
  return { ...format, expertBytes: (columns) => (addsGate ? 1.5 : 1) * (expertBytes(columns) + copiedScales) };
}

/** Nothing where the model's shape is not known, or what its quantization makes of it. */
export function fitModel(model: Model, card: Card, given: RoleSettings): Fit | undefined {
  const { architecture } = model;
  const settings = { ...withArgs(given), kvCacheDtype: cacheTypeOf(model, card, given) };
  const { method, format, online, dtype } = loadingOf(model, card, settings);
  if (!architecture || (online && !format?.bytes)) return undefined;
  // Gaudi's own model classes build their encoders all the same.
  const textOnly = !card.gaudi && switchIn(settings.args, "--language-model-only");
  const ends = architecture.ends.filter(({ part }) => !textOnly || part !== "encoder");
  const { tensor, data, wholeExperts } = layoutOf(settings);
  const wide = (platformOf(card).computesIn ?? dtype) === "float32";
  // Scales are numbers of the model's type. About a third of a layer's weights are split along their input.
  const moreScales = Number(wide) + (methodNamed(method)?.copiesScales ? (tensor - 1) / 3 : 0);
  const loaded = format?.bytes ? { ...format, bytes: format.bytes + moreScales * (format.scaleBytes ?? 0) } : format;
  const allocated =
    loaded && !online ? asAllocated(loaded, architecture, card, wholeExperts ? 1 : tensor * data) : loaded;
  return fitStages({ ...architecture, ends }, card, settings, {
    cards: tensor,
    expertCards: tensor * data,
    wholeExperts,
    wholeSharedExperts: copiesSharedExperts(layoutOf(settings)),
    numberBytes: wide ? 4 : 2,
    quantization: widens(card, format, settings) ? undefined : quantizationOf(allocated),
    padding: card.gaudi ? undefined : { hidden: 1, width: 64 },
    correction: correctionOf(architecture, model.format ?? (online ? undefined : format), model.source?.weightBytes),
  });
}

/** Nothing where the model or the card is not known, or where the user's own program decides what it loads. */
export function fitRole(graph: GraphShape, role: RolePlan): Pick<RolePlan, "memory"> {
  const { model, engine } = graph;
  const card = cardOfRole(graph, role);
  if (!model || !card || engine.userPrograms) return {};
  const fit = fitModel(model, card, role.settings);
  if (!fit) return {};
  const { weightsGiB, kvGiB, kvTokens } = fit;
  // An encoder keeps no cache. Dynamo loads the whole model for it, except Qwen's.
  return { memory: role.name === "encode" ? { weightsGiB, kvGiB: 0, kvTokens: 0 } : { weightsGiB, kvGiB, kvTokens } };
}
