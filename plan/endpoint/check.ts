import type { EndpointCheck } from "../../release/contract.ts";
import type { GraphPlan } from "../types/graphs.ts";
import { weightOf } from "./index.ts";

/** What an `up` asks through the endpoint: the gate's first questions, of each graph that takes requests. */
export const checkedGraphs = (graphs: GraphPlan[]): EndpointCheck["graphs"] =>
  graphs.flatMap((graph) => {
    const { name, generation, gate, servedName } = graph;
    if (!gate || !servedName || weightOf(graph) === 0) return [];
    const firstQuestions = gate.kind === "model" ? { ...gate, questions: undefined, comparison: undefined } : gate;
    return [{ name, generation, gate: firstQuestions }];
  });
