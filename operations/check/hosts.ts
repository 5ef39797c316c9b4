// Asks a cluster about the nodes of a stack's pools, and about what its pods meet on them. It changes nothing.
import type { V1Namespace, V1Node, V1Pod } from "@kubernetes/client-node";
import { networksAnnotation } from "../../plan/pods/cards.ts";
import { podRoles } from "../../plan/pools/capacity.ts";
import type { GraphPlan } from "../../plan/types/graphs.ts";
import type { PoolPlan } from "../../plan/types/pools.ts";
import type { Plan } from "../../plan/types/stack.ts";
import { label } from "../../release/contract.ts";
import { UserError } from "../../settings/user-error.ts";
import { remediesFor } from "./crashes.ts";
import { poolRemarks } from "./nodes.ts";
import { frontendRemarks, workerRemarks } from "./pods.ts";
import { type PodFacts, probe } from "./probe.ts";
import { errorRemark, type Remark, warningRemark } from "./remark.ts";

export interface CheckedStack {
  plan: Plan;
  /** The body at a path of the API, where there is one. */
  read(path: string): Promise<string | undefined>;
  exec(pod: string, command: string[]): Promise<string>;
}

/** A user who may not list nodes or enter pods still gets the other checks. */
async function unlessRefused(what: string, ask: () => Promise<Remark[]>): Promise<Remark[]> {
  try {
    return await ask();
  } catch (failure) {
    if (!(failure instanceof UserError)) throw failure;
    return [warningRemark(`Could not check ${what}: ${failure.message.split("\n")[0]}`)];
  }
}

async function readObject<Shape>(target: CheckedStack, path: string): Promise<Partial<Shape>> {
  const body = await target.read(path);
  return JSON.parse(body ?? "{}") as Partial<Shape>;
}

async function list<Item>(target: CheckedStack, path: string): Promise<Item[]> {
  const { items = [] } = await readObject<{ items: Item[] }>(target, path);
  return items;
}

/** Pod Security's levels, strictest first. */
const levels = ["restricted", "baseline", "privileged"];

/** Tandem labels a namespace of its own with the level that the pods need. */
export async function checkNamespace(target: CheckedStack): Promise<Remark[]> {
  const { namespace, podSecurity, settings } = target.plan;
  if (!settings.existingNamespace) return [];
  return unlessRefused("it", async () => {
    const key = "pod-security.kubernetes.io/enforce";
    const { metadata } = await readObject<V1Namespace>(target, `/api/v1/namespaces/${namespace}`);
    const level = metadata?.labels?.[key] ?? "privileged";
    const remedy = `Run: kubectl label --overwrite namespace ${namespace} ${key}=${podSecurity}`;
    return levels.indexOf(level) < levels.indexOf(podSecurity)
      ? [errorRemark(`It admits only ${level} pods, and the stack's are ${podSecurity}. ${remedy}`)]
      : [];
  });
}

async function runtimeRemarks(target: CheckedStack, { name, settings: { runtimeClass } }: PoolPlan): Promise<Remark[]> {
  if (!runtimeClass || (await target.read(`/apis/node.k8s.io/v1/runtimeclasses/${runtimeClass}`))) return [];
  return [
    errorRemark(`The cluster has no RuntimeClass ${runtimeClass}. Create it, or remove pools.${name}.runtimeClass.`),
  ];
}

const multusApi = "/apis/k8s.cni.cncf.io/v1";

async function networkRemarks(target: CheckedStack, { name, settings: { rdma } }: PoolPlan): Promise<Remark[]> {
  const path = `pools.${name}.rdma.networks`;
  if (!rdma?.networks) return [];
  if (!(await target.read(multusApi)))
    return [errorRemark(`The cluster has no Multus, so ${path} gives a pod no interface. Install Multus.`)];
  const remarks = [];
  for (const network of rdma.networks) {
    const [attachment, namespace = target.plan.namespace] = network.split("/").reverse();
    const exists = await target.read(
      `${multusApi}/namespaces/${namespace}/network-attachment-definitions/${attachment}`,
    );
    if (exists) continue;
    const remedy = `Create it, or write NAMESPACE/NAME in ${path}.`;
    remarks.push(errorRemark(`Namespace ${namespace} has no NetworkAttachmentDefinition ${attachment}. ${remedy}`));
  }
  return remarks;
}

async function nodeRemarks(target: CheckedStack, pool: PoolPlan): Promise<Remark[]> {
  const nodes = await list<V1Node>(target, "/api/v1/nodes");
  return [...poolRemarks(pool, target.plan, nodes)];
}

export async function checkPool(target: CheckedStack, pool: PoolPlan): Promise<Remark[]> {
  const nodes = await unlessRefused("its nodes", () => nodeRemarks(target, pool));
  const runtime = await unlessRefused("its runtime", () => runtimeRemarks(target, pool));
  const networks = await unlessRefused("its networks", () => networkRemarks(target, pool));
  return [...nodes, ...runtime, ...networks];
}

async function podRemarks(
  target: CheckedStack,
  graph: GraphPlan,
  { metadata = {}, spec, status = {} }: V1Pod,
): Promise<Remark[]> {
  const { name = "", labels = {}, annotations = {} } = metadata;
  const role = podRoles(graph).find((each) => each.name === labels[label.role]);
  const main = status.containerStatuses?.find((each) => each.name === "main");
  if (!main?.ready) {
    // The cause is often far above a log's last lines. A log that is gone only leaves the status to go by.
    const query = `container=main&tailLines=2000&previous=${!main?.state?.terminated}`;
    const log = await target
      .read(`/api/v1/namespaces/${target.plan.namespace}/pods/${name}/log?${query}`)
      .catch(() => "");
    const remedies = remediesFor(`${JSON.stringify(status)}\n${log}`, (role ?? graph.roles[0])?.pool.name ?? "");
    if (remedies.length > 0 || !main?.state?.running) return remedies.map(errorRemark);
  }
  const printed = await target.exec(name, ["python3", "-c", probe, "/"]);
  const seen = JSON.parse(printed.trim().split("\n").at(-1) ?? "") as PodFacts;
  // On the node's own network, every interface is the node's.
  const facts = spec?.hostNetwork ? { ...seen, otherInterfaces: [] } : seen;
  const unjoined = annotations[networksAnnotation] && !annotations["k8s.v1.cni.cncf.io/network-status"];
  return [
    ...(unjoined
      ? [errorRemark("Multus gave it no interface. Check that Multus runs on its node, then delete the pod.")]
      : []),
    ...(role ? workerRemarks(facts, role, graph) : frontendRemarks(facts, graph)),
  ];
}

/** One ready pod of each role on each node, and every pod that is not ready. */
function samplePods(pods: V1Pod[]): V1Pod[] {
  const sampled = new Map<string | undefined, V1Pod>();
  for (const pod of pods) {
    const { metadata, spec, status } = pod;
    if (!spec?.nodeName || metadata?.deletionTimestamp) continue;
    const isReady = status?.containerStatuses?.every(({ ready }) => ready);
    const roleOnNode = `${metadata?.labels?.[label.role]} ${spec.nodeName}`;
    sampled.set(isReady ? roleOnNode : metadata?.name, pod);
  }
  return [...sampled.values()];
}

export async function checkPods(target: CheckedStack, graph: GraphPlan): Promise<Remark[]> {
  // These run no engine that Tandem knows, and may have no Python.
  if (graph.engine.simulated || graph.engine.userPrograms) return [];
  return unlessRefused("its pods", async () => {
    const selector = `${label.graph}=${graph.name},${label.generation}=${graph.generation}`;
    const path = `/api/v1/namespaces/${target.plan.namespace}/pods?labelSelector=${encodeURIComponent(selector)}`;
    const pods = await list<V1Pod>(target, path);
    const remarks = [];
    for (const pod of samplePods(pods)) {
      const found = await unlessRefused("it", () => podRemarks(target, graph, pod));
      const about = `Pod ${pod.metadata?.name} on ${pod.spec?.nodeName}`;
      remarks.push(...found.map(({ level, text }) => ({ level, text: `${about}: ${text}` })));
    }
    return remarks;
  });
}
