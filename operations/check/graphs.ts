import type { GraphPlan } from "../../plan/types/graphs.ts";
import { realClock as clock, Verdict } from "../../release/cluster.ts";
import { withLastLines } from "../../release/diagnosis.ts";
import { askPatiently, type GateContext, runGate } from "../../release/gate.ts";
import { membersOf } from "../../release/situation.ts";
import type { RunningStack } from "../running-stack.ts";
import { frontProblems, graphProblems } from "../status/problems.ts";
import type { Survey } from "../status/survey.ts";

const patienceSeconds = 10;

/** What is wrong with a graph: what `tandem status` sees, and then what the gate's questions show. */
export async function problemsOf(stack: RunningStack, look: Survey, graph: GraphPlan): Promise<string[]> {
  const problems = await graphProblems(look, stack.plan, graph);
  const generation = look.seen.routes.get(graph.name)?.generation;
  if (!generation || frontProblems(look, stack.plan, graph).length > 0) return problems;
  const { pods } = membersOf(look.seen, graph.name, generation);
  if (!graph.gate) return problems;
  const context: GateContext = {
    gate: graph.gate,
    clock,
    patienceSeconds,
    reach: (pod, port) => stack.forward(pod.name, port),
    blame: (pod, problem) => withLastLines(look.cluster, pod, problem),
  };
  try {
    await runGate(
      context,
      pods.filter(({ ready }) => ready),
      async () => {},
    );
    const failure = await askPatiently(context, await stack.front(graph));
    return failure ? [...problems, `The graph answers, but not through its proxy: ${failure}`] : problems;
  } catch (error) {
    if (!(error instanceof Verdict)) throw error;
    return [...problems, error.message];
  }
}
