// The method and the type in which vLLM loads a model, from its checkpoint and a role's settings.
import { fp8CacheNames } from "../../catalog/vllm/choices.ts";
import { type Dtype, type QuantizationMethod, methods } from "../../catalog/vllm/methods.ts";
import { refusesFloat16 } from "../../catalog/vllm/model-types.ts";
import { vllmSince } from "../../catalog/vllm/releases.ts";
import type { RoleSettings } from "../../settings/graphs/role.ts";
import { valueIn } from "../args/read.ts";
import { textConfigOf } from "../model/config.ts";
import { type Format, readFormat } from "../model/format.ts";
import type { Model } from "../model/index.ts";
import { isAmong } from "../roles/vllm-release.ts";
import { type Card, platformOf } from "./card.ts";

export interface Loading {
  /** The value of `--quantization`. */
  asked?: string;
  /** By the name that the platform is asked for. Absent for weights that stay as they are. */
  method?: string;
  format?: Format;
  /** The checkpoint has 16 bits, and the method makes its format while it loads. */
  online: boolean;
  /** The settings name a method that cannot load the checkpoint. */
  mismatch: boolean;
  /** Absent where only the weights' own files tell. */
  dtype?: Dtype;
}

export const rowOf = <Row>(table: Readonly<Record<string, Row>> | undefined, name: unknown): Row | undefined =>
  table && typeof name === "string" && Object.hasOwn(table, name) ? table[name] : undefined;

export const methodNamed = (name: string | undefined): QuantizationMethod | undefined => rowOf(methods, name);

function dtypeOf({ config }: Model, { dtype }: RoleSettings): Dtype | undefined {
  if (dtype && dtype !== "auto") return dtype;
  const stored = config && [config, textConfigOf(config)].map((each) => each.dtype ?? each.torch_dtype).find(Boolean);
  if (!config || !stored) return undefined;
  return stored === "float16" && !rowOf(refusesFloat16, config.model_type) ? stored : "bfloat16";
}

/** The name under which the platform has a method. */
function platformName(card: Card, name: string): string {
  const usual = methodNamed(name)?.becomes ?? name;
  return rowOf(platformOf(card).renames, usual) ?? usual;
}

/** With a calibration, FP8 on Gaudi is made by `inc`, Intel's Neural Compressor, which stops at start without one. */
export const methodAsked = (gaudi: boolean, { quantization, calibrationFile }: RoleSettings): string | undefined =>
  gaudi && calibrationFile && quantization === "fp8" ? "inc" : quantization;

/** The value of `--kv-cache-dtype`. Gaudi and XPU each lack the other's name for FP8, also where a checkpoint implies it. */
export function cacheTypeAsked(
  model: Model | undefined,
  card: Card | undefined,
  settings: RoleSettings,
): string | undefined {
  const { kvCacheDtype, args } = settings;
  if (!card || valueIn(args, "--kv-cache-dtype")) return kvCacheDtype;
  const { own, others } = fp8CacheNames[card.gaudi ? "gaudi" : "xpu"];
  // vLLM reads ModelOpt's scales as fp8_e4m3. Gaudi's plugin renames those of compressed-tensors itself.
  const impliesOther = model?.format?.fp8Cache && model.format.method.startsWith("modelopt");
  const type = (kvCacheDtype ?? "auto") === "auto" && impliesOther ? "fp8_e4m3" : kvCacheDtype;
  return others.includes(type ?? "") ? own : kvCacheDtype;
}

/** The type of the KV cache, where it is not the model's own. */
export function cacheTypeOf(model: Model, card: Card, settings: RoleSettings): string | undefined {
  const asked = valueIn(settings.args, "--kv-cache-dtype") ?? cacheTypeAsked(model, card, settings) ?? "auto";
  if (asked !== "auto") return asked;
  return model.format?.fp8Cache ? fp8CacheNames[card.gaudi ? "gaudi" : "xpu"].own : undefined;
}

export function loadingOf(model: Model, card: Card, settings: RoleSettings): Loading {
  // Gaudi's plugin hides this format from vLLM, and unpacks it itself.
  const hidden = model.format?.method === "gpt_oss_mxfp4" && widens(card, model.format, settings);
  const format = hidden ? undefined : model.format;
  const asked = methodAsked(card.gaudi, settings);
  const named = methodNamed(asked);
  const plain = { asked, online: false, mismatch: false, dtype: dtypeOf(model, settings) };
  if (format) {
    const loads = !format.forced && named?.loads?.includes(format.method);
    const method = (loads && asked) || format.method;
    const isOverlaid = named?.overlays === true && isAmong(card.vllm, { since: vllmSince.overlaysCheckpoints });
    const clashes = !format.forced || (isOverlaid && format.covers("attention"));
    const mismatch = Boolean(asked) && clashes && asked !== method;
    return { ...plain, format, mismatch, method: method ? platformName(card, method) : undefined };
  }
  if (!asked) return plain;
  const made = named?.makes ?? named?.sideFile?.usual;
  return { ...plain, method: platformName(card, asked), format: made && readFormat(made), online: !named?.sideFile };
}

/** Whether the platform turns a format's weights back into 16 bits. */
export function widens(card: Card, format: Format | undefined, { env }: RoleSettings): boolean {
  const widening = format?.scheme && platformOf(card).widens?.[format.scheme];
  return widening !== undefined && !(widening.unless && env?.[widening.unless] === "1");
}
