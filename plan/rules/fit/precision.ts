// Quantization methods and number types that vLLM, its platform or the model does not take.
import { type Dtype, methods } from "../../../catalog/vllm/methods.ts";
import { quantizesEncoder, refusesFloat16, typesByName } from "../../../catalog/vllm/model-types.ts";
import type { Gap } from "../../../catalog/vllm/platforms.ts";
import { type Problem, warning } from "../../../settings/finding.ts";
import { suggestion } from "../../../settings/nearest.ts";
import { precisionCorrections } from "../../engines/vllm-corrections.ts";
import { type Card, platformOf } from "../../fit/card.ts";
import { type Loading, loadingOf, methodNamed, rowOf } from "../../fit/loading.ts";
import { switchIn, valueIn } from "../../args/read.ts";
import { isAmong, vllmOf } from "../../roles/vllm-release.ts";
import { type Load, loadRule, ruledOut, writtenRole } from "./load-rule.ts";

const sixteenBits: readonly Dtype[] = ["bfloat16", "float16"];

function pathOf(load: Load, key: "quantization" | "dtype"): string {
  const { role, path } = load;
  return writtenRole(load).settings[key] ? role.pathOf(key) : role.settings[key] ? role.pathOf("args") : path;
}

const correctionsOf = (load: Load) =>
  load.model === load.graph.model ? precisionCorrections(load.graph, writtenRole(load)) : {};

function exists(name: string, { vllm, gaudi }: Card, image: string): boolean {
  const method = methodNamed(name);
  if (method?.from) return method.from === "vllm-gaudi" ? gaudi : image.includes(method.from);
  return method !== undefined && isAmong(vllm, method);
}

function isListed(name: string, card: Card): boolean {
  const { listsMethodsSince, methods: listed } = platformOf(card);
  const releases = rowOf(listed, name);
  return !isAmong(card.vllm, { since: listsMethodsSince }) || (releases !== undefined && isAmong(card.vllm, releases));
}

const otherCheckpoint = "Use a checkpoint in 16 bits or in FP8.";

const backendFlagOf = ({ layers }: Gap) => (layers === "experts" ? "--moe-backend" : "--linear-backend");

function missingKernel({ model, card, role }: Load, { method = "", format, dtype }: Loading): string | undefined {
  const parts = model.architecture?.layers.flatMap((blocks, layer) =>
    blocks.flatMap(({ weights }) => weights.filter(({ part, count }) => count && format?.covers(part, layer))),
  );
  const has = { experts: parts?.some(({ experts }) => experts), linear: parts?.some(({ experts }) => !experts) };
  const scheme = format?.scheme;
  const gap = platformOf(card).gaps.find(
    (each) =>
      each.methods.includes(method) &&
      each.schemes.some((listed) => listed === scheme) &&
      isAmong(card.vllm, each) &&
      (!each.layers || has[each.layers]) &&
      (!each.dtype || each.dtype === dtype) &&
      (!each.backend || each.backend !== valueIn(role.settings.args, backendFlagOf(each))) &&
      (!each.asymmetric || format?.asymmetric) &&
      (!each.reordered || format?.reordered) &&
      (!each.inBlocks || format?.block),
  );
  const spared = model.architecture?.layers.some((blocks, layer) =>
    blocks.some(({ weights }) =>
      weights.some(({ part, count }) => count && part !== "kept" && !format?.covers(part, layer)),
    ),
  );
  const sparedEncoder = model.config?.vision_config && quantizesEncoder.test(String(model.config.model_type));
  if ((spared || sparedEncoder) && methodNamed(method)?.sparesNothing)
    return `quantizes every layer (${method}), and ${model.name} keeps some in 16 bits. Use another checkpoint of this model.`;
  if (!gap) return undefined;
  if (gap.dtype) return `has no kernel for the weights of ${model.name} in ${gap.dtype}. Set dtype: bfloat16.`;
  const trait = gap.inBlocks
    ? " in blocks"
    : gap.asymmetric
      ? " with zero points"
      : gap.reordered
        ? " in the order of activations"
        : "";
  const what = `${scheme?.toUpperCase()} ${gap.layers === "experts" ? "experts" : "weights"}${trait}`;
  const otherwise = gap.until ? "a newer image, or another checkpoint" : "another checkpoint of this model";
  const remedy = gap.backend
    ? `Add ${backendFlagOf(gap)}=${gap.backend} to args, or use ${otherwise}.`
    : `Use ${otherwise}.`;
  return `has no kernel for the ${what} of ${model.name} (${method}). ${remedy}`;
}

/** A method that reads how the checkpoint was made, where its config does not say. */
function unquantized(load: Load, asked: string): Problem | undefined {
  const { model, card } = load;
  const { makes, sideFile } = methodNamed(asked) ?? {};
  if (!model.config || model.format || (makes && (asked !== "inc" || card.gaudi))) return undefined;
  const path = pathOf(load, "quantization");
  const problem = `${asked} loads checkpoints that were made with it, and the config of ${model.name} names no quantization.`;
  const modelopt = asked.startsWith("modelopt") && model.source?.config;
  if (sideFile && modelopt) return undefined;
  return sideFile && /^\/|awq|gptq|int[48]|[48].?bit/i.test(model.id)
    ? warning(path, `${problem} vLLM stops at start unless the model has a ${sideFile.name}. Check that it has.`)
    : ruledOut(load, path, `${problem} Use such a checkpoint, or quantization: fp8, which is made while loading.`);
}

function methodProblem(load: Load): Problem | undefined {
  const { model, card, role } = load;
  const settings = { ...role.settings, ...correctionsOf(load) };
  const loading = loadingOf(model, card, settings);
  const { asked, method, format, mismatch } = loading;
  const path = pathOf(load, "quantization");
  const refuse = (message: string, at = path) => ruledOut(load, at, message);
  const vllm = `vLLM${card.vllm ? ` ${card.vllm}` : ""} on ${role.pool.accelerator.title}`;
  const usable = Object.keys(methods).filter((name) => exists(name, card, role.image) && isListed(name, card));

  if (mismatch)
    return refuse(
      `${model.name} is already quantized${format?.method && ` with ${format.method}`}, and vLLM stops when asked for ${asked}. Remove quantization.`,
    );
  if (format?.method === "" && model.format)
    return warning(
      load.path,
      `The config of ${model.name} has no quant_method, so vLLM builds it in 16 bits, and is likely to fail on its weights. Use a newer export.`,
    );
  if (!method) return undefined;
  const chosen = format?.forced || !asked ? method : asked;
  if (!exists(chosen, card, role.image)) {
    const { from } = methodNamed(chosen) ?? {};
    const remedy = from
      ? `Only an image of ${from} has it.`
      : chosen === asked
        ? suggestion(chosen, usable)
        : otherCheckpoint;
    return refuse(`${vllm} has no quantization method ${chosen}. ${remedy}`);
  }
  if (methodNamed(chosen)?.from === "llm-scaler") return undefined;
  if (methodNamed(method)?.from && asked !== method)
    return refuse(
      `${vllm} loads ${format?.method} checkpoints only as ${method}. Set quantization: ${method}, and dtype: bfloat16.`,
    );
  if (!isListed(method, card))
    return model.format && format === model.format
      ? refuse(
          `${model.name} is quantized with ${method}, which ${vllm} does not support. ${otherCheckpoint}`,
          load.path,
        )
      : refuse(`${vllm} does not support ${method}. Remove it, or use one of: ${usable.join(", ")}.`);
  if (methodNamed(method)?.deprecated && !switchIn(settings.args, "--allow-deprecated-quantization"))
    return refuse(
      `vLLM has deprecated ${method}. Add --allow-deprecated-quantization to args, or use another checkpoint.`,
    );
  const kernel = missingKernel(load, loading);
  return (asked && unquantized(load, asked)) || (kernel ? refuse(`${vllm} ${kernel}`, load.path) : undefined);
}

export const precisionRules = [
  loadRule(
    "quantization",
    "The method does not exist in this vLLM, is not supported on these cards, or does not match the checkpoint.",
    function* (load) {
      const problem = vllmOf(load.graph, load.role) && methodProblem(load);
      if (problem) yield problem;
    },
  ),
  loadRule(
    "dtype",
    "The model's type or its quantization method does not take this `dtype` or `kvCacheDtype`.",
    function* (load) {
      const { model, card, role, graph } = load;
      const settings = { ...role.settings, ...correctionsOf(load) };
      const { method, dtype } = loadingOf(model, card, settings);
      if (!vllmOf(graph, role)) return;
      if (settings.kvCacheDtype === "fp8_e5m2" && methodNamed(method)?.scalesCache)
        yield ruledOut(
          load,
          role.pathOf("kvCacheDtype"),
          `Quantization ${method} scales the KV cache, which fp8_e5m2 cannot take. Set kvCacheDtype: fp8.`,
        );
      if (!dtype) return;
      const type = model.config?.model_type ?? typesByName.find(([name]) => name.test(model.id))?.[1];
      const unstable = rowOf(refusesFloat16, type);
      const row = methodNamed(method);
      const takes = row && (rowOf(platformOf(card).dtypes, method) ?? row.dtypes ?? sixteenBits);
      const path = pathOf(load, "dtype");
      if (dtype === "float16" && unstable && isAmong(card.vllm, unstable))
        yield ruledOut(
          load,
          path,
          `vLLM refuses float16 for ${String(type)} models, which overflow in it. Set dtype: bfloat16.`,
        );
      else if (takes && !takes.includes(dtype))
        yield ruledOut(
          load,
          path,
          `Quantization ${method} does not take ${dtype}, so vLLM stops at start. Set dtype: ${takes[0]}.`,
        );
    },
  ),
  loadRule(
    "gaudi-method",
    "An AWQ or GPTQ checkpoint would stop vLLM on Gaudi, so its pod is corrected.",
    function* (load) {
      const added = Object.entries(correctionsOf(load)).map(([key, value]) => `${key}: ${value}`);
      if (added.length > 0)
        yield warning(
          pathOf(load, "quantization"),
          `vLLM on Gaudi stops at start on this checkpoint without ${added.join(" and ")}, so Tandem runs it with that. Set it yourself to confirm.`,
        );
    },
  ),
];
