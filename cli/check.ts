import { Command } from "commander";
import type { GraphPlan } from "../plan/types.ts";
import { type Cluster, type Pod, realClock as clock, Verdict } from "../release/cluster.ts";
import { explainBlocked, explainDeath, explainUnplaced, withLastLines } from "../release/diagnosis.ts";
import { askPatiently, type Examiner, runGate } from "../release/gate.ts";
import { kubernetesCluster } from "../release/kubernetes.ts";
import { printable } from "../spec/finding.ts";
import { checkNamespace, checkPods, checkPool } from "./check/hosts.ts";
import type { Remark } from "./check/remark.ts";
import { RunningStack, type TargetOptions } from "./running-stack.ts";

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

async function backingProblems(stack: RunningStack): Promise<string[]> {
  const { needs, etcdName, natsName } = stack.plan;
  const names = [...(needs.etcd ? [etcdName] : []), ...(needs.nats ? [natsName] : [])];
  const { items } = JSON.parse(await stack.kubectl("get", "statefulsets", "--output=json")) as {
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
async function problemsOf(stack: RunningStack, graph: GraphPlan): Promise<string[]> {
  const cluster = kubernetesCluster((_, path) => stack.kubectl("get", "--raw", path), stack.plan.namespace, graph.name);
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
  const examiner: Examiner = {
    gate: graph.gate,
    clock,
    patienceSeconds,
    reach: (pod, port) => stack.forward(`pod/${pod.name}`, port),
    blame: (pod, problem) => withLastLines(cluster, pod, problem),
  };
  try {
    await runGate(
      examiner,
      pods.filter(({ ready }) => ready),
      async () => {},
    );
    const failure = await askPatiently(examiner, await stack.front(graph));
    return failure ? [...problems, `The graph answers, but not through its proxy: ${failure}`] : problems;
  } catch (error) {
    if (!(error instanceof Verdict)) throw error;
    return [...problems, error.message];
  }
}

export const command = new Command("check")
  .description("look at a stack's nodes and pods, ask it the gate's questions, and explain what is wrong")
  .argument("<file>", "the stack's Pulumi.<stack>.yaml")
  .option("--graph <name>", "only this graph")
  .option("--context <name>", "the kubeconfig context (default: the stack's, or the current one)")
  .action(async (file: string, options: TargetOptions) => {
    const stack = new RunningStack(file, options);
    const report = (subject: string, problems: string[], otherwise?: string) => {
      if (problems.length > 0) process.exitCode = 1;
      const text = problems.length > 0 ? `has problems\n${problems.join("\n").replace(/^/gm, "  ")}` : otherwise;
      if (text) console.log(printable(`${subject}: ${text}`));
    };
    const remark = (subject: string, remarks: Remark[]) => {
      if (remarks.some(({ level }) => level === "error")) process.exitCode = 1;
      for (const { level, text } of remarks) console.log(printable(`${level} ${subject}: ${text}`));
    };
    try {
      report("etcd and NATS", await backingProblems(stack));
      remark("namespace", await checkNamespace(stack));
      const running = stack.graphs.filter(({ parked }) => !parked);
      for (const pool of stack.plan.pools)
        if (running.some(({ roles }) => roles.some((role) => role.pool === pool)))
          remark(`pools.${pool.name}`, await checkPool(stack, pool));
      for (const graph of running) remark(graph.path, await checkPods(stack, graph));
      for (const graph of stack.graphs) {
        if (graph.parked) report(graph.name, [], "skipped, as its pool has no nodes");
        else
          report(
            graph.name,
            await problemsOf(stack, graph),
            graph.gate ? "answers every question" : "its pods are ready, and it has no gate to ask",
          );
      }
    } finally {
      stack.close();
    }
  });
