// Cache types, backends and methods of speculation that vLLM's parser takes, and the cards' platform does not.
import {
  corruptsFp8CacheOnGaudi2,
  encoderBackends,
  flashRefusesE5m2,
  foreignExchanges,
  foreignExpertKernels,
  gaudiCacheTypes,
  gaudiSpeculation,
  methodsWithoutTritonExperts,
  neverGuessAhead,
  tritonForPictures,
  xpuAttentionBackends,
  xpuCacheTypes,
} from "../../../catalog/vllm/choices.ts";
import { type Problem, warning } from "../../../settings/finding.ts";
import { jsonIn, switchIn, valueIn, wordIn } from "../../args/read.ts";
import { flagsOf } from "../../args/table.ts";
import { guessedTokens, speculationOf } from "../../fit/batch.ts";
import { cacheTypeOf, loadingOf } from "../../fit/loading.ts";
import { hasRoutedExperts } from "../../model/architecture.ts";
import { readConfig, textConfigOf } from "../../model/config.ts";
import { attentionBackendNames } from "../../model/registry.ts";
import { layoutOf } from "../../roles/layout.ts";
import { isAmong } from "../../roles/vllm-release.ts";
import type { RolePlan } from "../../types/graphs.ts";
import { type Load, ruledOut, type VllmLoad, vllmRule, writtenRole } from "./load-rule.ts";

/** A value in `args`, and where it stands. */
interface Choice {
  flag: string;
  value: string;
  path: string;
}

/** The value of a flag, or of the key that stands for it in one of vLLM's JSON configs. Nothing for `auto`. */
function choiceOf(role: RolePlan, flag: string, inConfig?: [flag: string, key: string]): Choice | undefined {
  const { args } = role.settings;
  const direct = valueIn(args, flag);
  const value = direct ?? (inConfig && jsonIn(args, inConfig[0])?.[inConfig[1]]);
  if (typeof value !== "string" || /^(auto|None|)$/i.test(value)) return undefined;
  const word = wordIn(args, direct === undefined && inConfig ? inConfig[0] : flag);
  return { flag, value: value.slice(0, 60), path: role.pathOf("args", word) };
}

const attentionChoiceOf = (role: RolePlan) => choiceOf(role, "--attention-backend", ["--attention-config", "backend"]);

const hasKey = ({ model }: VllmLoad, key: string) =>
  model.config !== undefined && readConfig(textConfigOf(model.config)).size(key) !== undefined;

/** The attention that XPU gives a model whatever is asked for, where the model or a type decides. */
function decidedAttention(load: Load): "TURBOQUANT" | "SPARSE" | "TRITON_MLA" | "TRITON_ATTN" | undefined {
  const { model, card, role } = load;
  if (role.settings.kvCacheDtype?.startsWith("turboquant")) return "TURBOQUANT";
  if (hasKey(load, "index_topk")) return "SPARSE";
  if (hasKey(load, "kv_lora_rank")) return "TRITON_MLA";
  if (role.settings.dtype === "float32") return "TRITON_ATTN";
  const seesPictures =
    model.architecture?.attendsWithinPictures && !switchIn(role.settings.args, "--language-model-only");
  const asksForFlash = attentionChoiceOf(role)?.value.toUpperCase() === "FLASH_ATTN";
  return seesPictures && !asksForFlash && isAmong(card.vllm, tritonForPictures) ? "TRITON_ATTN" : undefined;
}

function attentionProblem(load: VllmLoad): Problem | undefined {
  const { card, role } = load;
  const choice = attentionChoiceOf(role);
  if (!choice) return undefined;
  const name = choice.value.toUpperCase();
  const { title } = role.pool.accelerator;
  const isKnown = attentionBackendNames().includes(name);
  if (!card || card.gaudi) {
    const message = `vLLM has no attention backend ${choice.value}, and ${title} has only its own. Remove ${choice.flag}.`;
    return isKnown ? undefined : ruledOut(load, choice.path, message);
  }
  if (xpuAttentionBackends.includes(name) || (isKnown && decidedAttention({ ...load, card }))) return undefined;
  const message = `vLLM on ${title} stops at start on ${choice.flag} ${choice.value}. Remove it, or use ${xpuAttentionBackends.join(" or ")}.`;
  return ruledOut(load, choice.path, message);
}

function* kernelProblems(load: Load): Iterable<Problem> {
  const { model, card, role } = load;
  const refuse = ({ flag, value, path }: Choice, remedy = "Remove it.") =>
    ruledOut(
      load,
      path,
      `vLLM on ${role.pool.accelerator.title} cannot run ${model.name} with ${flag} ${value}. ${remedy}`,
    );

  const forEncoders = encoderBackends[card.gaudi ? "gaudi" : "xpu"];
  const encoder = choiceOf(role, "--mm-encoder-attn-backend");
  if (encoder && model.config?.vision_config && !forEncoders.includes(encoder.value.toUpperCase()))
    yield refuse(encoder, `Remove it, or use one of: ${forEncoders.join(", ")}.`);

  // Gaudi brings its own experts, and a model without any never reads these two.
  if (card.gaudi || (model.architecture && !hasRoutedExperts(model.architecture))) return;
  const experts = choiceOf(role, "--moe-backend", ["--kernel-config", "moe_backend"]);
  const lacksTriton = methodsWithoutTritonExperts.includes(loadingOf(model, card, role.settings).method ?? "");
  if (
    experts &&
    (foreignExpertKernels.test(experts.value.replaceAll("-", "_")) || (experts.value === "triton" && lacksTriton))
  )
    yield refuse(experts);
  const exchange = choiceOf(role, "--all2all-backend");
  const exchangesTokens = (role.settings.dataParallel ?? 1) > 1 && layoutOf(role.settings).wholeExperts;
  if (exchange && exchangesTokens && foreignExchanges.test(exchange.value)) yield refuse(exchange);
}

/** What is wrong with the type of an XPU's cache, to follow the card's name. */
function xpuCacheFault(load: Load, type: string): string | undefined {
  const decided = decidedAttention(load);
  if (decided === "TURBOQUANT" || decided === "SPARSE") return undefined;
  // Gemma 4's two head sizes get Triton, unless a backend is named.
  const usual = hasKey(load, "global_head_dim") ? "TRITON_ATTN" : "FLASH_ATTN";
  const named = attentionChoiceOf(load.role)?.value.toUpperCase() ?? usual;
  const backend = decided ?? (named === "TRITON_ATTN" ? named : "FLASH_ATTN");
  const takesE5m2 = backend === "FLASH_ATTN" && !isAmong(load.card.vllm, flashRefusesE5m2);
  if (xpuCacheTypes[backend].includes(type) || (takesE5m2 && type === "fp8_e5m2")) return undefined;
  const tritonHasIt = backend === "FLASH_ATTN" && xpuCacheTypes.TRITON_ATTN.includes(type);
  const remedy = tritonHasIt ? ", or add --attention-backend=TRITON_ATTN to args" : "";
  return `has no KV cache of type ${type} with ${backend}. Set kvCacheDtype: fp8${remedy}.`;
}

const gaudiCacheFault = (type: string) =>
  gaudiCacheTypes.includes(type)
    ? undefined
    : `has no KV cache of type ${type}. Remove it, and use the setting kvCacheDtype: fp8, which becomes fp8_inc.`;

/** The type of the role's cache as its worker gets it, and the place that says so. */
function cacheOf(load: Load): { type: string; path: string } | undefined {
  const { model, card, role } = load;
  const written = writtenRole(load).settings;
  const type = cacheTypeOf(model, card, written);
  if (!type) return undefined;
  const word = wordIn(written.args, "--kv-cache-dtype");
  const path = word ? role.pathOf("args", word) : written.kvCacheDtype ? role.pathOf("kvCacheDtype") : load.path;
  return { type, path };
}

/** A name that no parser takes has a finding of its own. */
const isCacheType = (type: string) =>
  flagsOf("engine").some(({ names, choices }) => names.includes("--kv-cache-dtype") && choices.includes(type));

function speculationFault({ model, card, role }: VllmLoad, method: string): string | undefined {
  const { args } = role.settings;
  const draft = valueIn(args, "--spec-model") ?? jsonIn(args, "--speculative-config")?.model;
  if (card?.gaudi && method !== "unknown" && !gaudiSpeculation.test(method))
    return `vLLM on ${role.pool.accelerator.title} stops at start on speculation by ${method.slice(0, 40)}. Use the setting ngramSpeculation, or the method eagle, eagle3 or mtp.`;
  if (method.startsWith("ngram") && !guessedTokens(role.settings))
    return "vLLM stops at start unless num_speculative_tokens says how many tokens to guess. Add that key.";
  if (method.endsWith("mtp") && !draft && neverGuessAhead.test(String(model.config?.model_type)))
    return `${model.name} has no layers that guess ahead, which ${method.slice(0, 40)} needs. Remove it, or use the setting ngramSpeculation.`;
  return undefined;
}

export const choiceRules = [
  vllmRule("xpu-kernels", "vLLM's kernels for XPU are not built for this card.", function* (load) {
    const { role } = load;
    const { title, lacksVllmKernels } = role.pool.accelerator;
    if (lacksVllmKernels)
      yield ruledOut(
        load,
        role.pathOf("pool"),
        `vLLM's attention kernels are built for Max and Arc B cards, and stop on a ${title}. Use such cards, or set image to one that was built for this card.`,
      );
  }),
  vllmRule("kv-cache-type", "The cards' platform has no KV cache of this type.", function* (given) {
    const load = given.card && { ...given, card: given.card };
    const cache = load && cacheOf(load);
    if (!load || !cache) return;
    const fault = load.card.gaudi ? gaudiCacheFault(cache.type) : xpuCacheFault(load, cache.type);
    if (fault && isCacheType(cache.type))
      yield ruledOut(load, cache.path, `vLLM on ${load.role.pool.accelerator.title} ${fault}`);
  }),
  vllmRule(
    "gaudi2-fp8-cache",
    "An FP8 KV cache gives wrong answers on Gaudi 2 before vllm-gaudi 0.33.",
    function* (load) {
      const { card, role, vllm } = load;
      const cache = card && role.pool.acceleratorName === "gaudi2" && cacheOf({ ...load, card });
      if (cache && cache.type === "fp8_inc" && (!vllm || isAmong(vllm, corruptsFp8CacheOnGaudi2)))
        yield warning(
          cache.path,
          `On Gaudi 2, vllm-gaudi before ${corruptsFp8CacheOnGaudi2.until} can corrupt an FP8 KV cache when it decodes several requests together, and still answer with status 200. Set kvCacheDtype: bfloat16, or image to one with vllm-gaudi ${corruptsFp8CacheOnGaudi2.until} or later.`,
        );
    },
  ),
  vllmRule(
    "kernel-backend",
    "`args` chooses attention, kernels or an exchange that the cards do not have.",
    function* (load) {
      const { card, role } = load;
      const problem = attentionProblem(load);
      if (problem) yield problem;
      if (card) yield* kernelProblems({ ...load, card });
      if (switchIn(role.settings.args, "--enable-dbo"))
        yield ruledOut(
          load,
          role.pathOf("args", wordIn(role.settings.args, "--enable-dbo")),
          `--enable-dbo needs an exchange that ${role.pool.accelerator.title} does not have. Remove it.`,
        );
    },
  ),
  vllmRule("speculation", "The cards or the model do not have this method of speculation.", function* (load) {
    const { args } = load.role.settings;
    const method = speculationOf(load.role.settings);
    const fault = method && speculationFault(load, method);
    const word = wordIn(args, "--speculative-config") ?? wordIn(args, "--spec-method");
    if (fault) yield ruledOut(load, load.role.pathOf("args", word), fault);
  }),
];
