// Models that embed or score, and what cannot go with them.
import type { PoolingTask } from "../../../catalog/pooling.ts";
import { error, warning } from "../../../settings/finding.ts";
import { engineFor } from "../../engines/index.ts";
import { impliedPooling, isToldToGenerate, poolingOf } from "../../engines/served-apis.ts";
import type { GraphShape } from "../../types/graphs.ts";
import { graphRule } from "../rule.ts";

const doings: Record<PoolingTask, string> = {
  embed: "embeds",
  rerank: "reranks",
  classify: "classifies",
  pool: "gives a result for each token",
};

/** The settings that mean something only where text is written, or that Dynamo's worker for the task refuses. */
function textOnlySettings({ engine, path, roles, settings }: GraphShape): string[] {
  const ofGraph = {
    toolCallParser: settings.toolCallParser !== "none" && settings.toolCallParser,
    reasoningParser: settings.reasoningParser !== "none" && settings.reasoningParser,
    ...(engine.dynamo && {
      multimodal: settings.multimodal,
      lora: Object.keys(settings.lora).length,
      router: settings.router === "kv",
    }),
  };
  return [
    ...Object.entries(ofGraph).flatMap(([key, value]) => (value ? [`${path}.${key}`] : [])),
    ...roles.flatMap((role) =>
      (["ngramSpeculation", "kvOffloadGiB"] as const).flatMap((key) => (role.settings[key] ? [role.pathOf(key)] : [])),
    ),
  ];
}

export const taskRules = [
  graphRule("model-task", "`task` contradicts the model's config or `args`.", function* (graph) {
    const { settings, model, engine } = graph;
    const { task } = settings;
    if (!task || engine.userPrograms) return;
    const at = `${graph.path}.task`;
    const implied = impliedPooling(graph);
    // vLLM also ranks with a model that embeds, by the nearness of its vectors.
    const ranksByVectors = task === "rerank" && implied?.task === "embed" && !implied.hasWorkerFlag;
    // `--convert classify` does not say how many labels there are.
    const mayRank = task === "rerank" && implied?.task === "classify" && !model?.config;
    if (implied && implied.task !== task && !ranksByVectors && !mayRank) {
      const source = implied.path.endsWith(".args") ? "args" : "its config";
      yield error(at, `By ${source}, this model ${doings[implied.task]}. Remove task, or use another model.`);
    } else if (task !== "generate" && isToldToGenerate(graph)) {
      yield error(at, "By args, this model writes text. Remove task, or --runner from args.");
    } else if (task === "rerank" && !implied && model?.config && engine.runsVllm) {
      yield error(
        at,
        `By its config, ${model.name} writes text, so it has no score to rank by. Use a cross-encoder, or give args the --hf-overrides that its makers name for vLLM.`,
      );
    }
  }),
  graphRule(
    "pooling-model",
    "The topology, the engine or a setting cannot go with a model that embeds or scores.",
    function* (graph) {
      const { engine, settings, dynamo, roles } = graph;
      if (engine.simulated && settings.task && settings.task !== "generate")
        yield warning(
          `${graph.path}.task`,
          `Engine ${engine.name} only writes text, so this graph answers on the routes for text. To rehearse its own, use engine: ${engineFor.withoutDynamo.name} on a CPU pool.`,
        );
      const pooling = poolingOf(graph);
      if (!pooling || engine.userPrograms) return;
      const { task, path } = pooling;
      const what = `This model ${doings[task]}`;
      const support = engine.pooling?.tasks[task];
      if (roles.some(({ name }) => name !== "worker"))
        yield error(
          `${graph.path}.topology`,
          `${what} in one pass, so it has no ${graph.disaggregated ? "prefill and decode" : "encode role"}. Set topology: 1A.`,
        );
      // Without Dynamo, a server can tell by itself.
      if (!support && (dynamo || settings.task))
        yield error(
          path,
          `${what}, and engine ${engine.name} has no worker for that. Set engine: ${engineFor.withoutDynamo.name}.`,
        );
      for (const place of textOnlySettings(graph))
        yield error(place, `${what}, and engine ${engine.name} has this only for a model that writes text. Remove it.`);
    },
  ),
];
