// Models that the vLLM in an image cannot load, or that have no route for text.
import { bringsOwnCode, transcribersByName, unservedArchitectures } from "../../../catalog/vllm/model-types.ts";
import { error, type Problem, warning } from "../../../settings/finding.ts";
import type { Tree } from "../../../settings/merge.ts";
import { jsonIn, switchIn, valueIn } from "../../args/read.ts";
import { engineFor } from "../../engines/index.ts";
import { platformOf } from "../../fit/card.ts";
import { hasRoutedExperts } from "../../model/architecture.ts";
import { treeAt } from "../../model/config.ts";
import {
  architecturesOf,
  firstReleaseReading,
  firstReleaseWith,
  lastReleaseWith,
  onlyTranscribes,
} from "../../model/registry.ts";
import { isAmong } from "../../roles/vllm-release.ts";
import { atLeast, minorOf } from "../../versions.ts";
import { type Load, ruledOut, ruledOutByVllm, type VllmLoad, vllmRule } from "./load-rule.ts";

/** The config as vLLM sees it, with the keys that `args` replace. */
const configOf = ({ model, role }: VllmLoad): Tree => ({
  ...model.config,
  ...jsonIn(role.settings.args, "--hf-overrides"),
});

const trustsCode = ({ role }: VllmLoad) => switchIn(role.settings.args, "--trust-remote-code") === true;

/** Whether the image's vLLM or its transformers has a class for the config. */
function readsConfig({ vllm }: VllmLoad, { model_type: type }: Tree): boolean {
  const since = firstReleaseReading(String(type));
  // The table starts at one release, and is taken to hold for those before it too.
  return since !== undefined && (since === firstReleaseReading("llama") || isAmong(vllm, { since }));
}

function newerThanImage(load: VllmLoad): Problem | undefined {
  const { model, role, path, vllm } = load;
  const config = configOf(load);
  const names = architecturesOf(config);
  const isMissing = (name: string) => !isAmong(vllm, { since: firstReleaseWith(name) });
  const [name] = names;
  if (!name || !names.every(isMissing) || valueIn(role.settings.args, "--model-impl") === "transformers") return;
  const since = firstReleaseWith(name);
  const problem = `${model.name} is a ${name}, which vLLM has from ${since} on, and this image has ${vllm}.`;
  const remedy = `Set image to one with vLLM ${since} or later.`;
  // vLLM falls back on transformers' class for the model, or on the model's own.
  const hasOwnClass =
    trustsCode(load) && Object.keys(treeAt(config, "auto_map") ?? {}).some((key) => /^AutoModel/.test(key));
  return readsConfig(load, config) || hasOwnClass
    ? warning(path, `${problem} It stops at start unless its Transformers backend takes the model. ${remedy}`)
    : ruledOutByVllm(load, path, `${problem} ${remedy}`);
}

function droppedFromImage(load: VllmLoad): Problem | undefined {
  const { path, vllm } = load;
  const [name = ""] = architecturesOf(configOf(load));
  if (unservedArchitectures.test(name))
    return ruledOut(
      load,
      path,
      `vLLM does not serve a ${name}, which has an encoder and a decoder. Use another model.`,
    );
  const last = lastReleaseWith(name);
  if (!last || !vllm || atLeast(last, minorOf(vllm))) return undefined;
  return warning(
    path,
    `vLLM dropped ${name} after ${last}, and this image has ${vllm}. It stops at start unless its Transformers backend takes the model. Use another model, or an older image.`,
  );
}

function needsOwnCode(load: VllmLoad): Problem | undefined {
  const { model, path } = load;
  const config = configOf(load);
  const type = String(config.model_type);
  const namesOwnClass = treeAt(config, "auto_map")?.AutoConfig !== undefined;
  if (trustsCode(load) || readsConfig(load, config) || !(namesOwnClass || bringsOwnCode.includes(type))) return;
  const message = `${model.name} comes with code of its own, which vLLM runs only when told to, and otherwise stops. If you trust it, add --trust-remote-code to args.`;
  // An image may hold a later transformers than the table says, so only a type that none has is sure to fail.
  return namesOwnClass && !firstReleaseReading(type) ? ruledOutByVllm(load, path, message) : warning(path, message);
}

function* unbuildableOnCard(load: Load): Iterable<Problem> {
  const { model, card, role, path } = load;
  const { architecture } = model;
  if (!architecture) return;
  const { title } = role.pool.accelerator;
  const { lacksUngatedExperts: lacking, largestHead } = platformOf(card);
  const sides = architecture.layers.flat().flatMap((block) => block.sides);
  const head = Math.max(...sides.map(({ what, columns }) => (what === "KV heads" ? columns : 0)));
  if (largestHead && isAmong(card.vllm, largestHead) && head > largestHead.size)
    yield ruledOut(
      load,
      path,
      `${model.name} has attention heads of size ${head}, and vLLM ${card.vllm} on ${title} takes at most ${largestHead.size}. Set image to one with vLLM ${largestHead.until} or later.`,
    );
  if (lacking && isAmong(card.vllm, lacking) && architecture.ungated && hasRoutedExperts(architecture))
    yield ruledOut(
      load,
      path,
      `The experts of ${model.name} have no gate, and vLLM cannot build those on ${title}. Use another model, or XPU cards.`,
    );
}

export const architectureRules = [
  vllmRule(
    "model-architecture",
    "The image's vLLM lacks the model's architecture, needs the model's own code, or cannot build it on these cards.",
    function* (load) {
      const { card } = load;
      yield* [newerThanImage(load), droppedFromImage(load), needsOwnCode(load)].filter((each) => each !== undefined);
      if (card) yield* unbuildableOnCard({ ...load, card });
    },
  ),
  vllmRule("speech-model", "The model only transcribes speech, so no release could pass its gate.", function* (load) {
    const { model, path } = load;
    const names = architecturesOf(configOf(load));
    if (names.length > 0 ? names.some(onlyTranscribes) : transcribersByName.test(model.id))
      yield error(
        path,
        `${model.name} only transcribes speech. It has no route for chat or completions, and a graph neither asks nor exposes the routes for audio. Use a model that writes text, or run it with engine: ${engineFor.userPrograms.name} and a gate.path.`,
      );
  }),
];
