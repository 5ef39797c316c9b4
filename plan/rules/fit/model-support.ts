// Kinds of model that a platform, a connector or a role does not serve.
import { bringsOwnCode, deltaNetVariables, droppedAfter, encoderModels } from "../../../catalog/vllm/model-types.ts";
import { vllmSince } from "../../../catalog/vllm/releases.ts";
import { error, warning } from "../../../settings/finding.ts";
import { defragmenter, defragmentsBy, needsStateLayout, stateLayout } from "../../engines/vllm-corrections.ts";
import { platformOf } from "../../fit/card.ts";
import { hasRoutedExperts } from "../../model/architecture.ts";
import { readConfig, textConfigOf } from "../../model/config.ts";
import { switchIn } from "../../args/read.ts";
import { isAmong, vllmOf } from "../../roles/vllm-release.ts";
import { isVllmWorker } from "../../types/engines.ts";
import { atLeast, minorOf } from "../../versions.ts";
import { grouped } from "../../words.ts";
import { graphRule, roleRule } from "../rule.ts";
import { loadRule, ruledOut } from "./load-rule.ts";

const hybridManager = "--disable-hybrid-kv-cache-manager";

export const modelSupportRules = [
  loadRule(
    "model-architecture",
    "vLLM has dropped the model's architecture, needs the model's own code, or cannot build it on these cards.",
    function* (load) {
      const { model, card, role, graph, path } = load;
      if (!model.config || !vllmOf(graph, role)) return;
      const [name] = readConfig(model.config).list("architectures") ?? [];
      const last = Object.keys(droppedAfter).find((release) => droppedAfter[release]?.includes(String(name)));
      if (last && card.vllm && !atLeast(last, minorOf(card.vllm)))
        yield warning(
          path,
          `vLLM dropped ${String(name)} after ${last}, and this image has ${card.vllm}. It stops at start unless its Transformers backend takes the model. Use another model, or an older image.`,
        );
      if (
        bringsOwnCode.includes(String(model.config.model_type)) &&
        !switchIn(role.settings.args, "--trust-remote-code")
      )
        yield warning(
          path,
          `${model.name} comes with code of its own, which vLLM runs only when told to, and otherwise stops. If you trust it, add --trust-remote-code to args.`,
        );
      const { lacksUngatedExperts: lacking, largestHead } = platformOf(card);
      const { architecture } = model;
      const sides = architecture?.layers.flat().flatMap((block) => block.sides) ?? [];
      const head = Math.max(...sides.map(({ what, columns }) => (what === "KV heads" ? columns : 0)));
      if (largestHead && isAmong(card.vllm, largestHead) && head > largestHead.size)
        yield ruledOut(
          load,
          path,
          `${model.name} has attention heads of size ${head}, and vLLM ${card.vllm} on ${role.pool.accelerator.title} takes at most ${largestHead.size}. Set image to one with vLLM ${largestHead.until} or later.`,
        );
      if (lacking && isAmong(card.vllm, lacking) && architecture?.ungated && hasRoutedExperts(architecture))
        yield ruledOut(
          load,
          path,
          `The experts of ${model.name} have no gate, and vLLM cannot build those on ${role.pool.accelerator.title}. Use another model, or XPU cards.`,
        );
    },
  ),
  loadRule("sparse-attention", "The platform has no sparse attention, or runs it as dense.", function* (load) {
    const { model, card, role, graph, path } = load;
    const chosen = model.config && readConfig(textConfigOf(model.config)).size("index_topk");
    const since = platformOf(card).sparseAsDenseSince;
    if (!chosen || !since || !vllmOf(graph, role)) return;
    const { title } = role.pool.accelerator;
    if (!isAmong(card.vllm, { since }))
      yield ruledOut(
        load,
        path,
        `${model.name} has sparse attention, on which vLLM ${card.vllm} on ${title} stops at start. Set image to one with vLLM ${since} or later, which runs it as dense attention.`,
      );
    else if ((role.settings.maxModelLen ?? Infinity) > chosen)
      yield warning(
        path,
        `${title} runs the sparse attention of ${model.name} as dense attention, which is exact only up to ${grouped(chosen)} tokens. Check its longer answers.`,
      );
  }),
  roleRule(
    "hybrid-transfer",
    "A model with recurrent layers cannot move its state with this vLLM; or it can, and its pod is corrected.",
    function* (role, graph) {
      const { model, path } = graph;
      const vllm = vllmOf(graph, role);
      const moves = role.name === "prefill" || role.name === "decode";
      if (!model?.recurrent || !vllm || !(moves || role.settings.kvOffloadGiB)) return;
      const disabled = switchIn(role.settings.args, hybridManager);
      const old = !isAmong(vllm.version, { since: vllmSince.hybridConnectors });
      if (disabled) {
        yield error(
          role.pathOf("args"),
          `The recurrent layers of ${model.name} need the hybrid cache manager. Remove ${hybridManager}.`,
        );
      } else if (old) {
        const problem = `The recurrent layers of ${model.name} need the hybrid cache manager, which vLLM ${vllm.version} turns off beside a KV connector.`;
        const at = moves ? `${path}.topology` : role.pathOf("kvOffloadGiB");
        yield disabled === false || !vllm.stock
          ? warning(at, `${problem} No report confirms a way round that. Try it on a test stack first.`)
          : error(at, `${problem} Use a newer image, or ${moves ? "topology: 1A" : "remove kvOffloadGiB"}.`);
      } else if (needsStateLayout(graph, role) && !role.settings.env?.[stateLayout.name]) {
        yield warning(
          `${path}.topology`,
          `NIXL stops at start on the recurrent layers of ${model.name} without ${stateLayout.name}: ${stateLayout.value}, so Tandem sets it. Such transfers are reported only from other makers' cards. Try it on a test stack, then add that to env to confirm.`,
        );
      }
    },
  ),
  roleRule(
    "gaudi-defragmenter",
    "`env` turns on Gaudi's defragmenter where KV blocks leave the card, so the pod is corrected.",
    function* (role, graph) {
      const name = defragmentsBy(graph, role);
      if (!name) return;
      const path = `${role.pathOf("env", name)}.${name}`;
      const risk = "moves KV blocks without telling the connector, which can give wrong answers";
      yield name === defragmenter
        ? warning(path, `The defragmenter ${risk}. Remove ${name}.`)
        : warning(
            path,
            `This turns on the defragmenter. It ${risk}, so Tandem sets ${defragmenter}: false. Add that to env to confirm.`,
          );
    },
  ),
  loadRule("hybrid-compile", "Qwen3.5 on Gaudi lacks two variables that shorten its warm-up.", function* (load) {
    const { model, card, role, graph } = load;
    const isQwen = model.config
      ? /^qwen3_5/.test(String(textConfigOf(model.config).model_type))
      : /^Qwen\/Qwen3\.[56]/i.test(model.id);
    const missing = deltaNetVariables.filter((name) => role.settings.env?.[name] === undefined);
    if (card.gaudi && isQwen && vllmOf(graph, role) && missing.length > 0)
      yield warning(
        `${graph.path}.env`,
        `Intel asks for ${missing.map((name) => `${name}: true`).join(" and ")} for this model on Gaudi, or it compiles slowly. Add that to env, which starts a release.`,
      );
  }),
  graphRule("encoder-model", "Dynamo's encode role does not take this model.", function* (graph) {
    const { model, engine, roles, path, dynamo } = graph;
    if (!model || !isVllmWorker(engine) || !dynamo?.profile.roleArgs.encode) return;
    if (!roles.some(({ name }) => name === "encode")) return;
    const { names, architectures, readUntil } = encoderModels;
    const local = model.id.startsWith("/");
    const byClass = architectures.some(
      (name) => model.config && readConfig(model.config).list("architectures")?.includes(name),
    );
    if (names.some((name) => model.id.toLowerCase().includes(name)) || (local && byClass)) return;
    const sure = !(local && !model.config) && !atLeast(dynamo.version, readUntil);
    const remedy = byClass
      ? "Serve it from a folder under mounts, which passes by its architecture"
      : "Use one of those";
    yield (sure ? error : warning)(
      `${path}.topology`,
      `Dynamo's encode worker stops at start unless the model's name holds one of ${names.join(", ")}, or it is a folder with such a model. ${remedy}, or remove E from the topology and set multimodal: true.`,
    );
  }),
];
