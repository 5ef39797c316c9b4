// Which running stacks a command means: that of a file, or those that a namespace or the selected Pulumi stack has.
import { planStack } from "../plan/index.ts";
import { mark } from "../plan/reconcile/marks.ts";
import { annotationOf, type KubernetesObject } from "../plan/reconcile/objects.ts";
import type { GraphPlan } from "../plan/types/graphs.ts";
import type { Plan } from "../plan/types/stack.ts";
import { label } from "../release/contract.ts";
import { formatFinding } from "../settings/finding.ts";
import { loadFile } from "../settings/load.ts";
import { suggestion } from "../settings/nearest.ts";
import { UserError } from "../settings/user-error.ts";
import { planIn, recordComponent } from "./record.ts";
import { connectTo, RunningStack } from "./running-stack.ts";
import { requireStackFile, stackOfOwnProgram } from "./stack-file.ts";

export interface TargetOptions {
  graph?: string;
  namespace?: string;
  context?: string;
}

/** The plan of a file that has no errors. */
export function planFile(file: string, namespace?: string): Plan {
  const spec = loadFile(file);
  const plan = planStack(namespace ? { ...spec, settings: { ...spec.settings, namespace } } : spec);
  const errors = plan.findings.filter(({ level }) => level === "error").map(formatFinding);
  if (errors.length > 0) throw new UserError(`${file} has errors.\n${errors.join("\n")}`);
  return plan;
}

async function recordsIn({ namespace, context }: TargetOptions): Promise<KubernetesObject[]> {
  const query = new URLSearchParams({ labelSelector: `${label.component}=${recordComponent}` });
  const { read } = await connectTo(context);
  const list = await read(`/api/v1${namespace ? `/namespaces/${namespace}` : ""}/configmaps?${query}`);
  return (JSON.parse(list ?? "{}") as { items?: KubernetesObject[] }).items ?? [];
}

/** A program of the user's own may have several components, each with a plan. */
export async function findPlans(
  file: string | undefined,
  options: TargetOptions,
): Promise<{ title: string; plans: Plan[] }> {
  const { namespace } = options;
  const isByNamespace = namespace !== undefined && file === undefined;
  const stack = isByNamespace ? undefined : stackOfOwnProgram(file);
  if (!isByNamespace && !stack) {
    const title = requireStackFile(file);
    return { title, plans: [planFile(title, namespace)] };
  }
  const records = (await recordsIn(options)).filter((each) => !stack || annotationOf(each, mark.owner) === stack);
  const plans = records.flatMap((record) => planIn(record) ?? []);
  const title = stack ? `Stack ${stack}` : `Namespace ${namespace}`;
  if (plans.length === 0)
    throw new UserError(`${title} has no graph on this cluster. Run pulumi up, or pass --context or --namespace.`);
  return { title, plans };
}

/** A record names the context of whoever deployed it, and was found without that. */
export const contextOf = ({ settings, spec }: Plan): string | undefined =>
  spec.generations ? undefined : settings.cluster.context;

/** Each has at least one of the graphs that are meant. */
export async function findStacks(file: string | undefined, options: TargetOptions): Promise<RunningStack[]> {
  const { graph, context } = options;
  const { title, plans } = await findPlans(file, options);
  const names = plans.flatMap(({ graphs }) => graphs.map(({ name }) => name));
  if (names.length === 0) throw new UserError(`${title} has no graph. Name the file of the stack that is running.`);
  if (graph && !names.includes(graph))
    throw new UserError(`${title} has no graph ${graph}. ${suggestion(graph, names)}`);
  return plans
    .map((plan) => new RunningStack(plan, graph, context ?? contextOf(plan)))
    .filter(({ graphs }) => graphs.length > 0);
}

/** The stack that runs one of their graphs. */
export const stackOf = (stacks: RunningStack[], graph: GraphPlan): RunningStack =>
  stacks.find(({ graphs }) => graphs.includes(graph)) as RunningStack;

/** How to choose one of several graphs, of which two may have one name. */
export function howToChoose(stacks: RunningStack[], graphs: GraphPlan[]): string {
  const names = graphs.map(({ name }) => name);
  if (new Set(names).size === names.length) return `Pass --graph with one of: ${names.join(", ")}.`;
  const pairs = graphs.map((graph) => `--namespace ${stackOf(stacks, graph).plan.namespace} --graph ${graph.name}`);
  return `Pass one of: ${pairs.join("; ")}.`;
}
