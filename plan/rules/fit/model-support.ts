// Kinds of model that a platform, a connector or a role does not serve.
import { encoderModels } from "../../../catalog/vllm/model-types.ts";
import { platforms } from "../../../catalog/vllm/platforms.ts";
import { vllmSince } from "../../../catalog/vllm/releases.ts";
import { error, warning } from "../../../settings/finding.ts";
import { defragmenter, defragmentsBy, needsStateLayout, stateLayout } from "../../engines/vllm-corrections.ts";
import { platformOf } from "../../fit/card.ts";
import { readConfig, textConfigOf } from "../../model/config.ts";
import { switchIn } from "../../args/read.ts";
import { isAmong, vllmOf } from "../../roles/vllm-release.ts";
import { isVllmWorker } from "../../types/engines.ts";
import { atLeast } from "../../versions.ts";
import { grouped } from "../../words.ts";
import { graphRule, roleRule } from "../rule.ts";
import { loadRule, ruledOut } from "./load-rule.ts";

const hybridManager = "--disable-hybrid-kv-cache-manager";

export const modelSupportRules = [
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
      const disabled = switchIn(role.settings.args, hybridManager);
      const hasConnector = moves || role.settings.kvOffloadGiB !== undefined;
      if (!model?.recurrent || !vllm || !(hasConnector || (disabled && model.hybrid))) return;
      const old = !isAmong(vllm.version, { since: vllmSince.hybridConnectors });
      const { lacksStateConnectors: lacking } = platforms[role.pool.accelerator.family] ?? {};
      const at = moves ? `${path}.topology` : role.pathOf("kvOffloadGiB");
      if (hasConnector && lacking && isAmong(vllm.version, lacking)) {
        yield ruledOut(
          { graph, role },
          at,
          `With a KV connector, vLLM ${vllm.version} on ${role.pool.accelerator.title} takes every layer for attention, and so crashes on the recurrent layers of ${model.name} once its weights have loaded. ${moves ? "Set topology: 1A" : "Remove kvOffloadGiB"}, or use XPU cards.`,
        );
      } else if (disabled) {
        yield error(
          role.pathOf("args"),
          `The recurrent layers of ${model.name} need the hybrid cache manager. Remove ${hybridManager}.`,
        );
      } else if (old) {
        const problem = `The recurrent layers of ${model.name} need the hybrid cache manager, which vLLM ${vllm.version} turns off beside a KV connector.`;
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
