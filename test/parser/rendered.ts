import type { ParserInput } from "../../dev/sandbox/parser/index.ts";
import type { Container } from "../../plan/types/pods.ts";
import type { Plan } from "../../plan/types/stack.ts";
import { expand } from "../support/planned.ts";

const hasParser = /^(vllm serve|python3 -m dynamo\.(vllm|frontend|mocker))( |$)/;

/** What the container's process gets, after the kubelet has filled in its variables. */
function commandLineOf({ command = [], args = [], env = [] }: Container): ParserInput {
  const variables = Object.fromEntries(
    env.map(({ name, value, valueFrom }) => [
      name,
      value ?? (valueFrom?.fieldRef?.fieldPath === "status.podIP" ? "10.244.0.2" : "0"),
    ]),
  );
  const words = [...command, ...args].map((word) => expand(word, variables));
  // The engine may follow a supervisor's own arguments.
  const start = words.findIndex((_, index) => hasParser.test(words.slice(index, index + 3).join(" ")));
  return { command: words.slice(Math.max(start, 0)), env: variables };
}

/** The command line of every workload whose engine has a parser here. */
export function commandLinesOf(plan: Plan): ParserInput[] {
  return plan.graphs
    .filter(({ engine }) => ["vllm", "vllm-serve", "mocker"].includes(engine.name))
    .flatMap(({ workloads }) => workloads)
    .flatMap(({ template }) => template.spec.containers.filter(({ name }) => name === "main"))
    .map(commandLineOf);
}
