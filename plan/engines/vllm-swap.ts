import { sortedEntries } from "../names.ts";
import type { Engine } from "../types/graphs.ts";
import { filesFolder, python } from "./launch.ts";
import { swapParserArgs, swapParserKeys } from "./parsers/args.ts";
import { revisionOf } from "./revision.ts";
import { asVllmServer, serverImageFor } from "./vllm-serve.ts";
import { loadPathOf } from "./weights.ts";

/** vllm-gaudi's server that holds one model at a time on one card, and changes it on `POST /v1/models/switch`. */
export const vllmSwap: Engine = {
  name: "vllm-swap",
  dynamo: false,
  runsVllm: true,
  loadsOnDemand: true,
  compiles: true,
  families: ["gaudi"],
  roles: ["worker"],
  soleWorker: "A switch of model would reach only one of several servers.",
  features: [
    "swapModels",
    "maxModelLen",
    "maxNumSeqs",
    "memoryUtilization",
    "dtype",
    "warmup",
    "toolCallParser",
    "reasoningParser",
  ],
  routes: ["/v1/models/switch"],
  defaultImage: serverImageFor,
  launch(graph, role) {
    const { maxModelLen, maxNumSeqs, memoryUtilization, dtype } = role.settings;
    const each = {
      tensor_parallel_size: 1,
      max_model_len: maxModelLen,
      max_num_seqs: maxNumSeqs,
      gpu_memory_utilization: memoryUtilization,
      dtype,
    };
    const pins = graph.model?.source?.swapped;
    const models = {
      [graph.servedName ?? ""]: {
        model: loadPathOf(graph),
        revision: revisionOf(graph),
        ...each,
        ...swapParserKeys(graph, role),
      },
      ...Object.fromEntries(
        sortedEntries(graph.settings.swapModels).map(([alias, model]) => [
          alias,
          {
            model: loadPathOf(graph, model),
            revision: pins?.get(model)?.revision,
            ...each,
            ...swapParserKeys(graph, role, model),
          },
        ]),
      ),
    };
    const command = python("vllm_gaudi.entrypoints.openai.multi_model_api_server");
    const server = asVllmServer(graph, role, command, swapParserArgs(graph, role));
    return {
      ...server,
      // The last two open admin routes, which the proxy does not expose.
      env: {
        ...server.env,
        VLLM_HPU_MULTI_MODEL_CONFIG: `${filesFolder}/models.yaml`,
        VLLM_SERVER_DEV_MODE: "1",
        VLLM_ALLOW_INSECURE_SERIALIZATION: "1",
      },
      files: { "models.yaml": JSON.stringify({ default_model: graph.servedName, models }) },
    };
  },
};
