// Pipeline, data and expert parallelism, where they cannot work.
import { lacksPipeline } from "../../../catalog/vllm/model-types.ts";
import { platforms } from "../../../catalog/vllm/platforms.ts";
import { vllmSince } from "../../../catalog/vllm/releases.ts";
import { httpPort, systemPort } from "../../../release/contract.ts";
import { error, warning } from "../../../settings/finding.ts";
import { wordIn } from "../../args/read.ts";
import { rankPorts } from "../../engines/vllm.ts";
import { rowOf } from "../../fit/loading.ts";
import { isPartition, typedPartition } from "../../fit/stages.ts";
import { hasRoutedExperts, hasSeveralCaches } from "../../model/architecture.ts";
import { groupPort } from "../../pods/group.ts";
import { layoutOf } from "../../roles/layout.ts";
import { isAmong, vllmOf } from "../../roles/vllm-release.ts";
import { atLeast } from "../../versions.ts";
import { plural } from "../../words.ts";
import { ruledOut } from "../fit/load-rule.ts";
import { roleRule } from "../rule.ts";

export const parallelRules = [
  roleRule("pipeline-parallel", "`pipelineParallel` is asked where vLLM cannot run stages.", function* (role, graph) {
    const { pipeline } = layoutOf(role.settings);
    const vllm = vllmOf(graph, role);
    if (pipeline === 1 || !vllm) return;
    const path = role.pathOf("pipelineParallel");
    const { family, title } = role.pool.accelerator;
    const lackedThrough = platforms[family]?.lacksPipelineThrough;
    const architecture = graph.model?.architecture;
    const layers = architecture?.layers.length ?? Infinity;
    const typed = typedPartition(role.settings);
    const unstaged = rowOf(lacksPipeline, graph.model?.config?.model_type);
    if (lackedThrough) {
      const sure = vllm.stock && atLeast(lackedThrough, vllm.version ?? "");
      yield (sure ? error : warning)(
        path,
        `vLLM on ${title} passes nothing from one stage to the next${sure ? "" : `, at least up to ${lackedThrough}`}. Use tensorParallel instead.`,
      );
    } else if (role.name === "decode" || role.name === "encode") {
      const how = path.includes(`.${role.name}.`) ? "Remove it" : "Remove it from the graph";
      yield error(path, `The ${role.name} role cannot run in stages. ${how}, and use tensorParallel or topology: 1A.`);
    } else if (role.name === "prefill" && vllm.version && !atLeast(vllm.version, vllmSince.pullsFromStages)) {
      yield error(
        path,
        `Decode fetches the KV cache of several stages from vLLM ${vllmSince.pullsFromStages} on, and this image has ${vllm.version}. Use a newer image, or tensorParallel instead.`,
      );
    } else if (role.name === "prefill" && architecture && hasSeveralCaches(architecture)) {
      yield error(
        path,
        `The layers of ${graph.model?.name} keep caches of several kinds, which NIXL cannot fetch from stages. Use tensorParallel instead.`,
      );
    } else if (unstaged && isAmong(vllm.version, unstaged)) {
      yield ruledOut(
        { graph, role },
        path,
        `vLLM ${vllm.version} stops when it builds ${graph.model?.name} in stages. Use a newer image, or tensorParallel instead.`,
      );
    } else if (pipeline > layers) {
      yield error(path, `${graph.model?.name} has only ${plural(layers, "layer")} for ${pipeline} stages. Lower it.`);
    } else if (typed && architecture && !isPartition(typed, layers, pipeline)) {
      yield error(
        `${role.pathOf("env", "VLLM_PP_LAYER_PARTITION")}.VLLM_PP_LAYER_PARTITION`,
        `vLLM stops unless this lists ${pipeline} counts that add up to the ${layers} layers. Correct it, or remove it.`,
      );
    } else if (family === "xpu" && role.nodesPerReplica > 1) {
      yield warning(path, "vLLM documents stages on XPU cards only within one node. Try it on a test stack first.");
    }
  }),
  roleRule("expert-parallel", "`expertParallel` is asked of a model without experts.", function* (role, graph) {
    const { model } = graph;
    if (!vllmOf(graph, role) || !layoutOf(role.settings).wholeExperts) return;
    if (model?.architecture && !hasRoutedExperts(model.architecture)) {
      const flag = wordIn(role.settings.args, "--enable-expert-parallel");
      yield error(
        flag ? role.pathOf("args", flag) : role.pathOf("expertParallel"),
        `${model.name} has no experts to share out, so vLLM stops at start. Remove ${flag ?? "expertParallel"}.`,
      );
    }
  }),
  roleRule(
    "data-parallel",
    "`dataParallel` cannot work with the role, its router or its ports.",
    function* (role, graph) {
      const { data } = layoutOf(role.settings);
      if (data === 1 || !vllmOf(graph, role)) return;
      const path = role.pathOf("dataParallel");
      const sendsEvents = graph.settings.router === "kv" && (role.name === "prefill" || role.name === "worker");
      if (sendsEvents && role.nodesPerReplica > 1) {
        yield error(
          path,
          "Dynamo hears the KV events of ranks on a worker's first node only, so the KV router would be blind to the others. Keep the worker on one node, or set router: round-robin.",
        );
      } else if (role.name === "prefill" || role.name === "decode") {
        yield warning(
          path,
          "NIXL allows data-parallel ranks, and their makers test that on no Intel card. Try it on a test stack first.",
        );
      }
      // Each rank listens at the first port plus its number.
      const nixl = Number(role.settings.env?.VLLM_NIXL_SIDE_CHANNEL_PORT ?? rankPorts.nixl);
      const events = Array.from({ length: sendsEvents ? data : 0 }, (_, rank) => rankPorts.events + rank);
      const taken = [httpPort, systemPort, groupPort, ...events, 65_536].find(
        (port) => port >= nixl && port < nixl + data,
      );
      if (graph.disaggregated && taken) {
        yield error(
          `${role.pathOf("env", "VLLM_NIXL_SIDE_CHANNEL_PORT")}.VLLM_NIXL_SIDE_CHANNEL_PORT`,
          `${data} ranks listen on ports ${nixl} to ${nixl + data - 1}, and ${taken} is not free for them. Remove this variable.`,
        );
      }
    },
  ),
];
