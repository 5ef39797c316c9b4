import { dynamoSince } from "../catalog/dynamo.ts";
import type { Gate } from "../release/gate-spec.ts";
import type { GraphShape } from "./types.ts";
import { atLeast } from "./versions.ts";

/** What a generation must answer before it gets traffic; nothing where the graph takes no requests. */
export function gateOf(graph: GraphShape): Gate | undefined {
  const { engine, settings, servedName } = graph;
  if (settings.gate) return { kind: "route", ...settings.gate };
  if (!servedName) return undefined;
  return {
    kind: "model",
    model: servedName,
    adapters: engine.simulated ? [] : Object.keys(settings.lora),
    picture: graph.multimodal && !engine.simulated,
    countsWorkers: engine.dynamo && engine.name !== "custom",
    kvTransfer:
      engine.name === "vllm" &&
      graph.disaggregated &&
      atLeast(graph.dynamo?.version ?? "", dynamoSince.transferCounter),
  };
}
