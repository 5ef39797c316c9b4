import type { GraphPlan } from "../../plan/graphs/types.ts";
import { type Cluster, type Pod, realClock as clock, Verdict } from "../../release/cluster.ts";
import { explainBlocked, explainDeath, explainUnplaced, withLastLines } from "../../release/diagnosis.ts";
import { askPatiently, type GateContext, runGate } from "../../release/gate.ts";
import { kubernetesCluster } from "../../release/kubernetes.ts";
import { RunningStack } from "../running-stack.ts";

const patienceSeconds = 10;

async function explainUnready(cluster: Cluster, pod: Pod, pool: string | undefined): Promise<string> {
  if (pod.unschedulable) return explainUnplaced(pod.role, pool, pod.unschedulable);
  if (pod.death) return explainDeath(cluster, pod);
  if (pod.running) return withLastLines(cluster, pod, "is not ready yet.");
  return explainBlocked(
    pod,
    pod.blocked ?? (await cluster.latestWarning(pod)) ?? "it is still pulling its image or its model",
  );
}

export async function backingProblems(stack: RunningStack): Promise<string[]> {
  const { needs, etcdName, natsName } = stack.plan;
  const names = [...(needs.etcd ? [etcdName] : []), ...(needs.nats ? [natsName] : [])];
  const { items } = JSON.parse(
    await stack.require(`/apis/apps/v1/namespaces/${stack.plan.namespace}/statefulsets`),
  ) as {
    items: { metadata: { name: string }; spec: { replicas: number }; status: { readyReplicas?: number } }[];
  };
  return items
    .filter(({ metadata, spec, status }) => names.includes(metadata.name) && status.readyReplicas !== spec.replicas)
    .map(
      ({ metadata: { name }, spec, status }) =>
        `${name} has ${status.readyReplicas ?? 0} of ${spec.replicas} members ready. See: kubectl -n ${stack.plan.namespace} describe statefulset ${name}`,
    );
}

/** What is wrong with a graph; nothing where it serves. */
export async function problemsOf(stack: RunningStack, graph: GraphPlan): Promise<string[]> {
  const cluster = kubernetesCluster((_, path) => stack.require(path), stack.plan.namespace, graph.name);
  const { generation } = await cluster.live();
  if (!generation) return ["No generation has passed the gate yet. Run pulumi up, which says why."];
  const problems =
    generation === graph.generation
      ? []
      : [`Generation ${generation} is live, and these settings give ${graph.generation}. Run pulumi up.`];
  const pods = (await cluster.pods(graph.name)).filter((pod) => pod.generation === generation && !pod.terminating);
  const workloads = (await cluster.workloads(graph.name)).filter((each) => each.generation === generation);
  for (const { role, pool, replicas, refusal } of workloads) {
    const own = pods.filter((pod) => pod.role === role);
    const wanted = graph.workloads.find((each) => each.role === role)?.replicas ?? replicas;
    const unready = own.find(({ ready }) => !ready);
    if (unready) problems.push(await explainUnready(cluster, unready, pool));
    else if (refusal) problems.push(explainUnplaced(role, pool, refusal));
    else if (own.length < wanted) problems.push(`Role ${role} has ${own.length} of ${wanted} pods. Run pulumi up.`);
  }
  if (generation === graph.generation)
    for (const { name } of graph.workloads.filter((each) => !workloads.some(({ name }) => name === each.name)))
      problems.push(`Workload ${name} is gone. Run pulumi up.`);
  if (!graph.gate) return problems;
  const context: GateContext = {
    gate: graph.gate,
    clock,
    patienceSeconds,
    reach: (pod, port) => stack.forward(pod.name, port),
    blame: (pod, problem) => withLastLines(cluster, pod, problem),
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
