// Batches with which vLLM stops at start (config/scheduler.py, config/vllm.py and config/compilation.py).
import { type Problem, warning } from "../../../settings/finding.ts";
import { amountIn, jsonIn, switchIn, wordIn } from "../../args/read.ts";
import { batchFlag, chunksPrompts } from "../../fit/batch.ts";
import { alignedBlockTokens, batchStepOf, needsBlockForEachSequence } from "../../fit/batch-limits.ts";
import { stateCachingOf } from "../../fit/card.ts";
import { fitModel } from "../../fit/index.ts";
import { roundUp } from "../../fit/weights.ts";
import { grouped } from "../../words.ts";
import { type Load, ruledOut, ruledOutByVllm, type VllmLoad, vllmRule } from "./load-rule.ts";

const thresholdFlag = "--long-prefill-token-threshold";

// The plan's count of blocks is an estimate, so only a count well past it is sure to fail.
const sureExcess = 1.2;

const atFlag = ({ role }: VllmLoad | Load, flag: string) => role.pathOf("args", wordIn(role.settings.args, flag));

/** What a batch must hold, and why, on any platform. */
function* needsOf({ model, role }: VllmLoad): Iterable<[tokens: number, reason: string, otherRemedy: string]> {
  const { args, maxNumSeqs, maxModelLen } = role.settings;
  const length = maxModelLen ?? model.architecture?.length;
  if (length && !chunksPrompts(model.architecture, role.settings))
    yield [length, "Without chunked prefill, a batch must hold the longest prompt", "lower maxModelLen"];
  if (maxNumSeqs) yield [maxNumSeqs, "A batch must hold a token of each sequence", "lower maxNumSeqs"];
  const limit = jsonIn(args, "--limit-mm-per-prompt")?.video;
  const videoTokens = limit === 0 || switchIn(args, "--language-model-only") ? 0 : model.architecture?.videoTokens;
  if (videoTokens)
    yield [videoTokens, `${model.name} reads a video in one batch`, "add --limit-mm-per-prompt.video=0 to args"];
}

function* stateProblems(load: Load): Iterable<Problem> {
  const { model, card, role } = load;
  const { args } = role.settings;
  if (!model.architecture || stateCachingOf(model.architecture, card, role.settings) !== "align") return;
  const caching = `With prefix caching, the recurrent layers of ${model.name}`;
  for (const [flag, breaksIt] of [
    ["--enable-chunked-prefill", false],
    ["--disable-chunked-mm-input", true],
  ] as const)
    if (switchIn(args, flag) === breaksIt)
      yield ruledOut(
        load,
        atFlag(load, flag),
        `${caching} need prompts to be read in chunks. Remove ${wordIn(args, flag)}, or set prefixCaching: false.`,
      );
  const block = alignedBlockTokens(model, card, role.settings) ?? 0;
  for (const flag of [batchFlag, thresholdFlag])
    if ((amountIn(args, flag) ?? Infinity) < block)
      yield ruledOut(
        load,
        atFlag(load, flag),
        `${caching} have blocks of ${grouped(block)} tokens, and one step must hold a block. Raise ${flag} to ${block}, or set prefixCaching: false.`,
      );
}

function tooManySequences(load: Load): Problem | undefined {
  const { model, card, role } = load;
  const fit = needsBlockForEachSequence(model, card, role.settings) && fitModel(model, card, role.settings);
  // A model that does not fit has a finding of its own.
  if (!fit || fit.longest < fit.length || fit.batch.sequences <= fit.blocks) return undefined;
  const message = `To capture its graphs, ${model.name} needs a block of the KV cache for each of ${fit.batch.sequences} sequences, and the cache has about ${fit.blocks}. Lower maxNumSeqs or remove it, or add --enforce-eager to args.`;
  const path = role.pathOf("maxNumSeqs");
  return fit.batch.sequences > sureExcess * fit.blocks ? ruledOut(load, path, message) : warning(path, message);
}

export const batchRules = [
  vllmRule(
    "batch-size",
    "A batch is too small for a prompt, a video or a block, or has more sequences than it can hold.",
    function* (load) {
      const { card, role, model } = load;
      const { args, maxModelLen } = role.settings;
      const tokens = amountIn(args, batchFlag) ?? Infinity;
      for (const [needed, reason, otherRemedy] of needsOf(load))
        if (tokens < needed)
          yield ruledOutByVllm(
            load,
            atFlag(load, batchFlag),
            `${reason}, so vLLM stops at start on ${batchFlag} ${tokens}. Remove it, raise it to ${needed}, or ${otherRemedy}.`,
          );
      const length = maxModelLen ?? model.architecture?.length ?? Infinity;
      if ((amountIn(args, thresholdFlag) ?? 0) > length)
        yield ruledOut(
          load,
          atFlag(load, thresholdFlag),
          `${thresholdFlag} cannot pass the longest length. Lower it to ${length}.`,
        );
      if (!card) return;
      const step = batchStepOf(model, card);
      if (tokens < Infinity && tokens % step !== 0)
        yield ruledOut(
          load,
          atFlag(load, batchFlag),
          `${role.pool.accelerator.title} runs the recurrent layers of ${model.name} in chunks of ${step} tokens, and a batch must hold whole ones. Set ${batchFlag} to ${roundUp(tokens, step)}.`,
        );
      yield* stateProblems({ ...load, card });
      const problem = tooManySequences({ ...load, card });
      if (problem) yield problem;
    },
  ),
];
