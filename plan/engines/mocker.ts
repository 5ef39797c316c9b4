import { images } from "../../catalog/images.ts";
import { featuresBut } from "../types/engines.ts";
import type { Engine } from "../types/graphs.ts";
import { asDynamoWorker, roleArgs } from "./dynamo.ts";
import { option, python, toggle } from "./launch.ts";
import { loadPathOf } from "./weights.ts";

/** Dynamo's simulator. It takes any vLLM graph's settings, so that one line turns a stack into a rehearsal of itself. */
export const mocker: Engine = {
  name: "mocker",
  dynamo: true,
  simulated: true,
  families: ["gaudi", "xpu", "qaic", "cpu"],
  roles: ["prefill", "decode", "worker"],
  features: featuresBut("nodesPerWorker", "swapModels", "components"),
  imported: { module: "mocker" },
  defaultImage: () => images.mocker,
  launch: (graph, role) =>
    asDynamoWorker(graph, {
      command: python("dynamo.mocker"),
      parser: { title: "mocker", tables: ["mocker"] },
      args: [
        ...option("--model-path", loadPathOf(graph)),
        ...option("--model-name", graph.servedName),
        ...roleArgs(graph, role),
        ...option("--block-size", role.settings.blockSize),
        ...option("--max-num-seqs", role.settings.maxNumSeqs),
        ...toggle("--no-enable-prefix-caching", role.settings.prefixCaching === false),
      ],
    }),
};
